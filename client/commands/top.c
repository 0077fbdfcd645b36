/* gputrace top: shows the kernels that the user's running sessions launch, and how fast. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "client/attach/activity.h"
#include "client/cli.h"
#include "client/cluster/rank_folder.h"
#include "client/commands/commands.h"
#include "client/location.h"
#include "client/output/units.h"
#include "client/remote/node.h"
#include "common/clock.h"
#include "common/macros.h"
#include "common/option_value.h"

#define CLEAR_SCREEN "\033[H\033[2J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define NOTHING_RUNS "nothing is being traced into %s%s; start with `gputrace attach` or `gputrace run`"

enum {
    OPTION_INTERVAL = 256,
    /* The heading, and the cursor's. */
    OTHER_SCREEN_ROWS = 2,
};

struct arguments {
    struct location location;
    enum rows_format format;
    int64_t interval_ns;
};

/* Where sessions may be running. */
struct places {
    char path[PATH_MAX];
    bool is_folder;
    bool has_ranks;          /* In that folder, or else in the jobs' folders beside that file. */
    int64_t ranks_elsewhere; /* At the last look. */
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct failure why;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->location;
        state->child_inputs[1] = &arguments->format;
        return 0;
    case OPTION_INTERVAL:
        if (duration_parse(&arguments->interval_ns, value, &why) != 0)
            cli_misuse("--interval: %s", why.message);
        return 0;
    case ARGP_KEY_ARG:
        cli_misuse("top takes no argument such as '%s'; it shows all your running sessions", value);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option OPTIONS[] = {
    { "interval", OPTION_INTERVAL, "TIME", 0, "Measure each picture over this long (default: 1s)", 0 },
    { 0 },
};

static const struct argp PARSER = {
    .options = OPTIONS,
    .parser = parse_option,
    .doc = "Show the kernels that your running sessions launch, and how fast.\vOn a terminal the table refreshes until "
           "Ctrl-C. Otherwise it is printed once.",
    .children = (const struct argp_child[]){ { .argp = &LOCATION_PARSER }, { .argp = &ROWS_FORMAT_PARSER }, { 0 } },
};

static bool is_on_screen(const struct arguments *arguments)
{
    return arguments->format == ROWS_TABLE && isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

static int rows_on_screen(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? MAX(size.ws_row - OTHER_SCREEN_ROWS, 1) : -1;
}

/* In one write, so that it does not flicker, and Ctrl-C leaves the terminal as it was. */
static int draw(struct activity *activity, struct failure *why)
{
    AUTO(free) char *picture = NULL;
    size_t size = 0;
    FILE *out = cli_allocated(open_memstream(&picture, &size));
    fputs(CLEAR_SCREEN WRAP_OFF, out);
    int err = activity_print(out, activity, ROWS_TABLE, rows_on_screen(), why);
    fputs(WRAP_ON, out);
    fclose(out);
    if (!err)
        fwrite(picture, 1, size, stdout);
    return err;
}

/* With no database named and no service, ranks may be recording into any job's folder here. */
static int find_places(const struct location *location, struct places *out, struct failure *why)
{
    int found = location_find_path(location, out->path, why);
    if (found < 0)
        return found;
    out->is_folder = !found && rank_folder_is_named(out->path);
    out->has_ranks = out->is_folder || (!found && !location->is_database_named);
    if (out->is_folder && access(out->path, R_OK | X_OK) != 0)
        return FAIL(why, -EIO, "cannot read the folder %s: %s; choose another with --db", out->path, strerror(errno));
    return 0;
}

static int look(struct activity *activity, struct places *places, struct failure *why)
{
    bool has_file = !places->has_ranks || (!places->is_folder && access(places->path, F_OK) == 0);
    int err = has_file ? activity_look(activity, places->path, false, why) : 0;
    glob_t links = { 0 };
    if (places->has_ranks)
        rank_folder_find_links(places->is_folder ? places->path : NULL, &links);
    places->ranks_elsewhere = 0;
    for (size_t i = 0; i < links.gl_pathc && !err; i++) {
        if (access(links.gl_pathv[i], R_OK) == 0)
            err = activity_look(activity, links.gl_pathv[i], true, why);
        else
            places->ranks_elsewhere++;
    }
    globfree(&links);
    return err;
}

static void say_what_is_missing(const struct activity *activity, const struct places *places)
{
    if (places->ranks_elsewhere && !node_role()->relay_pid)
        cli_say("%s not seen to end cannot be read here; ask the nodes that the *" RANK_FOLDER_LIVE_EXTENSION
                " links name, with --job or --host",
                units_count(places->ranks_elsewhere, "rank", "ranks").text);
    else if (!activity_has_running_session(activity))
        cli_say(NOTHING_RUNS, places->path, places->has_ranks && !places->is_folder ? " or a job's folder" : "");
}

static int watch(const struct arguments *arguments, struct failure *why)
{
    AUTO(activity_free) struct activity *activity = NULL;
    struct places places = { 0 };
    int err = find_places(&arguments->location, &places, why)
                  ?: activity_create(&activity, why) ?: look(activity, &places, why);
    bool refreshes = is_on_screen(arguments);
    while (!err && !(err = activity_begin_interval(activity, why))) {
        clock_sleep_ns(arguments->interval_ns);
        err = look(activity, &places, why)
                  ?: refreshes ? draw(activity, why)
                               : activity_print(stdout, activity, arguments->format, -1, why);
        if (err || fflush(stdout) != 0)
            break;
        say_what_is_missing(activity, &places);
        if (!refreshes)
            break;
    }
    return err;
}

static int top_main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOFBF, 0);
    struct arguments arguments = { .interval_ns = NS_PER_S };
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    struct failure why;
    return watch(&arguments, &why) ? cli_fail(EXIT_FAILURE, &why) : rows_finish_stdout();
}

const struct command TOP_COMMAND = { "top", "Show the live kernels of your running sessions", top_main };
