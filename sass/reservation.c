/* Chooses which registers a probe gets. loan.c emits the code that saves and restores them. */
#include "sass/reservation.h"

#include <errno.h>

#include "common/macros.h"

enum {
    /* The hardware keeps two registers above those that code names. */
    HIDDEN_REGISTERS = 2,
    /* The least that a warp can resize itself to. */
    SMALLEST_ALLOCATION = 24,
    /* The compiler leaves those below this to the driver, and so do we. */
    FIRST_UNIFORM = 4,
};

void reservation_init(struct reservation *reservation, const struct cfg *cfg, unsigned kernel_registers)
{
    *reservation = (struct reservation){ .cfg = cfg, .usage = usage_survey(cfg) };
    unsigned declared_end = MAX(kernel_registers, 2 * HIDDEN_REGISTERS) - HIDDEN_REGISTERS;
    reservation->usage.register_end = MAX(reservation->usage.register_end, declared_end);
}

unsigned loan_register_count(const struct loan *loan)
{
    return loan->first_register + loan->register_count + HIDDEN_REGISTERS;
}

static int find_clear_bits(uint64_t used, unsigned from, unsigned end, unsigned count, unsigned alignment)
{
    for (unsigned first = from; first + count <= end; first += alignment)
        if (!(used & bit_range(first, count)))
            return (int)first;
    return -ENOSPC;
}

static int take_uniforms(struct reservation *reservation, unsigned count)
{
    if (reservation->borrows_uniforms)
        return -ENOSPC;
    int first =
        find_clear_bits(reservation->usage.uniforms, FIRST_UNIFORM, reservation->cfg->arch->uniform_zero, count, 2);
    if (first >= 0)
        reservation->usage.uniforms |= bit_range(first, count);
    return first;
}

int reservation_take_uniform_pair(struct reservation *reservation)
{
    /* A callee outside the kernel may use any of them. */
    return reservation->usage.calls_out ? -ENOSPC : take_uniforms(reservation, 2);
}

static void lend_uniforms(struct reservation *reservation, struct loan *loan)
{
    int first = loan->needs.uniforms ? take_uniforms(reservation, loan->needs.uniforms) : 0;
    loan->saves_uniforms = first < 0;
    loan->first_uniform = first < 0 ? FIRST_UNIFORM : first;

    first =
        find_clear_bits(reservation->usage.uniform_predicates, 0, SASS_PREDICATES, loan->needs.uniform_predicates, 1);
    loan->saves_uniform_predicates = first < 0;
    loan->first_uniform_predicate = MAX(first, 0);
}

static void lend_predicate(const struct reservation *reservation, struct loan *loan)
{
    int unused = find_clear_bits(reservation->usage.predicates, 0, SASS_PREDICATES, 1, 1);
    loan->saves_predicates = loan->needs.compiled || unused < 0;
    loan->predicate = loan->saves_predicates ? 0 : unused;
}

static int lend_registers(struct reservation *reservation, struct loan *loan, struct failure *why)
{
    struct usage *usage = &reservation->usage;
    unsigned alignment = loan->needs.compiled ? 4 : 2;
    /* An emitted probe holds the saved predicates in one more register. */
    unsigned count = loan->needs.registers + (loan->saves_predicates && !loan->needs.compiled);
    loan->saves_registers = reservation->spills;
    loan->register_count = reservation->spills ? ALIGN_UP(count, 2) : count;
    loan->first_register = ALIGN_UP(usage->register_end, alignment);
    if (reservation->spills) {
        unsigned end = usage->traits & SASS_TRAIT_RESIZES_REGISTERS ? SMALLEST_ALLOCATION - HIDDEN_REGISTERS : 64;
        unsigned from = loan->needs.compiled ? 0 : SASS_STACK_POINTER + 1;
        int first = find_clear_bits(usage->async_registers, from, end, loan->register_count, alignment);
        if (first < 0)
            return FAIL(why, first, "it has no spare registers, and none that can be spilled");
        loan->first_register = first;
    }
    usage->register_end = MAX(usage->register_end, loan->first_register + loan->register_count);
    return 0;
}

/* Loans are never open at once, so each lays its bytes out from the stack pointer downwards. */
static int lend_stack(struct reservation *reservation, struct loan *loan, struct failure *why)
{
    int32_t offset = 0;
    loan->local_offset = offset -= ALIGN_UP(loan->needs.local_bytes, 8);
    loan->registers_offset = offset -= loan->saves_registers ? loan->register_count * SASS_REGISTER_BYTES : 0;
    loan->uniforms_offset = offset -= loan->saves_uniforms ? loan->needs.uniforms * SASS_REGISTER_BYTES : 0;
    loan->predicates_offset = offset -= loan->needs.compiled ? 2 * SASS_REGISTER_BYTES : 0;
    if (offset && !reservation->usage.keeps_stack_pointer)
        return FAIL(why, -ENOSPC, "it keeps no stack pointer below which to save registers");
    reservation->stack_bytes = MAX(reservation->stack_bytes, ALIGN_UP((uint32_t)-offset, 16));
    return 0;
}

int reservation_lend(struct reservation *reservation, struct probe_needs needs, struct loan *out, struct failure *why)
{
    needs.uniforms = ALIGN_UP(needs.uniforms, 2);
    *out = (struct loan){ .needs = needs, .settle_cycles = SASS_LONGEST_LATENCY };
    lend_predicate(reservation, out);
    lend_uniforms(reservation, out);
    int err = lend_registers(reservation, out, why);
    if (!err)
        err = lend_stack(reservation, out, why);
    if ((reservation->usage.traits & SASS_TRAIT_MATRIX) && (out->saves_registers || needs.compiled))
        out->settle_cycles = reservation->cfg->arch->encodings->matrix_latency;
    return err;
}
