/* The instructions that a hook names, as in "MOV, global load". */
#pragma once

#include "common/bytes.h"
#include "common/failure.h"
#include "sass/decoder.h"

struct filter {
    struct buffer choices;
};

/* `filter` starts zeroed, and must be released even if this fails. A hook that `follows` cannot name a branch. */
int filter_parse(struct filter *filter, const struct sass_arch *arch, const char *text, bool follows,
                 struct failure *why);
void filter_release(struct filter *filter);

bool filter_matches(const struct filter *filter, const struct sass_arch *arch,
                    const struct sass_instruction *instruction);
