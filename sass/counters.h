/* A twin's counter probes: one for the kernel, and one for each of its roles. */
#pragma once

#include "sass/counter_probe.h"
#include "sass/roles.h"

struct counters {
    struct counter_probe general;
    struct roles roles;
    struct counter_probe of_roles[ROLES_MOST];
};

/*
 * Once every loan is made, gives the roles their registers, and the blocks at least `least_depth` loops deep what
 * uniform registers are left. Returns 0 or -ENOMEM.
 */
int counters_share_out(struct counters *counters, struct reservation *reservation, uint32_t least_depth);
void counters_release(struct counters *counters);

unsigned counters_in_uniforms(const struct counters *counters);

/* As probe_kind's `prepare`. */
void counters_prepare(struct counters *counters, struct sass_writer *writer);

/* The probe that counts a block which starts at this instruction, and that an exit there flushes. */
const struct counter_probe *counters_at(const struct counters *counters, uint32_t instruction);

/*
 * Whether a role starts at this instruction, or a callee that may have used the counter's registers returns to it.
 * If so, counters_emit_start comes before all else there.
 */
bool counters_start_anew(const struct counters *counters, uint32_t instruction);
void counters_emit_start(const struct counters *counters, struct sass_writer *writer, uint32_t instruction);
