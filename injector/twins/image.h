/* Makes the cubin of a twin. */
#pragma once

#include "injector/catalogue/functions.h"

/* Writes the cubin into the empty `image`. The function's context must be current. */
enum skip_reason twin_image_make(const struct function *function, struct twin_order order, struct buffer *image,
                                 struct rewrite_result *result, struct failure *why);

/* How much of a twin_argument the twins take. */
uint32_t twin_argument_bytes(void);
