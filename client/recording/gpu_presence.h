/* Tells why CUDA cannot have worked here, without starting it. */
#pragma once

#include <stdbool.h>

#include "proto/frame.h"

/* Returns true, with the reason in `diagnostic`, if programs here see no GPU. */
bool gpu_is_absent(Wire__Diagnostic *diagnostic);
