/* The code that takes the place of a hook's access to a port. */
#pragma once

#include "sass/user/stage.h"

/* Lets all that has been started come to its end. */
void port_code_settle(struct sass_writer *writer);

/* `word` is the access, with its registers renamed. The hook's registers and predicates survive. */
void port_code_emit(const struct stage *stage, struct sass_writer *writer, const struct sass_instruction *instruction,
                    sass_word word, struct sass_predicate guard);
