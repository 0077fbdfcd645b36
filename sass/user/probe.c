/* Lays out the stage, decides which hooks run at each place, and calls them. */
#include "sass/user/probe.h"

#include <errno.h>

#include "common/macros.h"
#include "sass/user/cells.h"
#include "sass/user/flatten.h"

enum {
    P0 = 0,
    CALL_PAIR = 2,
};

struct user_probe {
    struct probe probe;
    struct stage stage;
    struct probe_needs hook_needs; /* The most of any hook. */
    bool reads[GPUTRACE_CELLS_];   /* By any hook. */
    bool changes[GPUTRACE_CELLS_];
    uint32_t hook_pcs[];
};

#define FOR_EACH_HOOK(tool) \
    for (const struct hook *hook = (tool)->hooks; hook < (tool)->hooks + (tool)->hook_count; hook++)

/* Gives each cell in the set its bytes, from `start` on, and returns where they end. */
static int32_t place_cells(const bool *set, int32_t cell_bytes, int32_t start, int32_t *offsets)
{
    for (unsigned cell = 0; cell < GPUTRACE_CELLS_; cell++) {
        offsets[cell] = start;
        start += set[cell] ? cell_bytes : 0;
    }
    return start;
}

/* The recorder's local bytes come first. Returns how many there are in all. */
static uint32_t place_locals(struct user_probe *self, uint32_t recorder_bytes)
{
    struct stage *stage = &self->stage;
    int32_t start = stage->loan.local_offset;
    stage->call_offset = start + (int32_t)ALIGN_UP(recorder_bytes, STAGE_PAIR_BYTES);
    int32_t end =
        place_cells(self->changes, STAGE_PAIR_BYTES, stage->call_offset + STAGE_PAIR_BYTES, stage->change_offsets);
    if (!stage->recorder.code)
        return end - start;
    stage->records_offset = end;
    stage->saved_offset = end + (1 + GPUTRACE_EVENT_VALUES_) * STAGE_PAIR_BYTES;
    return stage->saved_offset - start + STAGE_PAIR_BYTES + stage->hook_registers * SASS_REGISTER_BYTES;
}

static int check_registers(const struct user_probe *self, const struct usage *usage, struct failure *why)
{
    for (unsigned number = UNRESIZED_REGISTERS; number < SASS_RZ && (usage->traits & SASS_TRAIT_RESIZES_REGISTERS);
         number++)
        if (self->reads[GPUTRACE_REGISTER_ + number] || self->changes[GPUTRACE_REGISTER_ + number])
            return FAIL(why, -ENOTSUP, "it resizes its registers, so the probe's R%u may not be there", number);
    return 0;
}

/* Whether a hook may touch a register at another time than the kernel's own code would. */
static bool reaches_further(const struct user_probe *self)
{
    bool found = false;
    FOR_EACH_HOOK(self->stage.tool)
        found |= hook->kind == GPUTRACE_REPLACE_KIND_;
    for (unsigned cell = GPUTRACE_RESULT_; cell < GPUTRACE_STRIPE_; cell++)
        found |= self->changes[cell] || (cell >= GPUTRACE_PREDICATE_ && self->reads[cell]);
    return found;
}

static int reserve(struct probe *probe, struct reservation *reservation, struct failure *why)
{
    struct user_probe *self = (struct user_probe *)probe;
    struct stage *stage = &self->stage;
    if (stage->tool->arch->decoder != reservation->cfg->arch->decoder)
        return FAIL(why, -ENOTSUP, "the probe was compiled for %s", stage->tool->arch->name);
    struct probe_needs recorder = { 0 }, needs = self->hook_needs;
    if (stage->recorder.code)
        recorder = compiled_probe_needs(stage->recorder.code);
    needs.registers = MAX(stage->hook_registers, recorder.registers);
    needs.uniforms += recorder.uniforms;
    needs.uniform_predicates += recorder.uniform_predicates;
    needs.local_bytes = place_locals(self, recorder.local_bytes);
    reservation->ignores_roles |= reaches_further(self);
    if (needs.uniform_predicates > SASS_PREDICATES)
        return FAIL(why, -ENOSPC, "the probe needs more uniform predicates than there are");
    int err =
        check_registers(self, &reservation->usage, why) ?: reservation_lend(reservation, needs, &stage->loan, why);
    place_locals(self, recorder.local_bytes);
    return err;
}

static void link_recorder(struct user_probe *self, struct sass_writer *writer)
{
    struct recorder *recorder = &self->stage.recorder;
    recorder->loan = self->stage.loan;
    recorder->loan.first_uniform += self->hook_needs.uniforms;
    recorder->loan.first_uniform_predicate += self->hook_needs.uniform_predicates;
    recorder->pc = compiled_probe_link(recorder->code, &recorder->loan, self->probe.frame->argument_offset, writer);
}

static void prepare(struct probe *probe, struct sass_writer *writer)
{
    struct user_probe *self = (struct user_probe *)probe;
    struct stage *stage = &self->stage;
    stage->frame = probe->frame;
    place_cells(self->reads, SASS_REGISTER_BYTES, probe->carried_offset, stage->read_offsets);
    loan_expose_late_operands(&stage->loan, probe->frame->cfg, writer);
    if (reaches_further(self))
        loan_expose_every_late_operand(probe->frame->cfg, writer);
    if (stage->recorder.code)
        link_recorder(self, writer);
    for (size_t i = 0; i < stage->tool->hook_count; i++)
        self->hook_pcs[i] = flatten_hook(stage, &stage->tool->hooks[i], writer);
}

/* The cells lie at an offset from the stack pointer. */
static bool can_follow(const struct sass_instruction *instruction)
{
    return probe_can_follow(instruction) && !usage_names_stack_pointer(instruction, true);
}

static bool can_replace(const struct sass_instruction *instruction)
{
    return can_follow(instruction) && instruction->flow == SASS_FLOW_NEXT && !instruction->has_target &&
           !(instruction->traits & (SASS_TRAIT_ASYNC_REGISTERS | SASS_TRAIT_RESIZES_REGISTERS | SASS_TRAIT_RELOCATED));
}

/* Whether the hook has to do with this instruction, at whichever place. */
static bool names(const struct hook *hook, const struct probe_site *site)
{
    const struct sass_instruction *instruction = site->instruction;
    return site->block->is_selected && (hook->kind != GPUTRACE_AFTER_KIND_ || can_follow(instruction)) &&
           (hook->kind != GPUTRACE_REPLACE_KIND_ || can_replace(instruction)) &&
           filter_matches(&hook->filter, hook->cfg->arch, instruction);
}

/* For a hook that comes after its instruction, this includes filling its early cells before it. */
static bool has_work(const struct hook *hook, const struct probe_site *site)
{
    switch (hook->kind) {
    case GPUTRACE_ENTRY_KIND_:
        return site->place == PLACE_ENTRY;
    case GPUTRACE_EXIT_KIND_:
        return probe_is_at_exit(site);
    case GPUTRACE_BLOCK_KIND_:
        return site->place == PLACE_BLOCK && site->block->is_selected;
    case GPUTRACE_AFTER_KIND_:
        return (site->place == PLACE_AFTER || (site->place == PLACE_BEFORE && cells_are_read(hook, CELLS_EARLY))) &&
               names(hook, site);
    default:
        return site->place == PLACE_BEFORE && names(hook, site);
    }
}

static bool wants(const struct probe *probe, const struct probe_site *site)
{
    FOR_EACH_HOOK(((const struct user_probe *)probe)->stage.tool)
        if (has_work(hook, site))
            return true;
    return false;
}

static bool replaces(const struct probe *probe, const struct probe_site *site)
{
    FOR_EACH_HOOK(((const struct user_probe *)probe)->stage.tool)
        if (hook->kind == GPUTRACE_REPLACE_KIND_ && has_work(hook, site))
            return true;
    return false;
}

static void leave_out_unless(const struct stage *stage, struct sass_writer *writer, struct sass_predicate condition)
{
    unsigned first = stage->loan.first_register;
    if (predicate_is_always(condition))
        return;
    loan_read_predicate(&stage->loan, writer, P0, condition, first + CALL_PAIR);
    SASS_EMIT(writer, OP_MOVE_VALUE, first + stage->next_register, FLATTEN_DONE);
    sass_guard_last(writer, sass_unless(P0));
}

static void emit_call(const struct user_probe *self, struct sass_writer *writer, const struct hook *hook,
                      const struct probe_site *site)
{
    const struct stage *stage = &self->stage;
    unsigned pair = stage->loan.first_register + CALL_PAIR;
    SASS_EMIT(writer, OP_MOVE_VALUE, stage->loan.first_register + stage->next_register, FLATTEN_START);
    if (hook->kind == GPUTRACE_EXIT_KIND_) {
        leave_out_unless(stage, writer, site->instruction->guard);
        leave_out_unless(stage, writer, site->instruction->condition);
    }
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, pair + 1, site->index);
    uint32_t return_pc_move = sass_here(writer);
    SASS_EMIT(writer, OP_MOVE_VALUE, pair, 0);
    SASS_EMIT(writer, OP_STORE_LOCAL_PAIR, pair, stage->call_offset);
    sass_wait(writer);
    sass_call(writer, self->hook_pcs[hook - stage->tool->hooks], return_pc_move);
}

/* Each hook has the loan to itself, so that it sees the changes of those before it. */
static void emit_hook(const struct user_probe *self, struct sass_writer *writer, const struct hook *hook,
                      const struct probe_site *site)
{
    const struct stage *stage = &self->stage;
    loan_begin(&stage->loan, writer);
    if (hook->kind == GPUTRACE_AFTER_KIND_ && site->place == PLACE_BEFORE) {
        cells_emit_fill(stage, writer, hook, site, CELLS_EARLY);
    } else {
        cells_emit_fill(stage, writer, hook, site, site->place == PLACE_AFTER ? CELLS_LATE : CELLS_EARLY | CELLS_LATE);
        cells_emit_clear_changes(stage, writer, hook);
        emit_call(self, writer, hook, site);
        cells_emit_changes(stage, writer, hook, site->instruction);
    }
    loan_end(&stage->loan, writer);
}

static void emit(struct probe *probe, struct sass_writer *writer, const struct probe_site *site)
{
    static const enum gputrace_declared_ ORDER[] = {
        GPUTRACE_ENTRY_KIND_, GPUTRACE_BLOCK_KIND_, GPUTRACE_BEFORE_KIND_,
        GPUTRACE_EXIT_KIND_,  GPUTRACE_AFTER_KIND_, GPUTRACE_REPLACE_KIND_
    };
    const struct user_probe *self = (const struct user_probe *)probe;
    for (size_t i = 0; i < LENGTH_OF(ORDER); i++)
        FOR_EACH_HOOK(self->stage.tool) {
            if (hook->kind != ORDER[i] || !has_work(hook, site))
                continue;
            emit_hook(self, writer, hook, site);
            if (hook->kind == GPUTRACE_REPLACE_KIND_)
                return;
        }
}

static void measure(struct user_probe *self)
{
    struct stage *stage = &self->stage;
    struct probe_needs *most = &self->hook_needs;
    unsigned extra = 0;
    *most = (struct probe_needs){ .registers = LINKER_LEAST_REGISTERS, .compiled = true };
    FOR_EACH_HOOK(stage->tool) {
        most->registers = MAX(most->registers, hook->needs.registers);
        most->uniforms = MAX(most->uniforms, ALIGN_UP(hook->needs.uniforms, 2));
        most->uniform_predicates = MAX(most->uniform_predicates, hook->needs.uniform_predicates);
        extra = MAX(extra, flatten_extra_registers(hook));
        for (unsigned cell = 0; cell < GPUTRACE_CELLS_; cell++) {
            self->reads[cell] |= hook->reads[cell];
            self->changes[cell] |= hook->changes[cell];
        }
    }
    stage->next_register = most->registers;
    stage->hook_registers = ALIGN_UP(most->registers + extra, 2);
    uint32_t read_bytes = place_cells(self->reads, SASS_REGISTER_BYTES, 0, stage->read_offsets);
    self->probe.carried_bytes = ALIGN_UP(read_bytes, STAGE_PAIR_BYTES);
}

struct probe *user_probe_new(const struct user_tool *tool, const struct recorder *recorder, uint32_t counters_offset)
{
    static const struct probe_kind KIND = {
        .reserve = reserve, .prepare = prepare, .wants = wants, .emit = emit, .replaces = replaces
    };
    struct user_probe *self = calloc(1, sizeof *self + tool->hook_count * sizeof *self->hook_pcs);
    if (!self)
        return NULL;
    self->probe.kind = &KIND;
    self->stage.tool = tool;
    self->stage.counters_offset = counters_offset;
    self->stage.recorder.code = user_tool_emits_events(tool) ? recorder->code : NULL;
    measure(self);
    return &self->probe;
}

void user_probe_free(struct probe *probe)
{
    free(probe);
}
