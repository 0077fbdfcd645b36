/* Resolves a launch's handle to its module and kernel, once. */
#include "injector/catalogue/functions.h"

#include <string.h>
#include <utlist.h>

#include "injector/gate.h"
#include "injector/recording.h"
#include "injector/settings.h"
#include "injector/threads.h"

/* Never held over a driver call, since the driver holds its own locks over our callbacks. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct function *functions_by_key;
static struct function *stale; /* Those that may still have twins loaded. */
static struct function *retired;

static bool is_stale(const struct function *function)
{
    function = function->meaning ?: function;
    return function->module ? function->module->is_unloaded : function->change_count != modules_change_count();
}

/* Needs the lock. */
static struct function *find(struct function_key key)
{
    struct function *function;
    HASH_FIND(hh, functions_by_key, &key, sizeof key, function);
    if (!function || !is_stale(function))
        return function;
    HASH_DELETE(hh, functions_by_key, function);
    struct function **list = twins_were_made(&function->twins) ? &stale : &retired;
    LL_PREPEND2(*list, function, next_stale);
    return NULL;
}

static CUfunction function_in_context(CUfunction handle)
{
    CUfunction function;
    return driver.cuKernelGetFunction(&function, (CUkernel)handle) ? handle : function;
}

void functions_pair_module(CUfunction handle)
{
    CUmodule module;
    if (!driver.cuFuncGetModule(&module, function_in_context(handle)))
        modules_pair(module);
}

static struct function *get(struct function_key key, bool may_be_kernel);

static bool resolve(struct function *function, bool may_be_kernel)
{
    AUTO(context_leave) struct context_visit visit = context_enter_current();
    function->change_count = modules_change_count();
    function->original = function->key.handle;
    if (may_be_kernel) {
        modules_watch();
        function->original = function_in_context(function->key.handle);
    }
    if (function->original != function->key.handle)
        return (function->meaning = get((struct function_key){ function->key.context, function->original }, false));
    const char *name;
    if (driver.cuFuncLoad(function->original) || driver.cuFuncGetName(&name, function->original) ||
        driver.cuFuncGetModule(&function->module_handle, function->original))
        return false;

    struct failure *why = &function->no_code.why;
    function->module = modules_find(function->key.context->handle, function->module_handle, name, why);
    if (!function->module || cubin_find_function(function->module->cubin, name, &function->code, why))
        function->no_code.reason = SKIP_NO_CODE;
    return (function->name = strdup(name));
}

static struct obstacle find_obstacle(const struct function *function, const struct kernel *kernel)
{
    struct obstacle gate = { 0 };
    unsigned code_sm = function->no_code.reason ? 0 : cubin_sm(function->module->cubin);
    if (settings_instrument() && kernel->obstacle.reason != SKIP_NOT_SELECTED)
        gate.reason = gate_check(function->key.context->device, code_sm, &gate.why);
    return gate.reason ? gate : kernel->obstacle.reason ? kernel->obstacle : function->no_code;
}

static bool bind_kernel(struct function *function)
{
    HOLD(&function->twins.lock);
    if (function->kernel)
        return true;
    struct kernel *kernel = function->no_code.reason ? kernels_get_by_name(function->name)
                                                     : kernels_get(function->module->cubin, &function->code);
    if (kernel)
        function->obstacle = find_obstacle(function, kernel);
    function->kernel = kernel;
    return kernel;
}

static void function_free(struct function *function)
{
    free(function->name);
    free(function);
}
DEFINE_AUTO(struct function *, function_free)

static struct function *get(struct function_key key, bool may_be_kernel)
{
    {
        HOLD(&lock);
        struct function *known = find(key);
        if (known)
            return known;
    }
    AUTO(function_free) struct function *function = malloc(sizeof *function);
    if (!function)
        return NULL;
    *function = (struct function){ .key = key, .twins = TWINS_INITIALIZER };
    if (!resolve(function, may_be_kernel))
        return NULL;

    HOLD(&lock);
    struct function *rival = find(key);
    if (rival)
        return rival;
    HASH_ADD(hh, functions_by_key, key, sizeof key, function);
    return function->hh.tbl ? TAKE(function) : NULL;
}

struct function *functions_get(struct context *context, CUfunction handle)
{
    struct function *function = get((struct function_key){ context, handle }, true);
    function = function && function->meaning ? function->meaning : function;
    return function && thread_records && !function->kernel && !bind_kernel(function) ? NULL : function;
}

static void gather_stale(void)
{
    static uint64_t change_count;
    HOLD(&lock);
    if (change_count == modules_change_count())
        return;
    change_count = modules_change_count();
    struct function *function, *next;
    HASH_ITER(hh, functions_by_key, function, next)
        find(function->key);
}

static struct function *retire_one(const struct context *context)
{
    HOLD(&lock);
    for (struct function **link = &stale, *function; (function = *link); link = &function->next_stale)
        if (function->key.context == context) {
            *link = function->next_stale;
            LL_PREPEND2(retired, function, next_stale);
            return function;
        }
    return NULL;
}

bool functions_have_stale_twins(const struct context *context)
{
    gather_stale();
    HOLD(&lock);
    const struct function *function = stale;
    while (function && (function->key.context != context || !twins_were_made(&function->twins)))
        function = function->next_stale;
    return function;
}

void functions_unload_stale_twins(struct context *context)
{
    gather_stale();
    modules_are_twins = true;
    for (struct function *function; (function = retire_one(context));)
        twins_unload(&function->twins);
    modules_are_twins = false;
}

/* Needs the lock. `visit` may free the function. */
static void visit_all(struct function *current, void (*visit)(struct function *))
{
    struct function *function, *next;
    for (function = current; function; function = next) {
        next = function->hh.next;
        visit(function);
    }
    LL_FOREACH_SAFE2(stale, function, next, next_stale)
    visit(function);
    LL_FOREACH_SAFE2(retired, function, next, next_stale)
    visit(function);
}

static void unbind(struct function *function)
{
    function->kernel = NULL;
    twins_retire(&function->twins, &function->key.context->leftovers);
}

void functions_end_trace(void)
{
    HOLD(&lock);
    visit_all(functions_by_key, unbind);
}

void functions_forget(void)
{
    HOLD(&lock);
    struct function *current = functions_by_key;
    HASH_CLEAR(hh, functions_by_key);
    visit_all(current, function_free);
    stale = retired = NULL;
}
