/* Before a memory instruction, finds its lanes and its cost, and adds up how those differ from the usual ones. */
#include "sass/memory_probe.h"

#include "common/macros.h"
#include "sass/memory_cost.h"
#include "sass/probe_abi.h"
#include "sass/transfer_code.h"

enum {
    SCRATCH = DEVIATION_SPARE,
};

static bool is_probed(const struct memory_site *site)
{
    return site->can_deviate && !site->repeats;
}

/* Mostly the base register tells all, since the other terms only move all lanes by whole periods. */
static bool needs_sum(const struct memory_probe *self, const struct memory_site *site)
{
    const struct sass_access *access = &site->transfer.access;
    uint32_t period = memory_site_period(site);
    bool has_uniform = access->uniform != self->probe.frame->cfg->arch->uniform_zero;
    bool has_other_terms = access->scale > 1 || (period > 1 && (has_uniform || (uint32_t)access->offset % period));
    return access->space == MEMORY_GENERIC || site->transfer.is_trimmed || (site->has_cost && has_other_terms);
}

static void keep_lanes(const struct deviations *code, int expression)
{
    unsigned r = code->loan->first_register;
    SASS_EMIT(code->writer, OP_LOGIC, r + MEMORY_ENABLED, r + MEMORY_ENABLED, r + SCRATCH, SASS_RZ, expression);
}

static void find_enabled(const struct deviations *code, const struct memory_site *site, struct sass_predicate guard)
{
    unsigned r = code->loan->first_register;
    /* A uniform one comes last, since it overwrites a predicate. */
    struct sass_predicate enable = site->transfer.access.enable;
    struct sass_predicate first = guard.uniform ? enable : guard, second = guard.uniform ? guard : enable;
    deviations_vote(code, r + MEMORY_ENABLED, first);
    if (!predicate_is_always(second)) {
        deviations_vote(code, r + SCRATCH, second);
        keep_lanes(code, SASS_A & SASS_B);
    }
    if (site->transfer.lanes == SASS_LANES_FIRST_ACTIVE) {
        SASS_EMIT(code->writer, OP_ACTIVE_LANES, r + SCRATCH);
        SASS_EMIT(code->writer, OP_SUBTRACT_FROM_VALUE, r + SCRATCH, r + SCRATCH, 0);
        keep_lanes(code, SASS_A & SASS_B);
    } else if (site->most_lanes < MEMORY_WARP_LANES) {
        SASS_EMIT(code->writer, OP_AND_VALUE, r + MEMORY_ENABLED, r + MEMORY_ENABLED,
                  memory_first_lanes(site->most_lanes));
    }
}

static void narrow_to_space(const struct deviations *code, enum memory_space space)
{
    unsigned r = code->loan->first_register, flag = code->loan->predicate;
    for (enum memory_space window = MEMORY_SHARED; window <= MEMORY_LOCAL; window++) {
        if (space != window && space != MEMORY_GLOBAL)
            continue;
        SASS_EMIT(code->writer, window == MEMORY_SHARED ? OP_TEST_SHARED : OP_TEST_LOCAL, flag, r + MEMORY_ADDRESS);
        sass_wait(code->writer);
        SASS_EMIT(code->writer, OP_LANES_WHERE, r + SCRATCH, flag, space != window);
        keep_lanes(code, SASS_A & SASS_B);
    }
}

static void read_base(const struct deviations *code, const struct memory_site *site)
{
    const struct sass_access *access = &site->transfer.access;
    unsigned pair = code->loan->first_register + MEMORY_ADDRESS;
    loan_read_register(code->loan, code->writer, pair, access->base);
    if (site->space == MEMORY_GLOBAL)
        loan_read_register(code->loan, code->writer, pair + 1,
                           access->base_is_pair && access->base != SASS_RZ ? access->base + 1 : SASS_RZ);
    if (code->loan->saves_registers)
        sass_wait(code->writer);
}

static void add_request(const struct deviations *code)
{
    SASS_EMIT(code->writer, OP_MOVE_VALUE, code->loan->first_register + DEVIATION_AMOUNT, 1);
    deviations_add(code, MEMORY_COUNTER_REQUESTS);
}

static void add_absent_lanes(const struct deviations *code, const struct memory_site *site)
{
    unsigned r = code->loan->first_register, amount = r + DEVIATION_AMOUNT;
    SASS_EMIT(code->writer, OP_COUNT_ONES, amount, r + MEMORY_ENABLED);
    sass_wait(code->writer);
    SASS_EMIT(code->writer, OP_SUBTRACT_FROM_VALUE, amount, amount, site->most_lanes);
    deviations_add(code, MEMORY_COUNTER_LANES);
}

/* The amount still holds the absent lanes. The ideal is what the others fill, or the cost if that is lower. */
static void add_cost(const struct deviations *code, const struct memory_site *site)
{
    struct sass_writer *writer = code->writer;
    unsigned r = code->loan->first_register, amount = r + DEVIATION_AMOUNT, units = r + MEMORY_UNITS;
    unsigned ideal = r + SCRATCH, usual = site->most_lanes / site->rule.unit_lanes;
    SASS_EMIT_OVERLAPPED(writer, OP_SHIFT_DOWN_BY_VALUE, ideal, amount, __builtin_ctz(site->rule.unit_lanes));
    SASS_EMIT(writer, OP_AND, units, units, r + MEMORY_ENABLED);
    SASS_EMIT(writer, OP_COUNT_ONES, units, units);
    SASS_EMIT(writer, OP_SUBTRACT_FROM_VALUE, ideal, ideal, usual);
    sass_wait(writer);
    SASS_EMIT(writer, OP_LEAST, ideal, ideal, units);
    SASS_EMIT(writer, OP_SUBTRACT_FROM_VALUE, amount, ideal, usual);
    deviations_add(code, MEMORY_COUNTER_IDEAL);
    SASS_EMIT(writer, OP_SUBTRACT, amount, units, ideal);
    deviations_add(code, MEMORY_COUNTER_EXCESS);
}

static void add_copy_size(const struct deviations *code, const struct sass_copy *copy)
{
    unsigned amount = code->loan->first_register + DEVIATION_AMOUNT;
    SASS_EMIT(code->writer, OP_MOVE_FROM_UNIFORM, amount, copy->extent);
    SASS_EMIT(code->writer, OP_AND_VALUE, amount, amount, (1 << PROBE_COPY_HALF_BITS) - 1);
    deviations_add(code, MEMORY_COUNTER_BYTES);
}

/* Some lane is enabled. */
static void measure_request(struct deviations *code, const struct memory_site *site)
{
    bool is_bulk = site->transfer.copy.form & PROBE_COPY_BULK, has_one_lane = site->most_lanes == 1;
    if (has_one_lane && !is_bulk)
        return;
    if (site->has_cost) {
        memory_cost_emit(code, site);
    } else if (!is_bulk && !site->mostly_idles) {
        SASS_EMIT(code->writer, OP_TEST_LOGIC_VALUE, code->loan->predicate, code->loan->first_register + MEMORY_ENABLED,
                  memory_first_lanes(site->most_lanes), SASS_RZ, SASS_A ^ SASS_B);
        deviations_exit_unless(code);
    }
    deviations_begin(code);
    if (site->mostly_idles)
        add_request(code);
    if (is_bulk)
        add_copy_size(code, &site->transfer.copy);
    else
        add_absent_lanes(code, site);
    if (site->has_cost)
        add_cost(code, site);
}

static void measure_run(struct deviations *code, const struct memory_site *site)
{
    if (!site->may_idle) {
        measure_request(code, site);
        return;
    }
    unsigned enabled = code->loan->first_register + MEMORY_ENABLED;
    SASS_EMIT(code->writer, OP_TEST_AND, code->loan->predicate, enabled, enabled);
    uint32_t idle = deviations_skip_unless(code);
    measure_request(code, site);
    if (site->mostly_idles) {
        sass_land(code->writer, idle);
        return;
    }
    uint32_t done = sass_jump(code->writer, OP_BRANCH, 0);
    sass_land(code->writer, idle);
    deviations_begin(code);
    add_request(code);
    sass_land(code->writer, done);
}

/* The low bits of a lane's address are how many bytes it leaves unread. That is rare, so each lane adds its own. */
static void measure_trimming(struct deviations *code, const struct memory_site *site)
{
    struct sass_writer *writer = code->writer;
    unsigned r = code->loan->first_register, flag = code->loan->predicate, unread = r + MEMORY_UNITS;
    SASS_EMIT(writer, OP_READ_SPECIAL, r + SCRATCH, SASS_SPECIAL_LANE);
    transfer_emit_address(code->loan, writer, &site->transfer, r + MEMORY_ADDRESS);
    SASS_EMIT(writer, OP_SHIFT_DOWN, r + SCRATCH, r + MEMORY_ENABLED, r + SCRATCH);
    SASS_EMIT_OVERLAPPED(writer, OP_AND_VALUE, r + SCRATCH, r + SCRATCH, 1);
    SASS_EMIT(writer, OP_AND_VALUE, unread, r + MEMORY_ADDRESS, site->width - 1);
    SASS_EMIT(writer, OP_MULTIPLY_ADD, unread, unread, r + SCRATCH, SASS_RZ);
    SASS_EMIT(writer, OP_TEST_AND, flag, unread, unread);
    SASS_EMIT(writer, OP_ANY_LANE, flag, flag, false);
    uint32_t whole = deviations_skip_unless(code);
    deviations_begin(code);
    SASS_EMIT_OVERLAPPED(writer, OP_MOVE_VALUE, r + DEVIATION_ADDERS, -1);
    SASS_EMIT(writer, OP_MOVE, r + DEVIATION_AMOUNT, unread);
    deviations_add(code, MEMORY_COUNTER_BYTES);
    sass_land(writer, whole);
}

static void emit_site(const struct memory_probe *self, struct sass_writer *writer, const struct memory_site *site)
{
    const struct sass_instruction *instruction = &self->probe.frame->cfg->instructions[site->instruction];
    bool sums = needs_sum(self, site);
    struct deviations code = {
        .frame = self->probe.frame,
        .loan = sums ? &self->adding_loan : &self->loan,
        .writer = writer,
        .counters_offset = self->counters_offset + (site - self->sites) * sizeof(uint64_t[MEMORY_SITE_COUNTERS]),
    };
    loan_begin(code.loan, writer);
    sass_wait_for(writer, sass_get(instruction->word, SASS_WAIT_MASK));
    find_enabled(&code, site, instruction->guard);
    if (sums)
        transfer_emit_address(code.loan, writer, &site->transfer, code.loan->first_register + MEMORY_ADDRESS);
    else if (site->has_cost)
        read_base(&code, site);
    if (site->transfer.access.space == MEMORY_GENERIC)
        narrow_to_space(&code, site->space);
    measure_run(&code, site);
    deviations_land_exits(&code);
    if (site->transfer.is_trimmed)
        measure_trimming(&code, site);
    loan_end(code.loan, writer);
}

static int reserve(struct probe *probe, struct reservation *reservation, struct failure *why)
{
    struct memory_probe *self = (struct memory_probe *)probe;
    self->loan = self->adding_loan = (struct loan){ 0 };
    int err = deviations_check_room(self->counters_offset, (uint64_t)self->site_count * MEMORY_SITE_COUNTERS, why);
    for (const struct memory_site *site = self->sites; site < self->sites + self->site_count && !err; site++) {
        struct probe_needs needs = { .registers = DEVIATION_REGISTERS, .uses_any_predicate = needs_sum(self, site) };
        struct loan *loan = needs.uses_any_predicate ? &self->adding_loan : &self->loan;
        if (is_probed(site) && !loan->register_count)
            err = reservation_lend(reservation, needs, loan, why);
    }
    return err;
}

static void prepare(struct probe *probe, struct sass_writer *writer)
{
    struct memory_probe *self = (struct memory_probe *)probe;
    loan_expose_late_operands(&self->loan, probe->frame->cfg, writer);
    loan_expose_late_operands(&self->adding_loan, probe->frame->cfg, writer);
}

/* The first site at this instruction or later, or the end of the list. */
static const struct memory_site *first_site(const struct memory_probe *self, uint32_t instruction)
{
    uint32_t low = 0;
    for (uint32_t high = self->site_count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (self->sites[middle].instruction < instruction)
            low = middle + 1;
        else
            high = middle;
    }
    return &self->sites[low];
}

static bool is_at(const struct memory_probe *self, const struct memory_site *site, const struct probe_site *place)
{
    return site < self->sites + self->site_count && site->instruction == place->index;
}

static bool wants(const struct probe *probe, const struct probe_site *place)
{
    const struct memory_probe *self = (const struct memory_probe *)probe;
    if (place->place != PLACE_BEFORE)
        return false;
    for (const struct memory_site *site = first_site(self, place->index); is_at(self, site, place); site++)
        if (is_probed(site))
            return true;
    return false;
}

static void emit(struct probe *probe, struct sass_writer *writer, const struct probe_site *place)
{
    const struct memory_probe *self = (const struct memory_probe *)probe;
    for (const struct memory_site *site = first_site(self, place->index); is_at(self, site, place); site++)
        if (is_probed(site))
            emit_site(self, writer, site);
}

void memory_probe_init(struct memory_probe *probe, const struct memory_site *sites, uint32_t count,
                       uint32_t counters_offset)
{
    static const struct probe_kind KIND = { .reserve = reserve, .prepare = prepare, .wants = wants, .emit = emit };
    *probe = (struct memory_probe){
        .probe.kind = &KIND, .sites = sites, .site_count = count, .counters_offset = counters_offset
    };
}
