/* Lists a kernel's instructions and basic blocks. */
#include "client/nvbit/listing.h"

#include "common/macros.h"

#define INJECTED "Inject count_instr before - "

static void print_instruction(FILE *out, const char *prefix, const struct nvbit_kernel *kernel, size_t index)
{
    size_t pc = index * DISASSEMBLY_INSTRUCTION_BYTES;
    if (index < kernel->sass.count)
        fprintf(out, "%sInstr %zu @ 0x%zx (%zu) - %s\n", prefix, index, pc, pc, kernel->sass.lines[index].text);
}

void nvbit_list_instructions(const struct nvbit_job *job, const struct nvbit_kernel *kernel,
                             bool (*is_listed)(const struct sass_line *line))
{
    for (size_t i = 0; i < kernel->sass.count; i++)
        if (interval_holds(job->pcs, i * DISASSEMBLY_INSTRUCTION_BYTES) &&
            (!is_listed || is_listed(&kernel->sass.lines[i])))
            print_instruction(job->out, "", kernel, i);
}

int nvbit_list_kernel(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    fprintf(job->out, "inspecting %s - num instrs %zu\n", launch->kernel->name, launch->kernel->sass.count);
    nvbit_list_instructions(job, launch->kernel, NULL);
    return 0;
}

static size_t block_start(sqlite3_stmt *block)
{
    return sqlite3_column_int64(block, 0) / DISASSEMBLY_INSTRUCTION_BYTES;
}

static void print_block(FILE *out, const struct nvbit_kernel *kernel, sqlite3_stmt *block, size_t number)
{
    size_t length = MIN((size_t)sqlite3_column_int64(block, 1), kernel->sass.count);
    fprintf(out, "Basic block id %zu - num instructions %zu\n", number, length);
    for (size_t i = 0; i < length; i++)
        print_instruction(out, " ", kernel, block_start(block) + i);
}

int nvbit_list_blocks(struct nvbit_job *job, const struct nvbit_launch *launch)
{
    static const char BLOCKS[] = "SELECT pc, length FROM basic_blocks WHERE kernel_id = ? ORDER BY pc";
    const struct nvbit_kernel *kernel = launch->kernel;
    AUTO(sqlite3_finalize) sqlite3_stmt *blocks = NULL;
    if (sqlite3_prepare_v2(job->db, BLOCKS, -1, &blocks, NULL) || sqlite3_bind_int64(blocks, 1, kernel->id))
        return database_explain_error(job->db, "read", job->why);
    fprintf(job->out, "Function %s\n", kernel->name);
    size_t count = 0;
    while (sqlite3_step(blocks) == SQLITE_ROW)
        print_block(job->out, kernel, blocks, count++);
    fprintf(job->out, "inspecting %s - number basic blocks %zu\n", kernel->name, count);
    if (sqlite3_reset(blocks))
        return database_explain_error(job->db, "read", job->why);
    while (sqlite3_step(blocks) == SQLITE_ROW)
        print_instruction(job->out, INJECTED, kernel, block_start(blocks));
    for (size_t i = 0; job->settings.values[NVBIT_EXCLUDE_PRED_OFF] && i < kernel->sass.count; i++)
        if (*kernel->sass.lines[i].text == '@')
            print_instruction(job->out, INJECTED, kernel, i);
    return sqlite3_reset(blocks) ? database_explain_error(job->db, "read", job->why) : 0;
}
