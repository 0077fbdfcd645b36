/* Messages on stderr, each one line that starts with the program's name. */
#include "client/cli.h"

#include <ctype.h>
#include <stdarg.h>

void cli_write_text(FILE *out, const char *text)
{
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        /* U+0080 to U+009F, in UTF-8, are controls too. */
        if (next[0] == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0)
            fprintf(out, "\\xc2\\x%02x", *++next);
        else if (isascii(*next) && iscntrl(*next))
            fprintf(out, "\\x%02x", *next);
        else
            fputc(*next, out);
    }
}

void *cli_allocated(void *memory)
{
    if (memory)
        return memory;
    fputs("gputrace: out of memory\n", stderr);
    exit(argp_err_exit_status == EXIT_MISUSE ? EXIT_FAILURE : argp_err_exit_status);
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list arguments)
{
    char *text;
    return cli_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *cli_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list arguments)
{
    AUTO(free) char *text = format_list(format, arguments);
    fputs("gputrace: ", stderr);
    cli_write_text(stderr, text);
    fputc('\n', stderr);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void cli_misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    exit(argp_err_exit_status);
}

int cli_fail(int status, const struct failure *why)
{
    cli_say("%s", why->message);
    return status;
}
