/* What the running sessions of some databases have done from one moment to the next. */
#pragma once

#include "client/output/rows.h"
#include "common/cleanup.h"
#include "common/failure.h"

/* It keeps no database open between calls, since a rank cannot publish one that is. */
struct activity;

/* Those with a `why` return 0 or a negative errno. */

int activity_create(struct activity **out, struct failure *why);
void activity_free(struct activity *activity);
DEFINE_AUTO(struct activity *, activity_free)

/* Takes what the database has gained since it was last looked at. A rank's may vanish meanwhile, which is no failure.
 */
int activity_look(struct activity *activity, const char *path, bool is_rank, struct failure *why);

/* Whether one of the databases had a running session, in the looks since the last interval began. */
bool activity_has_running_session(const struct activity *activity);

/* Prints what those looks took, a row for each process and kernel. -1 is every row. */
int activity_print(FILE *out, struct activity *activity, enum rows_format format, int most_rows, struct failure *why);

/* Forgets it. The looks before the first interval only note where each database stands. */
int activity_begin_interval(struct activity *activity, struct failure *why);
