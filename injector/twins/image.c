/* Hands a kernel to the rewriter, with the probes of the chosen collectors. */
#include "injector/twins/image.h"

#include <errno.h>

#include "injector/probes/accesses_sm90.h"
#include "injector/settings.h"

static struct compiled_probe *access_probe;
static struct failure access_probe_failure;

static void open_access_probe(void)
{
    struct bytes cubin = { (const uint8_t *)accesses_sm90, sizeof accesses_sm90 };
    compiled_probe_open(cubin, "record_access", &access_probe, &access_probe_failure);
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
    request->access_probe = access_probe;
    request->argument_bytes = sizeof(struct twin_argument);
    return SKIP_NONE;
}

static enum skip_reason rewrite(const struct function *function, const struct cfg *cfg, unsigned register_limit,
                                struct cubin_edit *edit, struct rewrite_result *result, struct failure *why)
{
    struct rewrite_request request = {
        .kernel = &function->code,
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

enum skip_reason twin_image_make(const struct function *function, unsigned register_limit, struct buffer *image,
                                 struct rewrite_result *result, struct failure *why)
{
    const struct cubin *cubin = function->module->cubin;
    AUTO(cfg_free) struct cfg *cfg = NULL;
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    if (cfg_build(cubin, &function->code, &cfg, why))
        return SKIP_UNSUPPORTED_CODE;
    if (cubin_edit_begin(cubin, &function->code, &edit))
        return SKIP(why, SKIP_LOAD_FAILED, "out of memory");
    enum skip_reason reason = rewrite(function, cfg, register_limit, edit, result, why);
    if (reason)
        return reason;
    if (module_state_bind_globals(cubin, function->module_handle, edit, why))
        return SKIP_MODULE_STATE;
    return cubin_edit_finish(edit, image, why) ? SKIP_UNSUPPORTED_CODE : SKIP_NONE;
}
