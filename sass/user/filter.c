/* Parses a hook's list of opcodes and classes, and sorts instructions into those classes. */
#include "sass/user/filter.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "common/cleanup.h"
#include "common/macros.h"
#include "sass/access_probe.h"
#include "sass/probe.h"
#include "sass/transfers.h"

enum group {
    CLASS_ALL,
    CLASS_MEMORY,
    CLASS_LOAD,
    CLASS_STORE,
    CLASS_ATOMIC,
    CLASS_GLOBAL,
    CLASS_SHARED,
    CLASS_LOCAL,
    CLASS_GENERIC,
    CLASS_FP16,
    CLASS_FP32,
    CLASS_FP64,
    CLASS_MATRIX,
    CLASS_CONTROL,
};

static const char *const CLASS_NAMES[] = { "all",   "memory",  "load", "store", "atomic", "global", "shared",
                                           "local", "generic", "fp16", "fp32",  "fp64",   "matrix", "control" };

/* MUFU also serves other types than float. */
#define MUFU_IS_HALF SASS_FIELD(72, 2)
#define MUFU_FUNCTION SASS_FIELD(74, 4)

enum {
    MUFU_RCP64H = 6,
    MUFU_RSQ64H = 7,
};

/* What stands between two commas. */
struct choice {
    const char *mnemonic; /* NULL for any. */
    unsigned classes;     /* A bit for each that it must be in. */
};

static bool is_among(const char *mnemonic, const char *const *list)
{
    while (*list && strcmp(*list, mnemonic) != 0)
        list++;
    return *list;
}

#define IS_AMONG(mnemonic, ...) is_among(mnemonic, (const char *const[]){ __VA_ARGS__, NULL })

static bool is_float_function(const struct sass_instruction *instruction)
{
    unsigned function = sass_get(instruction->word, MUFU_FUNCTION);
    return strcmp(instruction->mnemonic, "MUFU") == 0 && !sass_get(instruction->word, MUFU_IS_HALF) &&
           function != MUFU_RCP64H && function != MUFU_RSQ64H;
}

static unsigned classes_of_work(const struct sass_instruction *instruction)
{
    const char *name = instruction->mnemonic;
    return 1U << CLASS_ALL | access_probe_matters(instruction) << CLASS_MEMORY |
           IS_AMONG(name, "HADD2", "HMUL2", "HFMA2", "HMNMX2") << CLASS_FP16 |
           (IS_AMONG(name, "FADD", "FMUL", "FFMA", "FMNMX") || is_float_function(instruction)) << CLASS_FP32 |
           IS_AMONG(name, "DADD", "DMUL", "DFMA") << CLASS_FP64 |
           !!(instruction->traits & (SASS_TRAIT_MATRIX | SASS_TRAIT_ASYNC_REGISTERS)) << CLASS_MATRIX |
           !probe_can_follow(instruction) << CLASS_CONTROL;
}

static unsigned classes_of_transfer(const struct sass_access *access)
{
    unsigned space = access->space == MEMORY_GENERIC ? CLASS_GENERIC : CLASS_GLOBAL + access->space;
    return 1U << (CLASS_LOAD + access->kind) | 1U << space;
}

bool filter_matches(const struct filter *filter, const struct sass_arch *arch,
                    const struct sass_instruction *instruction)
{
    struct sass_transfer transfers[SASS_MAX_TRANSFERS];
    unsigned count = access_probe_matters(instruction) ? sass_transfers_find(arch, instruction, transfers) : 0;
    unsigned classes = classes_of_work(instruction);
    const struct choice *choices = (const struct choice *)filter->choices.data;
    for (size_t i = 0; i < filter->choices.size / sizeof *choices; i++) {
        if (choices[i].mnemonic && strcmp(choices[i].mnemonic, instruction->mnemonic) != 0)
            continue;
        unsigned missing = choices[i].classes & ~classes;
        /* A copy from global to shared memory is a "global load", but no "shared load". */
        for (unsigned side = 0; side < count && missing; side++)
            if (!(missing & ~classes_of_transfer(&transfers[side].access)))
                missing = 0;
        if (!missing)
            return true;
    }
    return false;
}

static const char *find_opcode(const struct sass_arch *arch, const char *word, enum sass_flow *flow)
{
    for (unsigned opcode = 0; opcode < 1U << SASS_OPCODE.width; opcode++) {
        const char *mnemonic = sass_name_opcode(arch, opcode, flow);
        if (mnemonic && strcasecmp(mnemonic, word) == 0)
            return mnemonic;
    }
    return NULL;
}

static int refuse_control(const char *word, struct failure *why)
{
    return FAIL(why, -ENOTSUP, "only GPUTRACE_BEFORE can name \"%s\", which changes the flow of control", word);
}

static int add_opcode(struct choice *choice, const struct sass_arch *arch, const char *word, bool follows,
                      struct failure *why)
{
    struct sass_instruction sample = { 0 };
    const char *mnemonic = find_opcode(arch, word, &sample.flow);
    if (!mnemonic && strchr(word, '.'))
        return FAIL(why, -ENOTSUP, "\"%s\" has modifiers; name the bare opcode, \"%.*s\"", word,
                    (int)strcspn(word, "."), word);
    if (!mnemonic)
        return FAIL(why, -ENOTSUP,
                    "\"%s\" is no opcode of %s; name one that the view opcode_counts shows, or a class: all, memory, "
                    "load, store, atomic, global, shared, local, generic, fp16, fp32, fp64, matrix, control",
                    word, arch->name);
    if (choice->mnemonic)
        return FAIL(why, -ENOTSUP, "no instruction is both %s and %s; put a comma between them", choice->mnemonic,
                    mnemonic);
    choice->mnemonic = mnemonic;
    return follows && !probe_can_follow(&sample) ? refuse_control(word, why) : 0;
}

static int add_class(struct choice *choice, enum group group, bool follows, struct failure *why)
{
    /* Those within each of these exclude each other. */
    const uint64_t rivals[] = { bit_range(CLASS_LOAD, 3), bit_range(CLASS_GLOBAL, 4), bit_range(CLASS_FP16, 5) };
    for (size_t i = 0; i < LENGTH_OF(rivals); i++) {
        uint64_t others = choice->classes & rivals[i] & ~bit_range(group, 1);
        if (others && (rivals[i] >> group & 1))
            return FAIL(why, -ENOTSUP, "no instruction is both %s and %s; put a comma between them",
                        CLASS_NAMES[__builtin_ctzll(others)], CLASS_NAMES[group]);
    }
    choice->classes |= 1U << group;
    return follows && group == CLASS_CONTROL ? refuse_control(CLASS_NAMES[group], why) : 0;
}

static int add_word(struct choice *choice, const struct sass_arch *arch, const char *word, bool follows,
                    struct failure *why)
{
    for (enum group group = 0; group < LENGTH_OF(CLASS_NAMES); group++)
        if (strcasecmp(word, CLASS_NAMES[group]) == 0)
            return add_class(choice, group, follows, why);
    return add_opcode(choice, arch, word, follows, why);
}

static int add_choice(struct filter *filter, const struct sass_arch *arch, char *text, bool follows,
                      struct failure *why)
{
    struct choice choice = { 0 };
    for (const char *word; (word = strsep(&text, " \t\r\n"));) {
        int err = *word ? add_word(&choice, arch, word, follows, why) : 0;
        if (err)
            return err;
    }
    if ((choice.mnemonic || choice.classes) && buffer_append(&filter->choices, &choice, sizeof choice))
        return FAIL(why, -ENOMEM, "out of memory");
    return 0;
}

int filter_parse(struct filter *filter, const struct sass_arch *arch, const char *text, bool follows,
                 struct failure *why)
{
    AUTO(free) char *copy = strdup(text);
    int err = copy ? 0 : FAIL(why, -ENOMEM, "out of memory");
    for (char *rest = copy; rest && !err;)
        err = add_choice(filter, arch, strsep(&rest, ","), follows, why);
    if (!err && !filter->choices.size)
        return FAIL(why, -ENOTSUP, "it names no instruction; write \"all\" for every one");
    return err;
}

void filter_release(struct filter *filter)
{
    buffer_release(&filter->choices);
}
