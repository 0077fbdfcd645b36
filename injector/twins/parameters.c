/* Extends a launch's parameters, in whichever of the driver's two forms they come. */
#include "injector/twins/parameters.h"

#include <string.h>

enum {
    /* A block of parameters may end in padding, as a struct does. */
    LARGEST_ALIGNMENT = 128,
};

/* Parameters passed as one block, through `extra`. */
struct packed_parameters {
    void *extra[5];
    size_t size;
    uint8_t bytes[];
};

static bool extend_pointers(void **parameters, uint32_t count, struct bytes argument, struct buffer *storage,
                            struct launch_target *out)
{
    out->parameters = (void **)buffer_reserve(storage, (count + 1) * sizeof *parameters);
    if (!out->parameters || (count && !parameters))
        return false;
    for (uint32_t i = 0; i < count; i++)
        out->parameters[i] = parameters[i];
    out->parameters[count] = (void *)argument.data;
    return true;
}

bool parameters_read_extra(void **extra, struct bytes *out)
{
    *out = (struct bytes){ 0 };
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            out->data = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            out->size = *(const size_t *)extra[1];
        else
            return false;
    }
    return out->data || !out->size;
}

static bool extend_block(void **extra, const struct cubin_function *kernel, uint32_t argument_offset,
                         struct bytes argument, struct buffer *storage, struct launch_target *out)
{
    struct bytes original;
    size_t size = argument_offset + argument.size;
    struct packed_parameters *packed = (void *)buffer_reserve(storage, sizeof *packed + size);
    if (!packed || !parameters_read_extra(extra, &original) || original.size < kernel->parameter_bytes ||
        original.size > ALIGN_UP(kernel->parameter_bytes, LARGEST_ALIGNMENT))
        return false;
    *packed = (struct packed_parameters){
        .extra = { CU_LAUNCH_PARAM_BUFFER_POINTER, packed->bytes, CU_LAUNCH_PARAM_BUFFER_SIZE, &packed->size },
        .size = size,
    };
    memset(packed->bytes, 0, argument_offset);
    if (original.size)
        memcpy(packed->bytes, original.data, MIN(original.size, argument_offset));
    memcpy(packed->bytes + argument_offset, argument.data, argument.size);
    out->extra = packed->extra;
    return true;
}

bool parameters_extend(struct launch_target original, const struct cubin_function *kernel, uint32_t argument_offset,
                       struct bytes argument, struct buffer *storage, struct launch_target *out)
{
    if (!original.extra)
        return extend_pointers(original.parameters, kernel->parameter_count, argument, storage, out);
    return !original.parameters && extend_block(original.extra, kernel, argument_offset, argument, storage, out);
}
