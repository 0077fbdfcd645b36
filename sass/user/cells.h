/* The code round a call to a hook: it fills the cells that the hook reads, and makes the changes that it asked for. */
#pragma once

#include "sass/user/stage.h"

/* All of these need the stage's loan to have begun, and overwrite its first eight registers but R1. */

/* What an instruction may overwrite is early, and is filled before it even for a hook that comes after. */
enum cell_time {
    CELLS_EARLY = 1 << 0,
    CELLS_LATE = 1 << 1,
};

bool cells_are_read(const struct hook *hook, enum cell_time time);

/* No hook may have run since the loan began. `times` is a set. */
void cells_emit_fill(const struct stage *stage, struct sass_writer *writer, const struct hook *hook,
                     const struct probe_site *site, unsigned times);

void cells_emit_clear_changes(const struct stage *stage, struct sass_writer *writer, const struct hook *hook);
void cells_emit_changes(const struct stage *stage, struct sass_writer *writer, const struct hook *hook,
                        const struct sass_instruction *instruction);
