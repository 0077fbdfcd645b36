/*
 * The lines of record_reg_vals. It prints what each register held before the instruction, even one that is only
 * written. No record has that, so each warp's registers are followed from its start.
 */
#include <inttypes.h>
#include <uthash.h>

#include "client/cli.h"
#include "client/nvbit/listing.h"
#include "client/nvbit/operands.h"
#include "client/nvbit/records.h"

struct lane_values {
    uint32_t of_lane[NVBIT_LANES];
};

/* One execution of an instruction, whose sources may still be arriving. */
struct execution {
    const struct sass_line *line;
    uint32_t lanes; /* Those whose guard is true. */
    struct nvbit_operands operands;
    struct lane_values values[];
};

struct warp {
    uint64_t key;
    uint32_t live_lanes;
    struct execution *execution;
    struct buffer registers; /* A lane_values for each, up to the highest met so far. */
    UT_hash_handle hh;
};

struct recorder {
    FILE *out;
    const struct nvbit_launch *launch;
    struct interval pcs;
    bool follows_registers; /* Only if every instruction was recorded, since others would change them unseen. */
    struct warp *warps;
};

static struct warp *warp_get(struct recorder *recorder, uint64_t key)
{
    struct warp *warp = NULL;
    HASH_FIND(hh, recorder->warps, &key, sizeof key, warp);
    if (warp)
        return warp;
    warp = cli_allocated(calloc(1, sizeof *warp));
    warp->key = key;
    HASH_ADD(hh, recorder->warps, key, sizeof key, warp);
    cli_allocated(warp->hh.tbl);
    return warp;
}

static struct lane_values *warp_register(struct warp *warp, unsigned number)
{
    size_t size = (number + 1) * sizeof(struct lane_values);
    if (warp->registers.size < size) {
        size_t extra = size - warp->registers.size;
        memset(cli_allocated(buffer_reserve(&warp->registers, extra)), 0, extra);
        warp->registers.size = size;
    }
    return (struct lane_values *)warp->registers.data + number;
}

static void print_register(FILE *out, unsigned place, const struct lane_values *values, uint32_t lanes)
{
    char text[NVBIT_LANES * sizeof "Reg31_T31: 0x01234567 "];
    char *end = stpcpy(text, "* ");
    for (unsigned lane = 0; lane < NVBIT_LANES; lane++) {
        end = nvbit_put_decimal(stpcpy(end, "Reg"), place);
        end = nvbit_put_decimal(stpcpy(end, "_T"), lane);
        end = nvbit_put_hex32(stpcpy(end, ": 0x"), lanes >> lane & 1 ? values->of_lane[lane] : 0);
        *end++ = ' ';
    }
    *end++ = '\n';
    fwrite_unlocked(text, 1, end - text, out);
}

static void print_execution(const struct recorder *recorder, struct warp *warp)
{
    AUTO(free) struct execution *execution = TAKE(warp->execution);
    if (!execution)
        return;
    char text[NVBIT_WARP_TEXT_BYTES];
    nvbit_put_warp(text, recorder->launch, warp->key);
    fprintf(recorder->out, "%s%s:\n", text, execution->line->text);
    for (unsigned i = 0; i < execution->operands.count; i++)
        print_register(recorder->out, i, &execution->values[i], execution->lanes);
    fputc_unlocked('\n', recorder->out);
}

static void warp_end(struct recorder *recorder, struct warp *warp)
{
    print_execution(recorder, warp);
    HASH_DEL(recorder->warps, warp);
    buffer_release(&warp->registers);
    free(warp);
}

static uint64_t first_value(const struct nvbit_record *record)
{
    return access_lane_address(record->batch, record->access, __builtin_ctz(record->access->mask));
}

static uint32_t enabled_lanes(const struct nvbit_record *record)
{
    uint64_t value = first_value(record);
    /* The guard that is always true has no record, but can be negated too. */
    uint32_t true_lanes = value >> VALUE_IS_GUARD_BIT & 1 ? (uint32_t)value : UINT32_MAX;
    bool is_negated = !strncmp(record->line->text, "@!", 2);
    return record->access->mask & (is_negated ? ~true_lanes : true_lanes);
}

static struct execution *execution_new(const struct recorder *recorder, struct warp *warp, const struct sass_line *line,
                                       uint32_t lanes)
{
    struct nvbit_operands operands = nvbit_operands_of(line);
    struct execution *execution =
        cli_allocated(calloc(1, sizeof *execution + operands.count * sizeof *execution->values));
    execution->line = line;
    execution->lanes = lanes;
    execution->operands = operands;
    for (unsigned i = 0; recorder->follows_registers && i < operands.count; i++)
        if (operands.registers[i] != NVBIT_ZERO_REGISTER)
            execution->values[i] = *warp_register(warp, operands.registers[i]);
    return execution;
}

static void start_execution(const struct recorder *recorder, struct warp *warp, const struct nvbit_record *record)
{
    print_execution(recorder, warp);
    uint32_t lanes = enabled_lanes(record);
    if (lanes && interval_holds(recorder->pcs, record_instruction_pc(record->access->pc)))
        warp->execution = execution_new(recorder, warp, record->line, lanes);
    warp->live_lanes |= record->access->mask;
    if (!strcmp(record->line->opcode, "EXIT"))
        warp->live_lanes &= ~lanes;
}

static void copy_lanes(struct lane_values *values, const struct nvbit_record *record)
{
    for (uint32_t lanes = record->access->mask; lanes; lanes &= lanes - 1) {
        unsigned lane = __builtin_ctz(lanes);
        values->of_lane[lane] = (uint32_t)access_lane_address(record->batch, record->access, lane);
    }
}

static void note_register(const struct recorder *recorder, struct warp *warp, const struct nvbit_record *record)
{
    uint64_t value = first_value(record);
    uint8_t number = (uint8_t)(value >> VALUE_NUMBER_SHIFT);
    struct execution *execution = warp->execution;
    if (recorder->follows_registers)
        copy_lanes(warp_register(warp, number), record);
    if (!execution || execution->line != record->line || !(execution->lanes & record->access->mask))
        return;
    if (value >> VALUE_IS_DESTINATION_BIT & 1) {
        print_execution(recorder, warp);
        return;
    }
    for (unsigned i = 0; i < execution->operands.count; i++)
        if (execution->operands.registers[i] == number)
            copy_lanes(&execution->values[i], record);
}

static void visit_value(void *state, const struct nvbit_record *record)
{
    struct recorder *recorder = state;
    struct warp *warp = warp_get(recorder, nvbit_warp_key(record->access));
    if (record_part(record->access->pc) == 0)
        start_execution(recorder, warp, record);
    if ((first_value(record) >> VALUE_FILE_SHIFT & 7) == VALUE_REGISTER)
        note_register(recorder, warp, record);
    if (recorder->follows_registers ? !warp->live_lanes : !warp->execution)
        warp_end(recorder, warp);
}

static int print_launch(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    fprintf(job->out, "Kernel %s - ", launch->kernel->name);
    nvbit_print_shape(job->out, launch);
    struct recorder recorder = {
        .out = job->out,
        .launch = launch,
        .pcs = job->pcs,
        .follows_registers = !launch->measured_pcs.first && launch->measured_pcs.end >= launch->kernel->size_bytes,
    };
    int err = nvbit_records_visit(job, launch, STREAM_VALUES, visit_value, &recorder);
    while (recorder.warps)
        warp_end(&recorder, recorder.warps);
    return err;
}

static int list_code(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    fprintf(job->out, "Inspecting function %s at address 0x%" PRIx64 "\n", launch->kernel->name, launch->kernel->id);
    nvbit_list_instructions(job, launch->kernel, NULL);
    return 0;
}

const struct nvbit_tool NVBIT_RECORD_REG_VALS = {
    .name = "record_reg_vals",
    .variables = { NVBIT_INSTR_BEGIN, NVBIT_INSTR_END, NVBIT_TOOL_VERBOSE },
    .collector = COLLECT_VALUES,
    .prints_sass = true,
    .list_code = list_code,
    .print_launch = print_launch,
};
