/* Formats the description of a failure. */
#include "common/failure.h"

#include <stdarg.h>
#include <stdio.h>

void failure_describe(struct failure *why, const char *format, ...)
{
    if (!why)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->message, sizeof why->message, format, arguments);
    va_end(arguments);
}
