/* The options that say what to trace. */
#pragma once

#include <argp.h>

#include "common/selection.h"

/* Its input is a zeroed `struct selection`, for the command to settle afterwards. Options override variables. */
extern const struct argp SELECTION_PARSER;
