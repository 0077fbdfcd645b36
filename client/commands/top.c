/* gputrace top: shows the kernels that the user's running sessions launch, and how fast. */
#include <string.h>
#include <sys/ioctl.h>

#include "client/attach/activity.h"
#include "client/cli.h"
#include "client/commands/commands.h"
#include "client/location.h"
#include "common/clock.h"
#include "common/macros.h"
#include "common/option_value.h"

#define CLEAR_SCREEN "\033[H\033[2J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define NOTHING_RUNS "nothing is being traced into %s; start with `gputrace attach` or `gputrace run`"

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
static int draw(sqlite3 *db)
{
    AUTO(free) char *picture = NULL;
    size_t size = 0;
    FILE *out = cli_allocated(open_memstream(&picture, &size));
    fputs(CLEAR_SCREEN WRAP_OFF, out);
    int result = activity_print(out, db, ROWS_TABLE, rows_on_screen());
    fputs(WRAP_ON, out);
    fclose(out);
    if (result == SQLITE_OK)
        fwrite(picture, 1, size, stdout);
    return result;
}

static void say_if_nothing_runs(sqlite3 *db)
{
    AUTO(sqlite3_finalize) sqlite3_stmt *running = NULL;
    sqlite3_prepare_v2(db, "SELECT 1 FROM sessions WHERE state = 'running'", -1, &running, NULL);
    if (sqlite3_step(running) == SQLITE_DONE && fflush(stdout) == 0)
        cli_say(NOTHING_RUNS, sqlite3_db_filename(db, "main"));
}

static int watch(const struct arguments *arguments, struct failure *why)
{
    AUTO(database_close) sqlite3 *db = NULL;
    int err = location_open_database(&arguments->location, &db, why);
    if (err)
        return err;
    bool refreshes = is_on_screen(arguments);
    int result = activity_start(db);
    while (result == SQLITE_OK) {
        clock_sleep_ns(arguments->interval_ns);
        result = refreshes ? draw(db) : activity_print(stdout, db, arguments->format, -1);
        if (result == SQLITE_OK)
            say_if_nothing_runs(db);
        if (!refreshes || fflush(stdout) != 0)
            break;
    }
    return result == SQLITE_OK ? 0 : database_explain_error(db, "read", why);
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
