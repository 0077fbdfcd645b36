/* Finds the file that a program's name means, as execvp and the kernel would. */
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli.h"
#include "client/recording/program.h"

/* As execvp has it. */
#define DEFAULT_PATH "/bin:/usr/bin"
#define MOST_NESTED_SCRIPTS 5

/* Returns 0 or an errno. */
static int check_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    return S_ISREG(status.st_mode) && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : EACCES;
}

/* Returns 0 or an errno. The caller frees `found`. */
static int search_path(const char *name, char **found)
{
    AUTO(free) char *folders = cli_format("%s", getenv("PATH") ?: DEFAULT_PATH);
    int error = ENOENT;
    for (char *rest = folders, *folder; *name && (folder = strsep(&rest, ":"));) {
        AUTO(free) char *path = cli_format("%s/%s", *folder ? folder : ".", name);
        if (check_executable(path) == 0) {
            *found = TAKE(path);
            return 0;
        }
        if (access(path, F_OK) == 0)
            error = check_executable(path);
    }
    return error;
}

char *program_find(const char *name)
{
    char *path = NULL;
    if (strchr(name, '/'))
        return cli_format("%s", name);
    search_path(name, &path);
    return path;
}

/*
 * Returns the program that runs a file which starts with these `size` bytes, or NULL if they are not text. That is what
 * its #! line names, itself or through env, and otherwise execvp's shell.
 */
static const char *interpreter_in(char *line, size_t size)
{
    size_t length = strcspn(line, "\n");
    if (!starts_with(line, "#!"))
        return line[length] || length == size ? _PATH_BSHELL : NULL;
    line[length] = '\0';
    char *rest, *word = strtok_r(line + 2, " \t", &rest);
    if (!word || strcmp(basename(word), "env") != 0)
        return word ?: _PATH_BSHELL;
    char *argument;
    while ((argument = strtok_r(NULL, " \t", &rest)) && (*argument == '-' || strchr(argument, '=')))
        ;
    return argument ?: word;
}

static char *follow_interpreters(const char *name, int scripts_left, struct failure *why)
{
    AUTO(free) char *path = program_find(name);
    char line[256] = "";
    AUTO(close) int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    ssize_t size = fd >= 0 ? read(fd, line, sizeof line - 1) : -1;
    const char *interpreter = size >= 0 ? interpreter_in(line, (size_t)size) : NULL;
    if (!interpreter || !scripts_left)
        return TAKE(path);
    AUTO(free) char *found = program_find(interpreter);
    if (found && check_executable(found) == 0)
        return follow_interpreters(found, scripts_left - 1, why);
    if (strchr(interpreter, '\r'))
        failure_describe(why, "%s has Windows line ends, so its interpreter is not found; run dos2unix on it", name);
    else
        failure_describe(why, "the interpreter of %s, %s, is missing; install it, or mend the #! line", name,
                         interpreter);
    return NULL;
}

/* An interpreter can be a script itself, as pyenv's are. */
char *program_find_executable(const char *name, struct failure *why)
{
    return follow_interpreters(name, MOST_NESTED_SCRIPTS, why);
}

static const char *cure_for_missing(const char *name)
{
    char first = name[strcspn(name, "= ")];
    if (first == '=')
        return "set variables before gputrace, as in: NAME=value gputrace run ./app";
    return first == ' ' ? "check its name, and leave its arguments outside the quotes" : "check its name";
}

int program_check(const char *name, struct failure *why)
{
    bool is_path = strchr(name, '/');
    AUTO(free) char *path = NULL;
    int error = is_path ? check_executable(name) : search_path(name, &path);
    if (error == ENOENT && !is_path && check_executable(name) == 0)
        return FAIL(why, EXIT_NOT_FOUND, "cannot run '%s': it is not in PATH; for the one here, write ./%s", name,
                    name);
    if (error == ENOENT)
        return FAIL(why, EXIT_NOT_FOUND, "cannot run '%s': there is no such program%s; %s", name,
                    is_path ? "" : " in PATH", cure_for_missing(name));
    if (error == EACCES)
        return FAIL(why, EXIT_CANNOT_EXECUTE, "cannot run '%s': it is not executable; see chmod +x", name);
    return error ? FAIL(why, EXIT_CANNOT_EXECUTE, "cannot run '%s': %s", name, strerror(error)) : 0;
}
