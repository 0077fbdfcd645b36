/* What to trace. The client reads it from options and hands it to the injector in GPUTRACE_* variables. */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/failure.h"
#include "common/option_value.h"

/* Names the file that holds the compiled form of `probe_path`. */
#define PROBE_IMAGE_VARIABLE "GPUTRACE_PROBE_IMAGE"

/* `timeline` is always on, so it has no bit. */
enum collector {
    COLLECT_COUNTS = 1 << 0,
    COLLECT_ACCESSES = 1 << 1,
    COLLECT_MEMORY = 1 << 2,
    COLLECT_INSTRUCTIONS = 1 << 3,
    COLLECT_VALUES = 1 << 4,
    COLLECT_POSITIONS = 1 << 5,
    COLLECT_WARPS = 1 << 6,
    COLLECT_ALL = (1 << 7) - 1,
    /* Those that send records through the ring. */
    COLLECT_STREAMS = COLLECT_ACCESSES | COLLECT_INSTRUCTIONS | COLLECT_VALUES | COLLECT_WARPS,
};

enum {
    /* The injector cuts longer names. */
    RANGE_NAME_MAX_BYTES = 1024
};

/* Starts zeroed, which selects every launch for `timeline` alone. */
struct selection {
    unsigned collectors;
    bool names_collectors; /* Otherwise the command's default holds. */
    char *kernel_pattern;  /* NULL for every kernel. */
    regex_t kernel_regex;
    uint64_t skip;
    uint64_t launches; /* 0 for no limit. */
    uint64_t every;    /* 0 and 1 both mean each launch. */
    char *range;       /* The name of an NVTX range, or NULL. */
    bool profiler_api;
    struct interval seq;
    struct interval pc; /* Its ends are multiples of 16, unless open. */
    struct interval blocks;
    unsigned spaces;    /* A bit for each enum memory_space; 0 for all. */
    uint64_t max_bytes; /* 0 for the default. */
    bool drops_when_full;
    bool timestamps;
    bool guards;      /* Also count each instruction without the lanes whose guard is false. */
    char *probe_path; /* The user's source file, or NULL. */
};

/* Sets one option by its name without dashes. `value` is NULL for an option that takes none. */
int selection_set(struct selection *selection, const char *option, const char *value, struct failure *why);

/* Sets each option whose variable (GPUTRACE_COLLECT, GPUTRACE_KERNEL, ...) is set and not empty. */
int selection_read_environment(struct selection *selection, struct failure *why);

/*
 * Call it once every option is set. It turns on the `usual` collectors unless some were named or there is a probe, and
 * those that options imply. Then it refuses any option that could have no effect.
 */
int selection_settle(struct selection *selection, unsigned usual, struct failure *why);

/* Whether it rewrites kernels at all. */
static inline bool selection_instruments(const struct selection *selection)
{
    return selection->collectors || selection->probe_path;
}

/* Sets or unsets every option's variable in this process, for a child to inherit. */
int selection_write_environment(const struct selection *selection);

/* An option as selection_set takes it. */
struct selection_pair {
    const char *name;
    const char *value;
    struct option_text storage;
};

enum {
    SELECTION_MAX_PAIRS = 32
};

/* Lists the options that are set, and returns how many. The values last as long as the selection and `pairs`. */
size_t selection_list_pairs(const struct selection *selection, struct selection_pair pairs[SELECTION_MAX_PAIRS]);

/* As `sessions.collect` ("timeline,counts") and `sessions.selection` ("--skip 2") store it. The caller frees both. */
char *selection_collect_text(const struct selection *selection);
char *selection_options_text(const struct selection *selection);

bool selection_wants_kernel(const struct selection *selection, const char *mangled_name, const char *name);

/* `ordinal` numbers one kernel's launches from 0. After `skip`, every `every`th is wanted, `launches` in all. */
bool selection_wants_launch(const struct selection *selection, uint64_t ordinal);

/* The session's size cap. */
static inline uint64_t selection_max_bytes(const struct selection *selection)
{
    return selection->max_bytes ?: UINT64_C(10) << 30;
}

void selection_release(struct selection *selection);
