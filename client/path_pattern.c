/* Expands the marks that Nsight Systems has in a file's name. */
#include "client/path_pattern.h"

#include <string.h>
#include <sys/utsname.h>

#include "client/cli.h"

/* `name` follows "%q{". Returns what follows the closing brace. */
static const char *expand_variable(FILE *out, const char *name, const char *source)
{
    const char *end = strchr(name, '}');
    if (!end)
        cli_misuse("%s: %%q{ needs a closing brace, as in %%q{RANK}", source);
    AUTO(free) char *variable = cli_allocated(strndup(name, (size_t)(end - name)));
    const char *value = getenv(variable);
    if (!value)
        cli_misuse("%s: the variable in %%q{%s} is not set", source, variable);
    fputs(value, out);
    return end + 1;
}

/* Expands the start of `pattern`, and returns the rest. */
static const char *expand_next(FILE *out, const char *pattern, const char *source)
{
    struct utsname machine;
    if (!strncmp(pattern, "%q{", 3))
        return expand_variable(out, pattern + 3, source);
    if (!strncmp(pattern, "%h", 2) && uname(&machine) == 0) {
        fputs(machine.nodename, out);
        return pattern + 2;
    }
    if (!strncmp(pattern, "%p", 2)) {
        fprintf(out, "%d", getpid());
        return pattern + 2;
    }
    fputc(*pattern, out);
    return pattern + (strncmp(pattern, "%%", 2) ? 1 : 2);
}

char *path_pattern_expand(const char *pattern, const char *source)
{
    char *path = NULL;
    size_t size = 0;
    FILE *out = cli_allocated(open_memstream(&path, &size));
    while (*pattern)
        pattern = expand_next(out, pattern, source);
    fclose(out);
    return cli_allocated(path);
}

bool path_pattern_tells_nodes_apart(const char *pattern)
{
    for (; *pattern; pattern += starts_with(pattern, "%%") ? 2 : 1)
        if (starts_with(pattern, "%h") || starts_with(pattern, "%q{"))
            return true;
    return false;
}

char *path_pattern_escape(const char *path)
{
    char *pattern = cli_allocated(calloc(strlen(path) + 1, 2));
    for (char *end = pattern; *path; path++) {
        if (*path == '%')
            *end++ = '%';
        *end++ = *path;
    }
    return pattern;
}
