/* gputrace replay: stores a capture as a new session, through a real daemon and with no GPU. */
#include "client/capture/player.h"
#include "client/cli.h"
#include "client/commands/commands.h"

struct arguments {
    struct location location;
    const char *capture_path;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &arguments->location;
        return 0;
    case ARGP_KEY_ARG:
        if (arguments->capture_path)
            cli_misuse("replay takes one capture at a time; a database is named with --db");
        arguments->capture_path = value;
        return 0;
    case ARGP_KEY_NO_ARGS:
        cli_misuse("replay needs a capture, which `gputrace run --capture FILE PROGRAM` makes");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp PARSER = {
    .parser = parse_option,
    .args_doc = "CAPTURE",
    .doc = "Store what `gputrace run --capture` saved as a new session, and print its summary. It needs no GPU.",
    .children = (const struct argp_child[]){ { .argp = &LOCATION_PARSER }, { 0 } },
};

static int replay_main(int argc, char **argv)
{
    struct arguments arguments = { 0 };
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    AUTO(capture_reader_release) struct capture_reader reader = { 0 };
    AUTO(recording_release) struct recording recording = { 0 };
    struct failure why;
    if (capture_reader_open(&reader, arguments.capture_path, &why) != 0 ||
        player_play(&reader, &arguments.location, &recording, &why) != 0)
        return cli_fail(EXIT_FAILURE, &why);
    return recording_report(&recording) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command REPLAY_COMMAND = { "replay", "Store a saved capture as a new session", replay_main };
