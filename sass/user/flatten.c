/* The only branches here are on a vote, or on nothing. */
#include "sass/user/flatten.h"

#include <errno.h>
#include <string.h>

#include "sass/user/hook_role.h"
#include "sass/user/port_code.h"

#define VOTE_SOURCE SASS_FIELD(87, 3)
#define VOTE_SOURCE_NEGATED SASS_FIELD(90, 1)

enum {
    VOTE_ALL = 0,
    ALL_PREDICATES = (1 << SASS_PREDICATES) - 1,
    RETURN_PAIR = 2,
    NO_GUARD = 2 * (SASS_PT + 1),
};

/* The predicates in which one instruction's conditions are worked out. */
struct spares {
    unsigned guard;
    unsigned vote;
    bool are_borrowed; /* From the hook, which has them back afterwards. */
};

struct flattener {
    const struct stage *stage;
    const struct hook *hook;
    struct sass_writer *writer;
    uint32_t *tests; /* For each block that has been written, the pc of its test. */

    unsigned next;
    unsigned scratch;
    /* A hook that leaves us no two predicates is crowded. We then take one, and its own value stays in `held`. */
    unsigned held;
    bool is_crowded;
    struct spares spares;

    uint32_t block_pc;
    unsigned known_guard; /* The one that `spares.guard` now stands for in this block. */
};

static bool is_crowded(const struct hook *hook)
{
    return __builtin_popcount(hook->predicates) > SASS_PREDICATES - 2;
}

unsigned flatten_extra_registers(const struct hook *hook)
{
    return 2 + is_crowded(hook);
}

/* The highest two that are not `taken`. There must be one at least. */
static struct spares choose_spares(unsigned taken)
{
    unsigned left = ALL_PREDICATES & ~taken, guard = 31 - __builtin_clz(left);
    left &= ~(1U << guard);
    return (struct spares){ .guard = guard, .vote = left ? 31U - __builtin_clz(left) : guard };
}

static void restore_predicates(const struct flattener *self, unsigned mask)
{
    struct sass_writer *writer = self->writer;
    sass_word word = SASS_ENCODE(writer, OP_RESTORE_PREDICATES, self->held);
    sass_append(writer, sass_set(word, writer->arch->encodings->forms[OP_MOVE_VALUE].operands[1], mask));
    SASS_EMIT(writer, OP_SAVE_PREDICATES, self->held);
}

static struct spares take_spares(struct flattener *self, const struct sass_instruction *instruction, bool votes)
{
    unsigned named = hook_predicates_of(instruction, false);
    if (!self->is_crowded || (!votes && !(named >> self->spares.guard & 1)))
        return self->spares;
    port_code_settle(self->writer);
    restore_predicates(self, 1U << self->spares.guard);
    self->known_guard = NO_GUARD;
    struct spares spares = choose_spares(named);
    spares.are_borrowed = true;
    return spares;
}

static void return_spares(struct flattener *self, struct spares spares)
{
    if (!spares.are_borrowed)
        return;
    port_code_settle(self->writer);
    restore_predicates(self, 1U << spares.guard | 1U << spares.vote);
    self->known_guard = NO_GUARD;
}

/* Sets the predicate in the lanes that are in this block, and where both conditions hold. */
static void test_lanes(const struct flattener *self, unsigned predicate, struct sass_predicate first,
                       struct sass_predicate second)
{
    SASS_EMIT(self->writer, OP_TEST_VALUE_AND, predicate, self->next, self->block_pc, first.index, first.negated);
    if (predicate_is_always(second))
        return;
    SASS_EMIT(self->writer, OP_COPY_PREDICATE, predicate, second.index, second.negated);
    sass_guard_last(self->writer, sass_when(predicate));
}

static struct sass_predicate narrow_guard(struct flattener *self, struct spares spares, struct sass_predicate guard)
{
    unsigned wanted = 2 * guard.index + guard.negated;
    if (self->known_guard != wanted)
        test_lanes(self, spares.guard, guard, SASS_ALWAYS);
    self->known_guard = wanted;
    return sass_when(spares.guard);
}

/* Its neighbours change, so it keeps no operand for them, and none of them may finish unseen under another's
 * scoreboard. */
static sass_word translate(const struct flattener *self, const struct sass_instruction *instruction)
{
    sass_word word = linker_rename(instruction, &self->stage->loan, self->hook->first_uniform);
    if ((instruction->traits & SASS_TRAIT_SCOREBOARDED) &&
        sass_get(word, SASS_WRITE_SCOREBOARD) == SASS_NO_SCOREBOARD) {
        if (sass_has_result(instruction))
            word = sass_set(word, SASS_WRITE_SCOREBOARD, self->writer->scoreboard);
        else if (sass_get(word, SASS_READ_SCOREBOARD) == SASS_NO_SCOREBOARD)
            word = sass_set(word, SASS_READ_SCOREBOARD, self->writer->scoreboard);
    }
    return sass_set(word, SASS_REUSE, 0);
}

static void emit_plain(struct flattener *self, const struct sass_instruction *instruction, struct spares spares,
                       sass_word word)
{
    struct sass_predicate guard = narrow_guard(self, spares, instruction->guard);
    sass_append(self->writer, word);
    sass_guard_last(self->writer, guard);
}

/* The other lanes vote so as not to matter. */
static void emit_vote(struct flattener *self, const struct sass_instruction *instruction, struct spares spares)
{
    sass_word word = translate(self, instruction);
    bool of_all = sass_get(word, SASS_VOTE_MODE) == VOTE_ALL;
    struct sass_predicate source = { .index = sass_get(word, VOTE_SOURCE),
                                     .negated = sass_get(word, VOTE_SOURCE_NEGATED) != of_all };
    test_lanes(self, spares.vote, source, instruction->guard);
    word = sass_set(sass_set(word, VOTE_SOURCE, spares.vote), VOTE_SOURCE_NEGATED, of_all);
    if (strcmp(instruction->mnemonic, "VOTEU") == 0)
        sass_append(self->writer, word);
    else
        emit_plain(self, instruction, spares, word);
}

/* The other lanes may hold something else, so they all take it from one that matters. */
static void emit_broadcast(struct flattener *self, const struct sass_instruction *instruction, struct spares spares)
{
    struct sass_writer *writer = self->writer;
    struct sass_operand named[SASS_MAX_OPERANDS];
    sass_list_data(writer->arch, translate(self, instruction), named);
    unsigned matters = narrow_guard(self, spares, instruction->guard).index;
    port_code_settle(writer);
    SASS_EMIT(writer, OP_LANES_WHERE, self->scratch, matters);
    SASS_EMIT(writer, OP_ANY_LANE, spares.vote, matters);
    uint32_t skip = sass_skip_unless(writer, spares.vote);
    SASS_EMIT(writer, OP_HIGHEST_BIT, self->scratch, self->scratch);
    sass_wait(writer);
    SASS_EMIT(writer, OP_FROM_LANE, self->scratch, named[1].first, self->scratch);
    sass_wait(writer);
    SASS_EMIT(writer, OP_MOVE_TO_UNIFORM, named[0].first, self->scratch);
    sass_wait_if_late(writer, OP_MOVE_TO_UNIFORM);
    sass_land(writer, skip);
}

static struct sass_predicate read_condition(const struct flattener *self, const struct sass_instruction *jump,
                                            struct spares spares)
{
    struct sass_predicate condition = jump->condition;
    if (!condition.uniform || condition.index == SASS_PT)
        return condition;
    SASS_EMIT(self->writer, OP_FROM_UNIFORM_FLAG, spares.vote,
              self->stage->loan.first_uniform_predicate + condition.index);
    return (struct sass_predicate){ .index = spares.vote, .negated = condition.negated };
}

/* Moves the block's lanes on: to where `jump` leads for those that take it, if there is one, and else to `after`. */
static void emit_step(struct flattener *self, const struct sass_instruction *jump, struct spares spares, uint32_t after)
{
    struct sass_writer *writer = self->writer;
    SASS_EMIT(writer, OP_MOVE_VALUE, self->scratch, after);
    if (jump) {
        struct sass_operand named[SASS_MAX_OPERANDS];
        test_lanes(self, spares.guard, jump->guard, read_condition(self, jump, spares));
        self->known_guard = NO_GUARD;
        if (jump->flow == SASS_FLOW_RETURN && sass_list_data(writer->arch, jump->word, named))
            SASS_EMIT(writer, OP_MOVE, self->scratch, self->stage->loan.first_register + named[0].first);
        else
            SASS_EMIT(writer, OP_MOVE_VALUE, self->scratch, jump->flow == SASS_FLOW_EXIT ? FLATTEN_DONE : jump->target);
        sass_guard_last(writer, sass_when(spares.guard));
    }
    struct sass_predicate in_block = narrow_guard(self, spares, SASS_ALWAYS);
    SASS_EMIT(writer, OP_MOVE, self->next, self->scratch);
    sass_guard_last(writer, in_block);
}

static void emit_guarded(struct flattener *self, const struct sass_instruction *instruction, enum hook_role role)
{
    struct sass_writer *writer = self->writer;
    /* It may be waiting for its own guard. */
    sass_wait_for(writer, sass_get(instruction->word, SASS_WAIT_MASK));
    if (role == ROLE_JUMP)
        port_code_settle(writer);
    bool needs_both = role == ROLE_VOTE || role == ROLE_BROADCAST || instruction->condition.uniform;
    struct spares spares = take_spares(self, instruction, needs_both);
    if (role == ROLE_JUMP) {
        emit_step(self, instruction, spares, instruction->pc + SASS_WORD_BYTES);
    } else if (role == ROLE_VOTE) {
        emit_vote(self, instruction, spares);
    } else if (role == ROLE_BROADCAST) {
        emit_broadcast(self, instruction, spares);
    } else if (role == ROLE_PORT) {
        port_code_emit(self->stage, writer, instruction, translate(self, instruction),
                       narrow_guard(self, spares, instruction->guard));
    } else {
        emit_plain(self, instruction, spares, translate(self, instruction));
    }
    if (hook_predicates_of(instruction, true) >> self->known_guard / 2 & 1)
        self->known_guard = NO_GUARD;
    return_spares(self, spares);
}

static void emit_body(struct flattener *self, const struct cfg_block *block)
{
    const struct cfg *cfg = self->hook->cfg;
    enum hook_role role = ROLE_PLAIN;
    for (uint32_t i = block->first; i < block->first + block->length; i++) {
        role = hook_role_of(cfg->arch, &cfg->instructions[i]);
        if (role == ROLE_DROPPED)
            port_code_settle(self->writer);
        else if (role == ROLE_UNIFORM)
            sass_append(self->writer, translate(self, &cfg->instructions[i]));
        else
            emit_guarded(self, &cfg->instructions[i], role);
    }
    if (role == ROLE_JUMP)
        return;
    port_code_settle(self->writer);
    emit_step(self, NULL, self->spares, (block->first + block->length) * SASS_WORD_BYTES);
}

/* The earliest test that one of the block's lanes may now be waiting at, or 0 if they are all still to come. */
static uint32_t find_way_back(const struct flattener *self, const struct cfg_block *block)
{
    const struct cfg *cfg = self->hook->cfg;
    bool returns = cfg->instructions[block->first + block->length - 1].flow == SASS_FLOW_RETURN;
    uint32_t count = returns ? cfg->block_count : block->successor_count, earliest = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t test = self->tests[returns ? i : block->successors[i]];
        if (test && (!earliest || test < earliest))
            earliest = test;
    }
    return earliest;
}

static void emit_block(struct flattener *self, uint32_t index)
{
    struct sass_writer *writer = self->writer;
    const struct cfg_block *block = &self->hook->cfg->blocks[index];
    self->tests[index] = sass_here(writer);
    self->block_pc = block->first * SASS_WORD_BYTES;
    self->known_guard = NO_GUARD;
    unsigned any = self->is_crowded ? self->spares.guard : self->spares.vote;
    SASS_EMIT(writer, OP_ANY_LANE, any, narrow_guard(self, self->spares, SASS_ALWAYS).index);
    if (self->is_crowded)
        self->known_guard = NO_GUARD;
    uint32_t skip = sass_skip_unless(writer, any);
    emit_body(self, block);
    uint32_t back = find_way_back(self, block);
    if (back)
        sass_jump(writer, OP_BRANCH, back);
    sass_land(writer, skip);
}

static void emit_return(const struct stage *stage, struct sass_writer *writer)
{
    unsigned pair = stage->loan.first_register + RETURN_PAIR;
    SASS_EMIT(writer, OP_LOAD_LOCAL, pair, stage->call_offset);
    SASS_EMIT(writer, OP_MOVE_VALUE, pair + 1, 0);
    sass_pause(writer, SASS_LONGEST_LATENCY);
    sass_wait(writer);
    sass_return(writer, pair);
}

uint32_t flatten_hook(const struct stage *stage, const struct hook *hook, struct sass_writer *writer)
{
    AUTO(free) uint32_t *tests = calloc(hook->cfg->block_count, sizeof *tests);
    unsigned next = stage->loan.first_register + stage->next_register;
    struct flattener flattener = {
        .stage = stage,
        .hook = hook,
        .writer = writer,
        .tests = tests,
        .next = next,
        .scratch = next + 1,
        .held = next + 2,
        .is_crowded = is_crowded(hook),
        .spares = choose_spares(hook->predicates == ALL_PREDICATES ? 0 : hook->predicates),
    };
    uint32_t start = sass_here(writer);
    const uint32_t *order = (const uint32_t *)hook->order.data;
    for (size_t i = 0; tests && i < hook->order.size / sizeof *order; i++)
        emit_block(&flattener, order[i]);
    if (!tests)
        writer->error = -ENOMEM;
    emit_return(stage, writer);
    return start;
}
