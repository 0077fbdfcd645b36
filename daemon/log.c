/* Writes each line whole, with its priority in the form that the journal reads. */
#include "daemon/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_open;
static bool is_journal;

void log_open(void)
{
    is_open = true;
    is_journal = getenv("JOURNAL_STREAM") != NULL;
}

void log_line(int priority, const char *format, ...)
{
    if (!is_open)
        return;
    char line[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    /* A newline in a client's command would forge an entry. */
    for (char *next = line; *next; next++)
        if (iscntrl((unsigned char)*next))
            *next = '?';
    if (is_journal)
        fprintf(stderr, "<%d>%s\n", priority, line);
    else
        fprintf(stderr, "gputraced: %s\n", line);
}
