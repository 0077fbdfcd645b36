/* What a tool's hooks share in one twin: a loan, and the local memory through which they talk to the emitted code. */
#pragma once

#include "sass/recorder.h"
#include "sass/user/tool_state.h"

/* Offsets are from the stack pointer. */
struct stage {
    const struct user_tool *tool;
    const struct twin_frame *frame;
    uint32_t counters_offset; /* In a stripe. */
    struct loan loan;
    /* Its loan is the same, but for uniform registers and predicates that no hook uses. Without events, it has no code.
     */
    struct recorder recorder;

    unsigned hook_registers; /* Those that the hooks' own code names come first. Flattening's follow, up to this. */
    unsigned next_register;  /* The first of those. */

    int32_t read_offsets[GPUTRACE_CELLS_];   /* Of a word, for the cells that some hook reads. */
    int32_t change_offsets[GPUTRACE_CELLS_]; /* Of a word, and then whether it was set. */
    int32_t call_offset;                     /* The pc to return to, and then the instruction's index. */
    int32_t records_offset;                  /* The parts of the next event. */
    int32_t saved_offset;                    /* While one is sent: the predicates, who sends, and the registers. */
};

enum {
    STAGE_PAIR_BYTES = 2 * SASS_REGISTER_BYTES,
};
