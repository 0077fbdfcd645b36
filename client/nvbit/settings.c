/* Reads a tool's name and variables from the user or from a session, and writes them back. */
#include "client/nvbit/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/cli.h"
#include "client/nvbit/tool.h"
#include "common/macros.h"

#define STORED_OPTION "--nvbit "
#define BLANKS " \t\r\n"

enum {
    RULE_LENGTH = 100
};

static const struct nvbit_tool *const TOOLS[] = {
    &NVBIT_INSTR_COUNT, &NVBIT_INSTR_COUNT_BB, &NVBIT_INSTR_COUNT_CUDA_GRAPH,
    &NVBIT_OPCODE_HIST, &NVBIT_MEM_TRACE,      &NVBIT_RECORD_REG_VALS,
};

static const struct {
    const char *name;
    uint32_t fallback;
    const char *meaning;
} VARIABLES[NVBIT_VARIABLE_COUNT] = {
    [NVBIT_INSTR_BEGIN] = { "INSTR_BEGIN", 0, "The first instruction to measure" },
    [NVBIT_INSTR_END] = { "INSTR_END", UINT32_MAX, "The first instruction after those" },
    [NVBIT_KERNEL_BEGIN] = { "KERNEL_BEGIN", 0, "The first launch to measure" },
    [NVBIT_KERNEL_END] = { "KERNEL_END", UINT32_MAX, "The first launch after those" },
    [NVBIT_START_GRID_NUM] = { "START_GRID_NUM", 0, "The first number to measure" },
    [NVBIT_END_GRID_NUM] = { "END_GRID_NUM", UINT32_MAX, "The first number after those" },
    [NVBIT_COUNT_WARP_LEVEL] = { "COUNT_WARP_LEVEL", 1, "0 counts threads, and not warps" },
    [NVBIT_EXCLUDE_PRED_OFF] = { "EXCLUDE_PRED_OFF", 0, "1 leaves out lanes whose guard is false" },
    [NVBIT_ACTIVE_FROM_START] = { "ACTIVE_FROM_START", 1, "0 measures only while the profiler is started" },
    [NVBIT_MANGLED_NAMES] = { "MANGLED_NAMES", 1, "0 demangles names" },
    [NVBIT_TOOL_VERBOSE] = { "TOOL_VERBOSE", 0, "1 lists the code" },
};

/* "tools/Mem-Trace.so" gives "Mem_Trace". The caller frees it. */
static char *bare_name(const char *text)
{
    char *name = cli_format("%s", basename(text + strspn(text, BLANKS)));
    size_t length = strlen(name);
    while (length && strchr(BLANKS, name[length - 1]))
        name[--length] = 0;
    if (length > strlen(".so") && !strcmp(name + length - strlen(".so"), ".so"))
        name[length - strlen(".so")] = 0;
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
    return name;
}

static int tool_find(const char *text, const struct nvbit_tool **tool, struct failure *why)
{
    AUTO(free) char *name = bare_name(text);
    for (size_t i = 0; i < LENGTH_OF(TOOLS); i++) {
        *tool = TOOLS[i];
        if (!strcasecmp(TOOLS[i]->name, name))
            return 0;
    }
    bool is_printf = !strncasecmp(name, "mem_printf", strlen("mem_printf"));
    if (is_printf || !strcasecmp(name, "mov_replace"))
        return FAIL(why, -EINVAL, "%s is a probe here; use `gputrace run --probe examples/probes/%s.cu`", name,
                    is_printf ? "mem_printf" : "mov_replace");
    return FAIL(why, -EINVAL, "there is no NVBit tool '%.200s'; choose from " NVBIT_TOOL_NAMES, text);
}

/* The tools read an int and use it unsigned, so scripts write -1 for no end. */
static int value_parse(struct nvbit_settings *settings, enum nvbit_variable variable, const char *text,
                       struct failure *why)
{
    if (!text || !text[strspn(text, BLANKS)])
        return 0;
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end[strspn(end, BLANKS)] || value < -1 || value > UINT32_MAX)
        return FAIL(why, -EINVAL, "%s: '%.200s' is not a whole number from -1 to %" PRIu32 "; correct or unset it",
                    VARIABLES[variable].name, text, UINT32_MAX);
    settings->values[variable] = (uint32_t)value;
    return 0;
}

/* Returns "TOOL,VARIABLE=1" for the caller to free, or NULL. Another option's text would end in a quote. */
static char *stored_words(const char *selection)
{
    const char *last = NULL;
    for (const char *next = selection; next && (next = strstr(next, STORED_OPTION)); next++)
        last = next + strlen(STORED_OPTION);
    return last && !strpbrk(last, " '") ? cli_format("%s", last) : NULL;
}

static int stored_values_parse(struct nvbit_settings *settings, char *list, struct failure *why)
{
    int err = 0;
    for (char *value; !err && (value = strsep(&list, ","));) {
        const char *name = strsep(&value, "=");
        for (const enum nvbit_variable *variable = settings->tool->variables; *variable; variable++)
            if (!strcmp(VARIABLES[*variable].name, name))
                err = value_parse(settings, *variable, value, why);
    }
    return err;
}

int nvbit_settings_read(struct nvbit_settings *settings, const char *name, const char *stored, struct failure *why)
{
    AUTO(free) char *words = stored_words(stored);
    char *stored_values = words;
    const char *stored_name = strsep(&stored_values, ",");
    int err = tool_find(name ?: stored_name ?: NVBIT_INSTR_COUNT.name, &settings->tool, why);
    if (err)
        return err;
    for (size_t i = 0; i < NVBIT_VARIABLE_COUNT; i++)
        settings->values[i] = VARIABLES[i].fallback;
    if (stored_name && !strcmp(stored_name, settings->tool->name))
        err = stored_values_parse(settings, stored_values, why);
    for (const enum nvbit_variable *variable = settings->tool->variables; *variable; variable++)
        err = err ?: value_parse(settings, *variable, getenv(VARIABLES[*variable].name), why);
    return err;
}

char *nvbit_settings_text(const struct nvbit_settings *settings)
{
    char *text = cli_format(STORED_OPTION "%s", settings->tool->name);
    for (const enum nvbit_variable *variable = settings->tool->variables; *variable; variable++) {
        if (settings->values[*variable] == VARIABLES[*variable].fallback)
            continue;
        AUTO(free) char *start = text;
        text = cli_format("%s,%s=%" PRIu32, start, VARIABLES[*variable].name, settings->values[*variable]);
    }
    return text;
}

void nvbit_settings_print(const struct nvbit_settings *settings, FILE *out)
{
    for (const enum nvbit_variable *variable = settings->tool->variables; *variable; variable++)
        fprintf(out, "%20s = %" PRIu32 " - %s\n", VARIABLES[*variable].name, settings->values[*variable],
                VARIABLES[*variable].meaning);
    for (int i = 0; i < RULE_LENGTH; i++)
        fputc('-', out);
    fputc('\n', out);
}

static struct interval scaled_interval(uint64_t first, uint64_t end, unsigned scale)
{
    return (struct interval){ .is_set = first || end != UINT32_MAX,
                              .first = first * scale,
                              .end = end == UINT32_MAX ? UINT64_MAX : end * scale };
}

struct interval nvbit_settings_pcs(const struct nvbit_settings *settings)
{
    const uint32_t *values = settings->values;
    return scaled_interval(values[NVBIT_INSTR_BEGIN], values[NVBIT_INSTR_END], DISASSEMBLY_INSTRUCTION_BYTES);
}

/* No tool reads both pairs. One that waits for the profiler ignores its pair. */
struct interval nvbit_settings_numbers(const struct nvbit_settings *settings)
{
    const uint32_t *values = settings->values;
    if (!values[NVBIT_ACTIVE_FROM_START])
        return scaled_interval(0, UINT32_MAX, 1);
    return scaled_interval(MAX(values[NVBIT_KERNEL_BEGIN], values[NVBIT_START_GRID_NUM]),
                           MIN(values[NVBIT_KERNEL_END], values[NVBIT_END_GRID_NUM]), 1);
}

bool nvbit_settings_want_nothing(const struct nvbit_settings *settings)
{
    struct interval pcs = nvbit_settings_pcs(settings), numbers = nvbit_settings_numbers(settings);
    return pcs.first >= MIN(pcs.end, UINT32_MAX) || numbers.first >= numbers.end;
}

bool nvbit_settings_need_sass(const struct nvbit_settings *settings)
{
    return settings->tool->prints_sass || settings->values[NVBIT_TOOL_VERBOSE];
}
