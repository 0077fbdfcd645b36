/* Decodes each selected kernel at first sight, and decides whether it can be instrumented at all. */
#include "injector/catalogue/kernels.h"

#include <errno.h>
#include <stdio.h>

#include "common/demangle.h"
#include "injector/catalogue/line_tables.h"
#include "injector/catalogue/wire_code.h"
#include "injector/diagnostics.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/tool.h"
#include "injector/uplink.h"
#include "sass/usage.h"

enum {
    USER_CONSTANT_BANK = 3,
};

/* What is known of a kernel besides its name. */
struct sighting {
    const struct cubin *module;
    struct whole_kernel whole;
    struct line_table line_table;
    char code_hash[HASH_TEXT_BYTES];
    char line_table_hash[HASH_TEXT_BYTES]; /* Empty if there is none. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel *kernels_by_key;

static enum skip_reason check_selection(const struct kernel *kernel, struct failure *why)
{
    if (!selection_wants_kernel(&settings.selection, kernel->mangled_name, kernel->name))
        return SKIP_NOT_SELECTED;
    if (!settings.selection.kernel_pattern && strncmp(kernel->name, "nccl", strlen("nccl")) == 0)
        return SKIP(why, SKIP_NCCL,
                    "NCCL's kernels wait for other ranks, so they are traced only if --kernel names them");
    return SKIP_NONE;
}

static bool may_read_user_constants(const struct cfg *cfg)
{
    for (const struct sass_instruction *at = cfg->instructions; at < cfg->instructions + cfg->instruction_count; at++)
        if (at->constant_bank == USER_CONSTANT_BANK || sass_calls_out(at) ||
            usage_user_bank_address_byte(cfg->arch, at) >= 0)
            return true;
    return false;
}

static enum skip_reason decode(struct kernel *kernel, const struct cubin *cubin, const struct cubin_function *function,
                               struct wire_code *code, struct failure *why)
{
    if (!sass_arch_find(cubin_sm(cubin)))
        return SKIP(why, SKIP_UNSUPPORTED_ARCH, "its code is for sm_%u, which gputrace cannot rewrite",
                    cubin_sm(cubin));
    AUTO(cfg_free) struct cfg *cfg = NULL;
    int err = cfg_build(cubin, function, &cfg, why);
    if (err)
        return err == -EILSEQ ? SKIP_UNKNOWN_INSTRUCTION : SKIP_UNSUPPORTED_CODE;
    kernel->may_poll = usage_may_poll(cfg);
    kernel->may_read_user_constants = may_read_user_constants(cfg);
    uint32_t user_counters = tool_get() ? user_tool_counter_count(tool_get()) : 0;
    if (measures_find(cfg, &settings.selection, user_counters, &kernel->measures) ||
        wire_code_build(code, cfg, function->code, &kernel->measures))
        return SKIP(why, SKIP_LOAD_FAILED, "out of memory");
    diagnostics_add(DIAGNOSTIC(WARNING, .cause = "recursion", .count = cfg->may_recurse),
                    "%.200s may recurse, which can go wrong in a slowed kernel while other processes use the GPU; "
                    "trace it on a GPU of its own, or leave it out with --kernel",
                    kernel->name);
    return SKIP_NONE;
}

/* `wire` borrows `sequences`. */
static void add_lines(Wire__Kernel *wire, const struct sighting *sighting, struct buffer *sequences)
{
    wire->line_table_hash = (char *)sighting->line_table_hash;
    wire->has_line_sequences = wire->code &&
                               !line_table_list_sequences(sighting->module, &sighting->whole, sequences) &&
                               sequences->size && line_tables_send_once(sighting->line_table, wire->line_table_hash);
    wire->line_sequences = (ProtobufCBinaryData){ sequences->size, sequences->data };
}

static void examine_and_send(struct kernel *kernel, const struct sighting *sighting)
{
    const struct cubin *cubin = sighting->whole.cubin;
    const struct cubin_function *function = cubin ? &sighting->whole.function : NULL;
    AUTO(wire_code_release) struct wire_code code = { 0 };
    struct obstacle *obstacle = &kernel->obstacle;
    obstacle->reason = check_selection(kernel, &obstacle->why);
    bool decodes = function && settings_instrument() && !obstacle->reason;
    if (decodes)
        obstacle->reason = decode(kernel, cubin, function, &code, &obstacle->why);

    char arch[16];
    Wire__Kernel wire = WIRE__KERNEL__INIT;
    wire.id = kernel->id;
    wire.name = kernel->name;
    wire.mangled_name = (char *)kernel->mangled_name;
    wire.code = decodes && !obstacle->reason ? &code.message : NULL;
    if (function) {
        snprintf(arch, sizeof arch, "sm_%u", cubin_sm(cubin));
        wire.arch = arch;
        wire.code_hash = (char *)sighting->code_hash;
        wire.has_registers = true;
        wire.registers = function->registers;
    }
    AUTO(buffer_release) struct buffer sequences = { 0 };
    if (*sighting->line_table_hash)
        add_lines(&wire, sighting, &sequences);
    uplink_declare(&ENVELOPE(KERNEL, kernel, &wire));
}

static void kernel_free(struct kernel *kernel)
{
    measures_release(&kernel->measures);
    free(kernel->name);
    free(kernel);
}
DEFINE_AUTO(struct kernel *, kernel_free)

static struct kernel *get(const char *mangled_name, const struct sighting *sighting)
{
    size_t name_offset = strlen(sighting->code_hash) + strlen(sighting->line_table_hash) + 1;
    size_t key_size = name_offset + strlen(mangled_name) + 1;
    AUTO(kernel_free) struct kernel *kernel = calloc(1, sizeof *kernel + key_size);
    if (!kernel)
        return NULL;
    snprintf(kernel->key, key_size, "%s%s %s", sighting->code_hash, sighting->line_table_hash, mangled_name);
    kernel->mangled_name = kernel->key + name_offset;

    HOLD(&lock);
    struct kernel *known;
    HASH_FIND(hh, kernels_by_key, kernel->key, key_size, known);
    if (known)
        return known;
    kernel->id = HASH_COUNT(kernels_by_key);
    kernel->name = demangle_bounded(mangled_name, DMGL_ANSI) ?: strdup(mangled_name);
    if (!kernel->name)
        return NULL;
    HASH_ADD(hh, kernels_by_key, key, key_size, kernel);
    if (!kernel->hh.tbl)
        return NULL;
    examine_and_send(kernel, sighting);
    return TAKE(kernel);
}

struct kernel *kernels_get(const struct cubin *cubin, const struct cubin_function *function)
{
    AUTO(whole_kernel_release) struct whole_kernel whole = { 0 };
    if (callees_append(cubin, function, &whole, NULL))
        return NULL;
    struct sighting sighting = { .module = cubin, .whole = whole, .line_table = line_table_find(cubin) };
    hash_to_text(whole.function.code, (struct bytes){ 0 }, sighting.code_hash);
    if (sighting.line_table.debug_line.size)
        hash_to_text(sighting.line_table.debug_line, sighting.line_table.debug_str, sighting.line_table_hash);
    return get(function->name, &sighting);
}

struct kernel *kernels_get_by_name(const char *mangled_name)
{
    return get(mangled_name, &(struct sighting){ 0 });
}

void kernels_forget(void)
{
    HOLD(&lock);
    line_tables_forget();
    struct kernel *kernel = kernels_by_key;
    HASH_CLEAR(hh, kernels_by_key);
    for (struct kernel *next; kernel; kernel = next) {
        next = kernel->hh.next;
        kernel_free(kernel);
    }
}
