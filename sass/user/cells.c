/* Each cell passes through one register on its way between the kernel's state and local memory. */
#include "sass/user/cells.h"

#include <stddef.h>

#include "common/macros.h"
#include "sass/access_probe.h"
#include "sass/slot.h"
#include "sass/stripe.h"
#include "sass/transfer_code.h"
#include "sass/usage.h"
#include "sass/user/operands.h"

#define CONSTANT_BANK SASS_FIELD(54, 5)

enum {
    P0 = 0,
    /* Among the loan's registers. */
    VALUE = 2, /* A pair. */
    SCRATCH = 4,
    SIZE_BITS = 4,
};

/* The cells of one side of an access. */
enum {
    SIDE_ADDRESS,
    SIDE_HAPPENS = 2,
    SIDE_SHAPE,
    SIDE_CELLS,
};

struct filler {
    const struct stage *stage;
    const struct loan *loan;
    struct sass_writer *writer;
    const struct probe_site *site;
    struct operands operands;
    unsigned value;
    unsigned scratch;
};

static enum cell_time time_of(unsigned cell)
{
    return cell >= GPUTRACE_GUARD_ && cell < GPUTRACE_RESULT_ ? CELLS_EARLY : CELLS_LATE;
}

bool cells_are_read(const struct hook *hook, enum cell_time time)
{
    for (unsigned cell = 0; cell < GPUTRACE_CELLS_; cell++)
        if (hook->reads[cell] && time_of(cell) == time)
            return true;
    return false;
}

static void get_number(const struct filler *self, uint32_t number)
{
    SASS_EMIT(self->writer, OP_MOVE_VALUE, self->value, number);
}

static void get_predicate(const struct filler *self, struct sass_predicate predicate)
{
    if (predicate.index == SASS_PT) {
        get_number(self, !predicate.negated);
        return;
    }
    loan_read_predicate(self->loan, self->writer, P0, predicate, self->value);
    get_number(self, 0);
    get_number(self, 1);
    sass_guard_last(self->writer, sass_when(P0));
}

static void get_register(const struct filler *self, unsigned number)
{
    loan_read_register(self->loan, self->writer, self->value,
                       number < self->stage->frame->kernel_registers ? number : SASS_RZ);
}

static void get_uniform(const struct filler *self, unsigned number)
{
    loan_read_uniform(self->loan, self->writer, self->value, MIN(number, self->writer->arch->uniform_zero));
}

static void get_constant(const struct filler *self, unsigned word)
{
    const struct sass_instruction *instruction = self->site->instruction;
    uint32_t offset = instruction->constant_offset;
    /* As the rewriter has it in the instruction itself. */
    int within = usage_user_bank_address_byte(self->writer->arch, instruction);
    if (within >= 0)
        offset = self->stage->frame->argument_offset + offsetof(struct slot_argument, user_bank) + within;
    sass_word load = SASS_ENCODE(self->writer, OP_LOAD_CONSTANT, self->value, offset + word * SASS_REGISTER_BYTES);
    sass_append(self->writer, sass_set(load, CONSTANT_BANK, instruction->constant_bank));
}

static void get_operand(const struct filler *self, const struct operand *operand, unsigned word)
{
    if (word >= operand->words || operand->kind == OPERAND_ZERO)
        get_number(self, 0);
    else if (operand->kind == OPERAND_REGISTER)
        get_register(self, operand->value + word);
    else if (operand->kind == OPERAND_UNIFORM)
        get_uniform(self, operand->value + word);
    else if (operand->kind == OPERAND_IMMEDIATE)
        get_number(self, word < 2 ? operand->value >> 32 * word : 0);
    else
        get_constant(self, word);
}

static uint32_t sizes_of(const struct operands *operands)
{
    uint32_t sizes = operands->source_count << SIZE_BITS | operands->result.words;
    for (unsigned i = GPUTRACE_SOURCES_; i-- > 0;)
        sizes = sizes << SIZE_BITS | operands->sources[i].words;
    return sizes;
}

static uint32_t shape_of(const struct sass_access *access)
{
    return access->width_bytes | access->space << GPUTRACE_SPACE_SHIFT_ |
           (access->kind != MEMORY_STORE ? GPUTRACE_READS_ : 0) | (access->kind != MEMORY_LOAD ? GPUTRACE_WRITES_ : 0);
}

/* Returns the register that holds it. */
static unsigned get_access(const struct filler *self, unsigned side, unsigned field)
{
    const struct sass_instruction *instruction = self->site->instruction;
    struct sass_transfer transfers[SASS_MAX_TRANSFERS];
    if (!access_probe_matters(instruction) || side >= sass_transfers_find(self->writer->arch, instruction, transfers)) {
        get_number(self, 0);
    } else if (field == SIDE_SHAPE) {
        get_number(self, shape_of(&transfers[side].access));
    } else if (field == SIDE_HAPPENS) {
        /* This brings back all the kernel's predicates. */
        loan_read_predicate(self->loan, self->writer, P0, sass_when(P0), self->value);
        transfer_emit_enabled(self->writer, instruction, &transfers[side], self->value, self->scratch);
    } else {
        transfer_emit_address(self->loan, self->writer, &transfers[side], self->value);
        return self->value + field - SIDE_ADDRESS;
    }
    return self->value;
}

/* For the cells that are one register's worth of code. */
static void get_word(const struct filler *self, unsigned cell)
{
    const struct operands *operands = &self->operands;
    unsigned source_word = cell - GPUTRACE_SOURCE_;
    if (cell >= GPUTRACE_REGISTER_)
        get_register(self, cell - GPUTRACE_REGISTER_);
    else if (cell >= GPUTRACE_UNIFORM_)
        get_uniform(self, cell - GPUTRACE_UNIFORM_);
    else if (cell >= GPUTRACE_PREDICATE_)
        get_predicate(self, sass_when(cell - GPUTRACE_PREDICATE_));
    else if (cell == GPUTRACE_RESULT_PREDICATE_)
        get_predicate(self, (struct sass_predicate){ .index = operands->result_predicate,
                                                     .negated = operands->result_predicate == SASS_PT });
    else if (cell >= GPUTRACE_RESULT_)
        get_operand(self, &operands->result, cell - GPUTRACE_RESULT_);
    else if (cell >= GPUTRACE_SOURCE_)
        get_operand(self, &operands->sources[source_word / GPUTRACE_OPERAND_WORDS_],
                    source_word % GPUTRACE_OPERAND_WORDS_);
    else if (cell == GPUTRACE_GUARD_)
        get_predicate(self, self->site->instruction->guard);
    else if (cell == GPUTRACE_SIZES_)
        get_number(self, sizes_of(operands));
    else
        get_number(self, cell == GPUTRACE_PC_ ? self->site->instruction->pc : self->site->block->length);
}

static bool is_access(unsigned cell)
{
    return cell >= GPUTRACE_ACCESS_ && cell < GPUTRACE_SOURCE_;
}

/* Whether the code for the cell before it has left it in the second register of the pair. */
static bool is_high_half(unsigned cell)
{
    return cell == GPUTRACE_STRIPE_ + 1;
}

/* Returns the register that holds it. */
static unsigned get_cell(const struct filler *self, const struct hook *hook, unsigned cell)
{
    if (is_access(cell))
        return get_access(self, (cell - GPUTRACE_ACCESS_) / SIDE_CELLS, (cell - GPUTRACE_ACCESS_) % SIDE_CELLS);
    if (cell < GPUTRACE_STRIPE_)
        get_word(self, cell);
    else if (!is_high_half(cell) || !hook->reads[cell - 1])
        stripe_emit_find(self->stage->frame, self->writer, self->value, self->scratch, P0);
    return self->value + is_high_half(cell);
}

void cells_emit_fill(const struct stage *stage, struct sass_writer *writer, const struct hook *hook,
                     const struct probe_site *site, unsigned times)
{
    struct filler filler = { .stage = stage,
                             .loan = &stage->loan,
                             .writer = writer,
                             .site = site,
                             .operands = operands_find(writer->arch, site->instruction),
                             .value = stage->loan.first_register + VALUE,
                             .scratch = stage->loan.first_register + SCRATCH };
    for (unsigned cell = 0; cell < GPUTRACE_CELLS_; cell++) {
        if (!hook->reads[cell] || !(time_of(cell) & times))
            continue;
        unsigned holder = get_cell(&filler, hook, cell);
        sass_wait(writer);
        SASS_EMIT(writer, OP_STORE_LOCAL, holder, stage->read_offsets[cell]);
        sass_wait(writer);
    }
}

void cells_emit_clear_changes(const struct stage *stage, struct sass_writer *writer, const struct hook *hook)
{
    for (unsigned cell = 0; cell < GPUTRACE_CELLS_; cell++)
        if (hook->changes[cell])
            SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, SASS_RZ, stage->change_offsets[cell]);
}

/* What a change is made to. It has no `count` if the kernel has no such thing. */
static struct sass_operand target_of(const struct stage *stage, const struct operands *operands, unsigned cell)
{
    struct sass_operand target = { .file = SASS_FILE_REGISTER, .first = cell - GPUTRACE_REGISTER_, .count = 1 };
    if (cell < GPUTRACE_RESULT_PREDICATE_) {
        const struct operand *result = &operands->result;
        unsigned word = cell - GPUTRACE_RESULT_;
        target.file = result->kind == OPERAND_UNIFORM ? SASS_FILE_UNIFORM : SASS_FILE_REGISTER;
        target.first = MIN(result->value + word, SASS_RZ);
        target.count = word < result->words && result->kind != OPERAND_ZERO;
    } else if (cell < GPUTRACE_REGISTER_) {
        target.file = SASS_FILE_PREDICATE;
        target.first = cell == GPUTRACE_RESULT_PREDICATE_ ? operands->result_predicate : cell - GPUTRACE_PREDICATE_;
        target.count = target.first < SASS_PT;
    }
    if (target.file == SASS_FILE_REGISTER &&
        (target.first == SASS_STACK_POINTER || target.first >= stage->frame->kernel_registers))
        target.count = 0;
    return target;
}

void cells_emit_changes(const struct stage *stage, struct sass_writer *writer, const struct hook *hook,
                        const struct sass_instruction *instruction)
{
    const struct loan *loan = &stage->loan;
    const struct sass_predicate is_set = sass_when(P0);
    struct operands operands = operands_find(writer->arch, instruction);
    unsigned value = loan->first_register + VALUE, scratch = loan->first_register + SCRATCH;
    for (unsigned cell = GPUTRACE_RESULT_; cell < GPUTRACE_STRIPE_; cell++) {
        struct sass_operand target = target_of(stage, &operands, cell);
        if (!hook->changes[cell] || !target.count)
            continue;
        SASS_EMIT(writer, OP_LOAD_LOCAL_PAIR, value, stage->change_offsets[cell]);
        sass_wait(writer);
        SASS_EMIT(writer, OP_TEST_AND, P0, value + 1, value + 1);
        if (target.file == SASS_FILE_REGISTER)
            loan_write_register(loan, writer, target.first, value, is_set);
        else if (target.file == SASS_FILE_UNIFORM)
            loan_write_uniform(loan, writer, target.first, value, is_set, scratch);
        else
            loan_write_predicate(loan, writer, target.first, value, is_set, scratch);
    }
}
