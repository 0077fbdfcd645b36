/* Mirrors that state, since the driver has no call to read it back. */
#include "injector/hooks/legacy.h"

#include <string.h>

#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/twins/parameters.h"

enum {
    MOST_PARAMETER_BYTES = 32768,
};

/* Like the driver's own, it is for one thread at a time. */
struct legacy_state {
    CUfunction function;
    uint32_t block[3];
    uint32_t shared_bytes;
    size_t parameter_bytes;
    void *extra[5];
    const struct function *owner; /* A handle may be used again once its module is gone. */
    UT_hash_handle hh;
    uint8_t parameters[MOST_PARAMETER_BYTES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct legacy_state *states;

static struct legacy_state *find_state(CUfunction function)
{
    /* Some of it may have been set before we subscribed. */
    if (settings.mode == MODE_IDLE)
        return NULL;
    struct context *context = stream_context(CU_STREAM_LEGACY);
    const struct function *owner = context ? functions_get(context, function) : NULL;
    HOLD(&lock);
    struct legacy_state *state;
    HASH_FIND_PTR(states, &function, state);
    if (!state && (state = calloc(1, sizeof *state))) {
        state->function = function;
        HASH_ADD_PTR(states, function, state);
        if (!state->hh.tbl)
            free(TAKE(state));
    }
    if (state && state->owner != owner) {
        state->owner = owner;
        state->block[0] = state->shared_bytes = state->parameter_bytes = 0;
    }
    return state;
}

static void set_parameter(struct legacy_state *state, int offset, const void *value, size_t size)
{
    if (offset >= 0 && offset + size <= sizeof state->parameters)
        memcpy(state->parameters + offset, value, size);
}

/* Each of these calls has the function as its first argument. */
void legacy_after_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const union {
        CUfunction function;
        cuFuncSetBlockShape_params block;
        cuFuncSetSharedSize_params shared;
        cuParamSetSize_params size;
        cuParamSeti_params word; /* Or a float. */
        cuParamSetv_params bytes;
    } *set = call->functionParams;
    struct legacy_state *state = call_succeeded(call) ? find_state(set->function) : NULL;
    if (!state)
        return;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuFuncSetBlockShape)
        memcpy(state->block, (uint32_t[]){ set->block.x, set->block.y, set->block.z }, sizeof state->block);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuFuncSetSharedSize)
        state->shared_bytes = set->shared.bytes;
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuParamSetSize)
        state->parameter_bytes = MIN(set->size.numbytes, sizeof state->parameters);
    else if (id == CUPTI_DRIVER_TRACE_CBID_cuParamSetv)
        set_parameter(state, set->bytes.offset, set->bytes.ptr, set->bytes.numbytes);
    else
        set_parameter(state, set->word.offset, &set->word.value, sizeof set->word.value);
}

bool legacy_read(CUfunction function, struct shape *shape, struct launch_target *out)
{
    struct legacy_state *state = function ? find_state(function) : NULL;
    if (!state)
        return false;
    memcpy(shape->block, state->block, sizeof shape->block);
    void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, state->parameters, CU_LAUNCH_PARAM_BUFFER_SIZE,
                      &state->parameter_bytes, CU_LAUNCH_PARAM_END };
    *out = (struct launch_target){ .function = function, .extra = memcpy(state->extra, extra, sizeof extra) };
    return true;
}

void legacy_copy(CUfunction original, struct launch_target twin)
{
    const struct legacy_state *state = find_state(original);
    struct bytes parameters;
    parameters_read_extra(twin.extra, &parameters);
    driver.cuFuncSetBlockShape(twin.function, state->block[0], state->block[1], state->block[2]);
    driver.cuFuncSetSharedSize(twin.function, state->shared_bytes);
    driver.cuParamSetv(twin.function, 0, (void *)parameters.data, parameters.size);
    driver.cuParamSetSize(twin.function, parameters.size);
}
