/* Live progress on the terminal's last row, where the program's own output cannot collide with it. */
#pragma once

#include <stdbool.h>

#include "proto/frame.h"

/* Starts zeroed. */
struct status_line {
    unsigned short row; /* The one that is reserved, or 0. */
};

/* Whether stderr is a capable terminal with this job in the foreground. */
bool status_line_is_possible(void);

/* `text` is ASCII. */
void status_line_show(struct status_line *line, const char *text);

void status_line_show_progress(struct status_line *line, const Wire__Progress *progress, int64_t elapsed_ns);

void status_line_hide(struct status_line *line);
