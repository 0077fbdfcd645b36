/* What flattening needs to know about each of a hook's instructions. */
#pragma once

#include <string.h>

#include "sass/decoder.h"

/* What becomes of an instruction when it is flattened. */
enum hook_role {
    ROLE_PLAIN,
    ROLE_UNIFORM, /* Runs once for the warp. */
    ROLE_VOTE,
    ROLE_BROADCAST, /* Copies to a uniform register what all its lanes hold. */
    ROLE_PORT,
    ROLE_JUMP,
    ROLE_DROPPED, /* It only served to part and join lanes, or to set up the stack. */
};

/* Whether a vote asks about all lanes (0), any, or their agreement. */
#define SASS_VOTE_MODE SASS_FIELD(72, 2)

enum hook_role hook_role_of(const struct sass_arch *arch, const struct sass_instruction *instruction);

/* A bit for each predicate that the instruction names. */
unsigned hook_predicates_of(const struct sass_instruction *instruction, bool only_written);

static inline bool mnemonic_starts_with(const struct sass_instruction *instruction, const char *prefix)
{
    return strncmp(instruction->mnemonic, prefix, strlen(prefix)) == 0;
}
