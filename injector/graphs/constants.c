/* Looks through a graph for anything that points at a module's constants. */
#include "injector/graphs/constants.h"

#include <string.h>

struct verdict {
    const struct module *module;
    bool has_constants;
    bool may_change;
};

static bool holds_address(struct bytes values, struct span span)
{
    for (size_t at = 0; at + sizeof(CUdeviceptr) <= values.size; at += sizeof(CUdeviceptr)) {
        CUdeviceptr address;
        memcpy(&address, values.data + at, sizeof address);
        if (address >= span.begin && address < span.end)
            return true;
    }
    return false;
}

static bool may_write(const struct survey *survey, struct span span)
{
    const struct span *written = (const struct span *)survey->written.data;
    for (size_t i = 0; i < survey->written.size / sizeof *written; i++)
        if (written[i].begin < span.end && span.begin < written[i].end)
            return true;
    for (const struct node *node = survey_begin(survey); node < survey_end(survey); node++)
        if (holds_address(buffer_bytes(&node->params.values), span))
            return true;
    return false;
}

bool constants_may_change(struct exec *exec, const struct function *function, const struct context *stream_context)
{
    if (!function->module || !function->kernel->may_read_user_constants)
        return false;
    bool is_foreign = function->key.context != stream_context;
    const struct verdict *verdicts = (const struct verdict *)exec->constants_verdicts.data;
    for (size_t i = 0; i < exec->constants_verdicts.size / sizeof *verdicts; i++)
        if (verdicts[i].module == function->module)
            return verdicts[i].may_change || (verdicts[i].has_constants && is_foreign);

    struct constant_copy own;
    CUmodule module = function->module_handle;
    struct verdict verdict = {
        .module = function->module,
        .may_change = module_state_find_constants(function->module->cubin, module, module, &own, NULL) ||
                      (own.bytes && may_write(&exec->survey, (struct span){ own.from, own.from + own.bytes })),
    };
    verdict.has_constants = own.bytes;
    buffer_append(&exec->constants_verdicts, &verdict, sizeof verdict);
    return verdict.may_change || (verdict.has_constants && is_foreign);
}

void constants_forget(struct exec *exec)
{
    exec->constants_verdicts.size = 0;
}
