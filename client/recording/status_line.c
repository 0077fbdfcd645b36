/* Keeps the last row out of the scrolling region. Each change is one write, which leaves the cursor where it was. */
#include "client/recording/status_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "client/cli.h"
#include "client/output/units.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MAKE_ROOM_BELOW "\033D\033M"
#define SCROLL_DOWN_TO_ROW "\033[1;%dr"
#define SCROLL_EVERYTHING "\033[r"
#define CLEAR_ROW "\033[%d;1H\033[0m\033[2K"
#define CLEAR_BELOW "\033[J"

enum {
    FEWEST_ROWS = 4
};

bool status_line_is_possible(void)
{
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

void status_line_show(struct status_line *line, const char *text)
{
    struct winsize size = { 0 };
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    if (size.ws_row != line->row)
        status_line_hide(line);
    if (size.ws_row < FEWEST_ROWS)
        return;
    dprintf(STDERR_FILENO, "%s" SAVE_CURSOR SCROLL_DOWN_TO_ROW CLEAR_ROW "%.*s" RESTORE_CURSOR,
            line->row ? "" : MAKE_ROOM_BELOW, size.ws_row - 1, size.ws_row, size.ws_col - 1, text);
    line->row = size.ws_row;
}

void status_line_show_progress(struct status_line *line, const Wire__Progress *progress, int64_t elapsed_ns)
{
    AUTO(free)
    char *text = cli_format("gputrace: %s, %s, %s, %s stored", units_duration((double)elapsed_ns).text,
                            units_count((int64_t)progress->launches, "launch", "launches").text,
                            units_count((int64_t)progress->records, "record", "records").text,
                            units_size((double)progress->stored_bytes).text);
    status_line_show(line, text);
}

void status_line_hide(struct status_line *line)
{
    if (line->row)
        dprintf(STDERR_FILENO, SAVE_CURSOR SCROLL_EVERYTHING RESTORE_CURSOR CLEAR_BELOW);
    line->row = 0;
}
