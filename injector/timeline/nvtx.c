/* The functions that NVTX calls in place of its own empty ones. A domain's or a string's handle is its kept name. */

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "common/macros.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/events.h"
#include "injector/timeline/names.h"
#include "injector/timeline/ranges.h"
#include "injector/timeline/timeline.h"

/* Room for a name until the end of the scope. */
#define SCRATCH (&(struct name){ 0 })

static const char *name_from_attributes(const nvtxEventAttributes_t *attributes, struct name *out)
{
    if (!attributes || attributes->size < offsetof(nvtxEventAttributes_t, message) + sizeof attributes->message)
        return NULL;
    switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return name_from_bytes(attributes->message.ascii, out);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return name_from_wide(attributes->message.unicode, out);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)attributes->message.registered;
    default:
        return NULL;
    }
}

/* Pushes and pops return what they do with no tool, and not the depth. */
static int push(nvtxDomainHandle_t domain, const char *name)
{
    AS_GUEST();
    ranges_push((const char *)domain, name);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop_in_domain(nvtxDomainHandle_t domain)
{
    AS_GUEST();
    ranges_pop((const char *)domain);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static nvtxRangeId_t start(nvtxDomainHandle_t domain, const char *name)
{
    AS_GUEST();
    return ranges_start((const char *)domain, name);
}

static void end(nvtxRangeId_t id)
{
    AS_GUEST();
    ranges_end(id);
}

static void *keep(const char *name)
{
    AS_GUEST();
    return (void *)names_keep(name);
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    return push(domain, name_from_attributes(attributes, SCRATCH));
}

static int push_attributes(const nvtxEventAttributes_t *attributes)
{
    return push_in_domain(NULL, attributes);
}

static int push_bytes(const char *name)
{
    return push(NULL, name_from_bytes(name, SCRATCH));
}

static int push_wide(const wchar_t *name)
{
    return push(NULL, name_from_wide(name, SCRATCH));
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    return start(domain, name_from_attributes(attributes, SCRATCH));
}

static nvtxRangeId_t start_attributes(const nvtxEventAttributes_t *attributes)
{
    return start_in_domain(NULL, attributes);
}

static nvtxRangeId_t start_bytes(const char *name)
{
    return start(NULL, name_from_bytes(name, SCRATCH));
}

static nvtxRangeId_t start_wide(const wchar_t *name)
{
    return start(NULL, name_from_wide(name, SCRATCH));
}

static void end_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    end(id);
}

static nvtxDomainHandle_t create_domain_bytes(const char *name)
{
    return keep(name_from_bytes(name, SCRATCH));
}

static nvtxDomainHandle_t create_domain_wide(const wchar_t *name)
{
    return keep(name_from_wide(name, SCRATCH));
}

static nvtxStringHandle_t register_bytes(nvtxDomainHandle_t domain, const char *name)
{
    (void)domain;
    return keep(name_from_bytes(name, SCRATCH));
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *name)
{
    (void)domain;
    return keep(name_from_wide(name, SCRATCH));
}

/* The literal checks the function's type. */
#define HANDLER(module, call, function)                                                                       \
    {                                                                                                         \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##call, (NvtxFunctionPointer)(nvtx##call##_impl_fntype) \
        {                                                                                                     \
            function                                                                                          \
        }                                                                                                     \
    }

int timeline_attach_nvtx(const void *(*get_export_table)(uint32_t id))
{
    const struct {
        NvtxCallbackModule module;
        unsigned id;
        NvtxFunctionPointer function;
    } handlers[] = {
        HANDLER(CORE, RangePushEx, push_attributes),
        HANDLER(CORE, RangePushA, push_bytes),
        HANDLER(CORE, RangePushW, push_wide),
        HANDLER(CORE, RangePop, pop),
        HANDLER(CORE, RangeStartEx, start_attributes),
        HANDLER(CORE, RangeStartA, start_bytes),
        HANDLER(CORE, RangeStartW, start_wide),
        HANDLER(CORE, RangeEnd, end),
        HANDLER(CORE2, DomainRangePushEx, push_in_domain),
        HANDLER(CORE2, DomainRangePop, pop_in_domain),
        HANDLER(CORE2, DomainRangeStartEx, start_in_domain),
        HANDLER(CORE2, DomainRangeEnd, end_in_domain),
        HANDLER(CORE2, DomainCreateA, create_domain_bytes),
        HANDLER(CORE2, DomainCreateW, create_domain_wide),
        HANDLER(CORE2, DomainRegisterStringA, register_bytes),
        HANDLER(CORE2, DomainRegisterStringW, register_wide),
    };
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return 0;
    enum mode mode = environment_mode();
    if (mode != MODE_WHOLE)
        events_wait_for_start();
    if (mode == MODE_IDLE)
        ranges_follow_only_in_traces();
    for (size_t i = 0; i < LENGTH_OF(handlers); i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) && handlers[i].id < size)
            *table[handlers[i].id] = handlers[i].function;
    }
    return 1;
}
