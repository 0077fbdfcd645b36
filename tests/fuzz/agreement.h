/* The daemon refuses sizes that disagree, so one change alone seldom gets past its checks. These make the others. */
#pragma once

#include "tests/fuzz/events.h"

/* Fits each kernel's parts to its instructions, and each launch's results to its kernel. Payloads become drafts. */
void events_make_agree(struct events *events);

/* Changes the counts of one of a launch's blocks, or of all alike. */
void mutate_counts(struct buffer *blob);
