/* Resolves a launch's handle to its module and kernel, once. */
#include "injector/catalogue/functions.h"

#include <utlist.h>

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
    LL_PREPEND2(stale, function, next_stale);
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

    struct failure *why = &function->obstacle.why;
    function->module = modules_find(function->key.context->handle, function->module_handle, name, why);
    if (function->module && cubin_find_function(function->module->cubin, name, &function->code, why) == 0) {
        function->kernel = kernels_get(function->module->cubin, &function->code);
    } else {
        function->kernel = kernels_get_by_name(name);
        function->obstacle.reason = SKIP_NO_CODE;
    }
    if (function->kernel && function->kernel->obstacle.reason)
        function->obstacle = function->kernel->obstacle;
    return function->kernel;
}

static struct function *get(struct function_key key, bool may_be_kernel)
{
    {
        HOLD(&lock);
        struct function *known = find(key);
        if (known)
            return known;
    }
    AUTO(free) struct function *function = malloc(sizeof *function);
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
    return function && function->meaning ? function->meaning : function;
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
