/* Puts the injector in its paused mode. There is no session yet, so nothing else of gputrace's stays running. */
#include "client/attach/paused.h"

#include <errno.h>

#include "client/cli.h"
#include "client/recording/program.h"

/* Each attach chooses what to trace and where to store it, so the options for those go into the suggested command. */
static void say_how_to_attach(const struct selection *selection, const struct location *location)
{
    AUTO(free) char *collect = cli_allocated(selection_collect_text(selection));
    AUTO(free) char *options = cli_allocated(selection_options_text(selection));
    AUTO(free) char *place = location_options_text(location);
    bool names_collectors = selection->names_collectors;
    cli_say("paused; nothing is traced until: gputrace attach%s%s%s%s%s %d", names_collectors ? " --collect " : "",
            names_collectors ? collect : "", *options ? " " : "", options, place, getpid());
}

int paused_exec(char *const *words, const struct selection *selection, const struct location *location,
                struct failure *why)
{
    int status = program_check(words[0], why);
    if (status)
        return status;
    AUTO(free) char *socket_path = location_absolute_socket_path(location);
    if (setenv("GPUTRACE_SOCKET", socket_path, 1) != 0 || setenv("GPUTRACE_PAUSED", "1", 1) != 0 ||
        unsetenv("GPUTRACE_COLLECT") != 0 || unsetenv("GPUTRACE_SESSION") != 0)
        return FAIL(why, EXIT_RUN_FAILED, "out of memory");
    say_how_to_attach(selection, location);
    execvp(words[0], words);
    return program_explain_exec_error(words[0], errno, why);
}
