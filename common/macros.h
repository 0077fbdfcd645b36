/* Arithmetic that C lacks. MIN and MAX come from <sys/param.h>. */
#pragma once

#include <sys/param.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define DIVIDE_UP(value, unit) (((value) + (unit)-1) / (unit))
#define ALIGN_UP(value, unit) (DIVIDE_UP(value, unit) * (unit))
