/* Keeps cubins, and works out which module handle each belongs to. */
#include "injector/catalogue/modules.h"

#include <errno.h>
#include <string.h>
#include <utlist.h>

#include "injector/diagnostics.h"
#include "injector/log.h"
#include "injector/settings.h"
#include "injector/threads.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct module *loaded, *unloaded;
static _Atomic uint64_t change_count;
/* One could not be listed. Any handle may be its, so from then on only a launch pairs a module. */
static atomic_bool has_missed_one;

/* This thread's latest watched call. No two have the same number. */
static _Thread_local uint64_t watched_call;

static _Thread_local struct {
    uint64_t call;
    CUcontext context;
} last_load;

_Thread_local bool modules_are_twins;

static bool mentions(struct bytes image, const char *text)
{
    return memmem(image.data, image.size, text, strlen(text));
}

static void report(const struct module *module)
{
    diagnostics_add(DIAGNOSTIC(WARNING, .cause = "device_launches", .count = module->launches_from_device),
                    "a module's kernels can launch from the device, and such launches may have no rows");
}

/* The handle is NULL for one that is being loaded. */
static void add(CUcontext context, CUmodule handle, uint32_t id, struct bytes image)
{
    struct module *module = malloc(sizeof *module);
    if (!module) {
        has_missed_one = true;
        return;
    }
    *module = (struct module){
        .context = context,
        .handle = handle,
        .id = id,
        .image = malloc(image.size),
        .image_bytes = image.size,
        .loading_call = handle ? UINT64_MAX : watched_call,
    };
    /* One that cannot be read is listed all the same, so that its handle is not paired with another's code. */
    struct failure why = { "out of memory" };
    image.data = module->image ? memcpy(module->image, image.data, image.size) : NULL;
    if (!image.data || cubin_open(image, &module->cubin, &why))
        diagnostics_add(DIAGNOSTIC(INFO, .cause = "unreadable_module", .count = 1), "a module cannot be read: %s",
                        why.message);
    else
        module->launches_from_device = mentions(image, "cudaCDP2LaunchDevice") || mentions(image, "cudaGraphLaunch");
    if (module->cubin)
        LOG("module %u: %zu bytes of sm_%u code", id, image.size, cubin_sm(module->cubin));
    else
        LOG("module %u: cannot be read: %s", id, why.message);
    report(module);
    HOLD(&lock);
    LL_PREPEND(loaded, module);
    change_count += handle != NULL;
}

void modules_add(CUcontext context, uint32_t id, struct bytes image)
{
    if (modules_are_twins)
        return;
    last_load.call = watched_call;
    last_load.context = context;
    add(context, NULL, id, image);
}

static void drop_code(struct module *module)
{
    if (module->cubin)
        cubin_free(TAKE(module->cubin));
    free(TAKE(module->image));
}

static void remove_matching(CUcontext context, const uint32_t *id)
{
    HOLD(&lock);
    change_count++;
    for (struct module **link = &loaded, *module; (module = *link);) {
        if (module->context != context || (id && module->id != *id)) {
            link = &module->next;
            continue;
        }
        *link = module->next;
        module->is_unloaded = true;
        drop_code(module);
        LL_PREPEND(unloaded, module);
    }
}

void modules_remove(CUcontext context, uint32_t id)
{
    if (!modules_are_twins)
        remove_matching(context, &id);
}

void modules_remove_context(CUcontext context)
{
    remove_matching(context, NULL);
}

uint64_t modules_change_count(void)
{
    return change_count;
}

void modules_watch(void)
{
    static _Atomic uint64_t calls;
    watched_call = ++calls;
}

static bool was_watched(const struct module *module)
{
    return module->loading_call == watched_call;
}

bool modules_were_loaded(CUcontext context)
{
    return last_load.call == watched_call && last_load.context == context;
}

void modules_pair(CUmodule handle)
{
    HOLD(&lock);
    struct module *module, *found = NULL;
    LL_FOREACH(loaded, module) {
        if (module->handle == handle || (was_watched(module) && found))
            return;
        found = was_watched(module) ? module : found;
    }
    if (found && !has_missed_one)
        found->handle = handle;
}

/* Returns whether the handle now has a module. */
static bool pair_by_id(CUcontext context, CUmodule handle, uint32_t id)
{
    HOLD(&lock);
    bool is_paired = false;
    struct module *module;
    LL_FOREACH(loaded, module) {
        if (module->context == context && module->id == id && !module->handle) {
            module->handle = handle;
            change_count++;
        }
        is_paired |= module->context == context && module->handle == handle;
    }
    return is_paired;
}

void modules_note_launched(CUcontext context, CUmodule handle, uint32_t id, struct bytes image)
{
    if (!pair_by_id(context, handle, id) && settings.mode == MODE_IDLE && image.data)
        add(context, handle, id, image);
}

/* One that cannot be read may have any. */
static bool may_have_kernel(const struct module *module, const char *name)
{
    struct cubin_function function;
    return !module->cubin || cubin_find_function(module->cubin, name, &function, NULL) != -ENOENT;
}

static struct module *find_unpaired(CUcontext context, const char *kernel_name, struct failure *why)
{
    if (has_missed_one) {
        failure_describe(why, "there was no memory to note a module, so only a launch shows which code is whose");
        return NULL;
    }
    struct module *module, *found = NULL;
    unsigned count = 0, watched_count = 0;
    LL_FOREACH(loaded, module) {
        if (module->context != context || module->handle || !may_have_kernel(module, kernel_name))
            continue;
        found = was_watched(module) || !watched_count ? module : found;
        watched_count += was_watched(module);
        count++;
    }
    /* After a late subscription, the name may also be in a module that we have never seen. */
    if (settings.mode == MODE_IDLE && !watched_count) {
        failure_describe(why,
                         "its code was loaded before the attach, and shows only once it has been launched directly");
        return NULL;
    }
    failure_describe(why, count ? "several modules have a kernel of this name, and only its launch shows which it is"
                                : "CUPTI showed no cubin for its module");
    return (watched_count ?: count) == 1 ? found : NULL;
}

const struct module *modules_find(CUcontext context, CUmodule handle, const char *kernel_name, struct failure *why)
{
    HOLD(&lock);
    struct module *module = loaded;
    while (module && (module->context != context || module->handle != handle))
        module = module->next;
    if (!module && !(module = find_unpaired(context, kernel_name, why)))
        return NULL;
    module->handle = handle;
    failure_describe(why, "its module's cubin cannot be read");
    return module->cubin ? module : NULL;
}

void modules_report(void)
{
    HOLD(&lock);
    const struct module *module;
    LL_FOREACH(loaded, module)
        report(module);
}

void modules_forget(void)
{
    HOLD(&lock);
    LL_CONCAT(loaded, unloaded);
    struct module *module, *next;
    LL_FOREACH_SAFE(loaded, module, next) {
        drop_code(module);
        free(module);
    }
    loaded = unloaded = NULL;
    has_missed_one = false;
}
