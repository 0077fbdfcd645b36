/* Hands a kernel to the rewriter, with the probes of the chosen collectors. */
#include "injector/twins/image.h"

#include <errno.h>

#include "injector/probes/records_sm90.h"
#include "injector/settings.h"
#include "sass/callees.h"
#include "sass/cubin_trim.h"
#include "sass/linker.h"

static struct compiled_probe *access_probe;
static struct failure access_probe_failure;

static void open_access_probe(void)
{
    struct bytes cubin = { (const uint8_t *)records_sm90, sizeof accesses_sm90 };
    compiled_probe_open(cubin, "record", &access_probe, &access_probe_failure);
}

static enum skip_reason choose_probes(struct rewrite_request *request, struct failure *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!settings_collect(COLLECT_ACCESSES))
        return SKIP_NONE;
    pthread_once(&once, open_access_probe);
    if (!access_probe)
        return SKIP(why, SKIP_LOAD_FAILED, "the access probe is unusable: %.400s", access_probe_failure.message);
    if (compiled_probe_arch(access_probe) != request->cfg->arch)
        return SKIP(why, SKIP_UNSUPPORTED_ARCH, "there is no access probe for %s", request->cfg->arch->name);
    request->argument_bytes = sizeof(struct twin_argument);
    return SKIP_NONE;
}

static enum skip_reason rewrite(const struct function *function, const struct cubin_function *code,
                                const struct cfg *cfg, unsigned register_limit, struct cubin_edit *edit,
                                struct rewrite_result *result, struct failure *why)
{
    struct rewrite_request request = {
        .kernel = code,
        .cfg = cfg,
        .blocks = function->kernel->blocks,
        .block_count = function->kernel->block_count,
        .argument_bytes = sizeof(struct slot_argument),
        .register_limit = register_limit,
        .tier_is_forced = settings.tier_is_forced,
        .tier = settings.tier,
    };
    enum skip_reason reason = choose_probes(&request, why);
    if (reason)
        return reason;
    int err = rewrite_kernel(&request, edit, result, why);
    return !err ? SKIP_NONE : err == -ENOSPC ? SKIP_NO_REGISTERS : SKIP_UNSUPPORTED_CODE;
}

/* Checks that the edited kernel means what its original does, and takes out of `image` what it does not need. */
static enum skip_reason check_and_trim(const char *name, struct buffer *image, struct failure *why)
{
    AUTO(cubin_free) struct cubin *cubin = NULL;
    struct cubin_function kernel;
    if (cubin_open(buffer_bytes(image), &cubin, why) || cubin_find_function(cubin, name, &kernel, why))
        return SKIP_UNSUPPORTED_CODE;
    if (cubin_check_copyable(cubin, &kernel, why))
        return SKIP_MODULE_STATE;
    struct buffer lean = { 0 };
    if (cubin_trim(cubin, &kernel, &lean, NULL) == 0) {
        buffer_release(image);
        *image = lean;
    }
    return SKIP_NONE;
}

enum skip_reason twin_image_make(const struct function *function, unsigned register_limit, struct buffer *image,
                                 struct rewrite_result *result, struct failure *why)
{
    AUTO(whole_kernel_release) struct whole_kernel whole = { 0 };
    AUTO(cfg_free) struct cfg *cfg = NULL;
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    if (callees_append(function->module->cubin, &function->code, &whole, why) ||
        cfg_build(whole.cubin, &whole.function, &cfg, why))
        return SKIP_UNSUPPORTED_CODE;
    if (cubin_edit_begin(whole.cubin, &whole.function, &edit))
        return SKIP(why, SKIP_LOAD_FAILED, "out of memory");
    enum skip_reason reason = rewrite(function, &whole.function, cfg, register_limit, edit, result, why);
    if (reason)
        return reason;
    if (module_state_bind_globals(whole.cubin, function->module_handle, edit, why))
        return SKIP_MODULE_STATE;
    if (cubin_edit_finish(edit, image, why))
        return SKIP_UNSUPPORTED_CODE;
    return check_and_trim(function->code.name, image, why);
}
