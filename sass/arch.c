/* The list of supported architectures. */
#include "sass/arch.h"

#include <stddef.h>

#include "common/macros.h"
#include "sass/arch/sm90/sm90.h"

static const struct sass_arch *const ARCHITECTURES[] = { &sm90_arch };

const struct sass_arch *sass_arch_find(unsigned sm)
{
    for (size_t i = 0; i < LENGTH_OF(ARCHITECTURES); i++) {
        if (ARCHITECTURES[i]->sm == sm)
            return ARCHITECTURES[i];
    }
    return NULL;
}
