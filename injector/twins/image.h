/* Makes the cubin of a twin. */
#pragma once

#include "injector/catalogue/functions.h"

/* Writes the cubin into the empty `image`. The function's context must be current. */
enum skip_reason twin_image_make(const struct function *function, unsigned register_limit, struct buffer *image,
                                 struct rewrite_result *result, struct failure *why);
