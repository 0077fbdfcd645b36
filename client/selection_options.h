/* The options that say what to trace. */
#pragma once

#include <argp.h>

#include "common/selection.h"

/* Its input is a `struct selection` with the command's defaults. Variables override those, and options both. */
extern const struct argp SELECTION_PARSER;
