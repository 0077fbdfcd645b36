/* Chooses which registers a probe gets. loan.c emits the code that saves and restores them. */
#include "sass/reservation.h"

#include <errno.h>

#include "common/macros.h"

enum {
    /* The compiler leaves those below this to the driver, and so do we. */
    FIRST_UNIFORM = 4,
    /* Every architecture has those below this. */
    UNIFORM_END = 63,
    /* The longest that any instruction but a matrix one takes with no scoreboard, as those on doubles do. */
    SETTLE_CYCLES = 15,
};

void reservation_init(struct reservation *reservation, const struct cfg *cfg, unsigned kernel_registers)
{
    *reservation = (struct reservation){ .cfg = cfg, .usage = usage_survey(cfg), .registers = kernel_registers };
    /* Some kernels declare far more than they name, but a callee elsewhere may use them all. */
    unsigned least = usage_register_end(reservation->usage.calls_out ? kernel_registers : 0);
    reservation->usage.register_end = MAX(reservation->usage.register_end, least);
}

static int find_clear_bits(uint64_t used, unsigned from, unsigned end, unsigned count, unsigned alignment)
{
    for (unsigned first = from; first + count <= end; first += alignment)
        if (!(used & bit_range(first, count)))
            return (int)first;
    return -ENOSPC;
}

static int find_uniforms(const struct reservation *reservation, uint64_t used, unsigned count)
{
    return reservation->borrows_uniforms ? -ENOSPC : find_clear_bits(used, FIRST_UNIFORM, UNIFORM_END, count, 2);
}

int reservation_take_uniform_pair(struct reservation *reservation)
{
    /* A callee outside the kernel may use any of them. */
    if (reservation->usage.calls_out)
        return -ENOSPC;
    int first = find_uniforms(reservation, reservation->usage.uniforms | reservation->lent_uniforms, 2);
    if (first >= 0)
        reservation->usage.uniforms |= bit_range(first, 2);
    return first;
}

static void lend_uniforms(struct reservation *reservation, struct loan *loan)
{
    unsigned count = loan->needs.uniforms;
    int first = count ? find_uniforms(reservation, reservation->usage.uniforms, count) : 0;
    loan->saves_uniforms = first < 0;
    loan->first_uniform = first < 0 ? FIRST_UNIFORM : first;
    reservation->lent_uniforms |= bit_range(loan->first_uniform, count);

    first =
        find_clear_bits(reservation->usage.uniform_predicates, 0, SASS_PREDICATES, loan->needs.uniform_predicates, 1);
    loan->saves_uniform_predicates = first < 0;
    loan->first_uniform_predicate = MAX(first, 0);
}

static void lend_predicate(const struct reservation *reservation, struct loan *loan)
{
    int unused = find_clear_bits(reservation->usage.predicates, 0, SASS_PREDICATES, 1, 1);
    loan->saves_predicates = loan->needs.compiled || loan->needs.uses_any_predicate || unused < 0;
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
        unsigned end = usage->traits & SASS_TRAIT_RESIZES_REGISTERS ? UNRESIZED_REGISTERS : 64;
        unsigned from = loan->needs.compiled ? 0 : SASS_STACK_POINTER + 1;
        int first = find_clear_bits(usage->async_registers, from, end, loan->register_count, alignment);
        if (first < 0)
            return FAIL(why, first, "it has no spare registers, and none that can be spilled");
        loan->first_register = first;
    }
    if (loan->needs.keeps_registers)
        usage->register_end = MAX(usage->register_end, loan->first_register + loan->register_count);
    reservation->registers =
        MAX(reservation->registers, loan->first_register + loan->register_count + HIDDEN_REGISTERS);
    return 0;
}

/* Loans are never open at once, so each lays its bytes out downwards from the carried ones. */
static int lend_stack(struct reservation *reservation, struct loan *loan, struct failure *why)
{
    int32_t offset = -(int32_t)reservation->carried_bytes;
    loan->local_offset = offset -= ALIGN_UP(loan->needs.local_bytes, 8);
    loan->registers_offset = offset -= loan->saves_registers ? loan->register_count * SASS_REGISTER_BYTES : 0;
    loan->uniforms_offset = offset -= loan->saves_uniforms ? loan->needs.uniforms * SASS_REGISTER_BYTES : 0;
    loan->predicates_offset = offset -= loan->needs.compiled ? 2 * SASS_REGISTER_BYTES : 0;
    if (offset && !reservation->usage.keeps_stack_pointer)
        return FAIL(why, -ENOSPC, "it keeps no stack pointer below which to save registers");
    reservation->stack_bytes = MAX(reservation->stack_bytes, ALIGN_UP((uint32_t)-offset, 16));
    return 0;
}

int reservation_keep_stack(struct reservation *reservation, uint32_t bytes, struct failure *why)
{
    reservation->kept_bytes += ALIGN_UP(bytes, 16);
    return reservation->usage.keeps_stack_pointer ? 0 : FAIL(why, -ENOSPC, "it keeps no stack pointer");
}

int reservation_lend(struct reservation *reservation, struct probe_needs needs, struct loan *out, struct failure *why)
{
    needs.uniforms = ALIGN_UP(needs.uniforms, 2);
    *out = (struct loan){ .needs = needs, .settle_cycles = SETTLE_CYCLES };
    lend_predicate(reservation, out);
    lend_uniforms(reservation, out);
    int err = lend_registers(reservation, out, why);
    if (!err)
        err = lend_stack(reservation, out, why);
    if ((reservation->usage.traits & SASS_TRAIT_MATRIX) && (out->saves_registers || needs.compiled))
        out->settle_cycles = reservation->cfg->arch->encodings->matrix_latency;
    return err;
}
