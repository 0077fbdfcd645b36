/* Finds where the driver has put a module's variables. */
#include "injector/twins/module_state.h"

#include <errno.h>
#include <string.h>

#include "common/macros.h"

static int find_variable(CUmodule module, const struct cubin_variable *variable, CUdeviceptr *address,
                         struct failure *why)
{
    size_t size;
    if (driver.cuModuleGetGlobal(address, &size, module, variable->name) || size != variable->size)
        return FAIL(why, -ENOENT, "the driver does not say where the variable %s is", variable->name);
    return 0;
}

/* The compiler's own strings and tables never change, so the twin's copy of one will do. */
static bool is_literal(const struct cubin_variable *variable)
{
    static const char *const PREFIXES[] = { "$str", "__unnamed_", "__cudart_" };
    for (size_t i = 0; i < LENGTH_OF(PREFIXES); i++)
        if (strncmp(variable->name, PREFIXES[i], strlen(PREFIXES[i])) == 0)
            return variable->is_initialised;
    return false;
}

int module_state_bind_globals(const struct cubin *cubin, CUmodule original, struct cubin_edit *edit,
                              struct failure *why)
{
    struct cubin_variable variable;
    int found;
    for (uint32_t cursor = 0; (found = cubin_next_variable(cubin, &cursor, &variable, why)) > 0;) {
        if (variable.is_constant || !variable.is_referenced || !variable.size)
            continue;
        CUdeviceptr address;
        int err = find_variable(original, &variable, &address, why);
        if (!err)
            cubin_edit_bind_variable(edit, &variable, address);
        else if (!is_literal(&variable))
            return err;
    }
    return found;
}

/* Widens the copy to hold the variable. Both modules lay the bank out as the cubin does. */
static void include_constant(struct constant_copy *copy, CUdeviceptr from, CUdeviceptr to, size_t bytes)
{
    CUdeviceptr end = copy->bytes ? MAX(copy->from + copy->bytes, from + bytes) : from + bytes;
    if (!copy->bytes || from < copy->from)
        *copy = (struct constant_copy){ .from = from, .to = to };
    copy->bytes = end - copy->from;
}

int module_state_find_constants(const struct cubin *cubin, CUmodule original, CUmodule twin, struct constant_copy *out,
                                struct failure *why)
{
    *out = (struct constant_copy){ .bank = UINT64_C(1) << 63 };
    struct cubin_variable variable;
    int found;
    for (uint32_t cursor = 0; (found = cubin_next_variable(cubin, &cursor, &variable, why)) > 0;) {
        if (!variable.is_constant || !variable.size)
            continue;
        CUdeviceptr from, to;
        int err = find_variable(original, &variable, &from, why) ?: find_variable(twin, &variable, &to, why);
        if (err && is_literal(&variable))
            continue;
        if (err)
            return err;
        if (out->bytes && to - from != out->to - out->from)
            return FAIL(why, -ENOTSUP, "the constant %s lies apart from the others", variable.name);
        include_constant(out, from, to, variable.size);
        out->bank = from - variable.offset;
    }
    return found;
}
