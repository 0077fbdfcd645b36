/*
 * Finds a kernel's callees, and copies their code and relocations. A function's branches are relative, and so are the
 * entries of its jump tables, which the linker has put in the kernel's own constant bank. So only calls and return
 * addresses change.
 */
#include "sass/callees.h"

#include <errno.h>

#include "common/macros.h"
#include "sass/cfg.h"
#include "sass/cubin/relocations.h"
#include "sass/cubin/subroutines.h"
#include "sass/encodings.h"

enum {
    MOST_CODE_BYTES = 16 << 20, /* Callees that would pass this stay where they are. */
    CODE_ALIGNMENT = 128,
};

static const uint32_t LEFT_OUT = UINT32_MAX;

/* Before sm_90, the relocations that have no addend are in a table of their own. */
static const uint32_t TABLE_TYPES[] = { SHT_RELA, SHT_REL };

struct gathering {
    const struct cubin *cubin;
    const struct sass_arch *arch;
    struct buffer parts; /* struct subroutine, starting with the kernel itself. */
    uint32_t *pcs;       /* For each symbol: where its copy starts, LEFT_OUT, or 0 if no call to it was met. */
    struct buffer code;
    uint32_t tables[LENGTH_OF(TABLE_TYPES)]; /* The kernel's own relocations. */
    struct elf_draft draft;
};

static void gathering_release_auto(struct gathering *gathering)
{
    elf_draft_release(&gathering->draft);
    buffer_release(&gathering->parts);
    buffer_release(&gathering->code);
    free(gathering->pcs);
}

static size_t part_count(const struct gathering *gathering)
{
    return gathering->parts.size / sizeof(struct subroutine);
}

static struct subroutine part_at(const struct gathering *gathering, size_t index)
{
    return ((const struct subroutine *)gathering->parts.data)[index];
}

/* Returns a function's table of relocations of this type, 0 if it has none, or LEFT_OUT if it has several. */
static uint32_t find_relocations(const struct cubin *cubin, uint32_t function, uint32_t type)
{
    uint32_t found = 0, code = elf_symbol(&cubin->elf, function).section;
    for (uint32_t i = cubin->sections[code].first_owned; i; i = cubin->sections[i].next_owned)
        if (loaded_relocation_count(&cubin->elf, i) && cubin->elf.sections[i].sh_type == type)
            found = found ? LEFT_OUT : i;
    return found;
}

/* Whether each of the function's tables has one of the kernel's that can take its relocations. */
static bool relocations_fit(const struct gathering *gathering, uint32_t function)
{
    for (size_t i = 0; i < LENGTH_OF(TABLE_TYPES); i++) {
        uint32_t table = find_relocations(gathering->cubin, function, TABLE_TYPES[i]);
        if (table == LEFT_OUT || (table && !gathering->tables[i]))
            return false;
    }
    return true;
}

/* Copies the function's code without its padding. Returns -ENOMEM, or another error for code that we cannot follow. */
static int add_part(struct gathering *gathering, uint32_t symbol)
{
    struct cubin_function function;
    AUTO(cfg_free) struct cfg *cfg = NULL;
    int err = cubin_function_at(gathering->cubin, symbol, &function, NULL)
                  ?: cfg_build(gathering->cubin, &function, &cfg, NULL);
    if (err)
        return err;
    struct subroutine part = { symbol, gathering->code.size, cfg->instruction_count * SASS_WORD_BYTES };
    if (!part.size_bytes || part.pc + part.size_bytes > MOST_CODE_BYTES || function.is_kernel != (part.pc == 0) ||
        !relocations_fit(gathering, symbol))
        return -ENOTSUP;
    gathering->pcs[symbol] = part.pc ?: LEFT_OUT;
    return buffer_append(&gathering->code, function.code.data, part.size_bytes)
               ?: buffer_append(&gathering->parts, &part, sizeof part);
}

/* Whether the relocation, whose offset is one in the gathered code, gives the whole target of a call. */
static bool is_direct_call(const struct gathering *gathering, const Elf64_Rela *relocation)
{
    if (!relocation_is_call(relocation) || relocation->r_addend || relocation->r_offset % SASS_WORD_BYTES)
        return false;
    sass_word word;
    struct sass_instruction call;
    memcpy(&word, gathering->code.data + relocation->r_offset, sizeof word);
    if (sass_decode(gathering->arch, word, 0, &call) || call.flow != SASS_FLOW_ABSOLUTE_CALL)
        return false;
    for (int i = 0; i < call.operand_count; i++)
        if (call.operands[i].file == SASS_FILE_REGISTER || call.operands[i].file == SASS_FILE_UNIFORM)
            return false;
    return call.constant_bank == SASS_NO_BANK;
}

static void aim_call(struct gathering *gathering, uint32_t pc, uint32_t target)
{
    sass_word word;
    memcpy(&word, gathering->code.data + pc, sizeof word);
    word = sass_set(word, SASS_OPCODE, sass_get(gathering->arch->encodings->forms[OP_CALL].word, SASS_OPCODE));
    word = sass_retarget(gathering->arch, word, pc, target);
    memcpy(gathering->code.data + pc, &word, sizeof word);
}

/* Returns 1 if the relocation was that of a call which now leads to a copy, else 0 or -ENOMEM. */
static int resolve_call(struct gathering *gathering, const Elf64_Rela *relocation)
{
    if (!is_direct_call(gathering, relocation))
        return 0;
    uint32_t callee = ELF64_R_SYM(relocation->r_info);
    int err = gathering->pcs[callee] ? 0 : add_part(gathering, callee);
    if (err == -ENOMEM)
        return err;
    if (err)
        gathering->pcs[callee] = LEFT_OUT;
    if (gathering->pcs[callee] == LEFT_OUT)
        return 0;
    aim_call(gathering, relocation->r_offset, gathering->pcs[callee]);
    return 1;
}

/* A place within the function, as a return address is, moves with it. Its start is a function pointer, and stays. */
static void move_own_address(const struct gathering *gathering, struct subroutine part, Elf64_Rela *relocation)
{
    const struct elf_file *elf = &gathering->cubin->elf;
    struct elf_symbol named = elf_symbol(elf, ELF64_R_SYM(relocation->r_info));
    if (!relocation->r_addend || named.section != elf_symbol(elf, part.symbol).section)
        return;
    relocation->r_info = ELF64_R_INFO(part_at(gathering, 0).symbol, ELF64_R_TYPE(relocation->r_info));
    relocation->r_addend = (int64_t)(part.pc + named.value + (uint64_t)relocation->r_addend);
}

static int compare_offsets(const void *left, const void *right)
{
    const Elf64_Rela *a = left, *b = right;
    return (a->r_offset > b->r_offset) - (a->r_offset < b->r_offset);
}

/* Adds the part's callees, and appends to `kept` those of its relocations that are still the driver's to resolve. */
static int relocate_part(struct gathering *gathering, struct subroutine part, uint32_t type, struct buffer *kept)
{
    const struct elf_file *elf = &gathering->cubin->elf;
    uint32_t table = find_relocations(gathering->cubin, part.symbol, type);
    if (!table)
        return 0;
    size_t count = relocation_count(elf, table);
    AUTO(free) Elf64_Rela *relocations = calloc(count, sizeof *relocations);
    if (!relocations)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        relocations[i] = relocation_at(elf, table, i);
    /* The callees' pcs must not depend on the order in which the linker listed these. */
    qsort(relocations, count, sizeof *relocations, compare_offsets);

    for (Elf64_Rela *at = relocations; at < relocations + count && at->r_offset < part.size_bytes; at++) {
        at->r_offset += part.pc;
        move_own_address(gathering, part, at);
        int resolved = resolve_call(gathering, at);
        if (resolved < 0 || (!resolved && buffer_append(kept, at, relocation_size(&elf->sections[table]))))
            return -ENOMEM;
    }
    return 0;
}

/* Fills the kernel's tables anew. The parts grow in number meanwhile. */
static int relocate_parts(struct gathering *gathering)
{
    struct buffer *kept[LENGTH_OF(TABLE_TYPES)] = { NULL };
    for (size_t i = 0; i < LENGTH_OF(TABLE_TYPES); i++)
        if (gathering->tables[i] && !(kept[i] = elf_draft_empty_section(&gathering->draft, gathering->tables[i])))
            return -ENOMEM;
    int err = 0;
    for (size_t part = 0; part < part_count(gathering); part++)
        for (size_t i = 0; !err && i < LENGTH_OF(TABLE_TYPES); i++)
            err = relocate_part(gathering, part_at(gathering, part), TABLE_TYPES[i], kept[i]);
    return err;
}

static int pad_code(struct gathering *gathering, size_t least_bytes)
{
    const sass_word *nop = &gathering->arch->encodings->forms[OP_NOP].word;
    sass_word word =
        sass_set(sass_set(*nop, SASS_WRITE_SCOREBOARD, SASS_NO_SCOREBOARD), SASS_READ_SCOREBOARD, SASS_NO_SCOREBOARD);
    int err = 0;
    while (!err && (gathering->code.size < least_bytes || gathering->code.size % CODE_ALIGNMENT))
        err = buffer_append(&gathering->code, &word, sizeof word);
    return err;
}

/* Leaves `image` empty if there is nothing to add. Returns 0 or -ENOMEM. */
static int gather(struct gathering *gathering, const struct cubin_function *kernel, struct buffer *image)
{
    struct elf_draft *draft = &gathering->draft;
    gathering->pcs = calloc(gathering->cubin->elf.symbol_count, sizeof *gathering->pcs);
    if (!gathering->pcs || elf_draft_begin(draft, &gathering->cubin->elf))
        return -ENOMEM;

    /* Whatever is wrong with the kernel itself is for its graph to report. */
    int err = add_part(gathering, kernel->symbol);
    if (err)
        return err == -ENOMEM ? err : 0;
    err = relocate_parts(gathering);
    if (err || part_count(gathering) == 1)
        return err;
    const struct subroutine *parts = (const struct subroutine *)gathering->parts.data;
    return pad_code(gathering, kernel->code.size)
               ?: subroutines_add(gathering->cubin, draft, kernel->symbol, buffer_bytes(&gathering->code), parts + 1,
                                  part_count(gathering) - 1)
                      ?: elf_draft_write(draft, image);
}

int callees_append(const struct cubin *cubin, const struct cubin_function *kernel, struct whole_kernel *out,
                   struct failure *why)
{
    *out = (struct whole_kernel){ .cubin = cubin, .function = *kernel };
    AUTO(gathering_release) struct gathering gathering = { .cubin = cubin, .arch = sass_arch_find(cubin_sm(cubin)) };
    for (size_t i = 0; i < LENGTH_OF(TABLE_TYPES); i++)
        gathering.tables[i] = find_relocations(cubin, kernel->symbol, TABLE_TYPES[i]);
    /* A call comes with a return address, which has an addend. */
    if (!gathering.arch || !gathering.tables[0] ||
        !cubin->sections[elf_symbol(&cubin->elf, kernel->symbol).section].attributes)
        return 0;

    int err = gather(&gathering, kernel, &out->image);
    if (err)
        return err == -EBADMSG ? FAIL(why, err, "its cubin's sections overlap") : FAIL(why, -ENOMEM, "out of memory");
    if (!out->image.size)
        return 0;
    out->parts = gathering.parts;
    gathering.parts = (struct buffer){ 0 };
    err = cubin_open(buffer_bytes(&out->image), &out->own_cubin, why);
    if (err)
        return err;
    out->cubin = out->own_cubin;
    return cubin_function_at(out->cubin, kernel->symbol, &out->function, why);
}

void whole_kernel_release(struct whole_kernel *whole)
{
    cubin_free(whole->own_cubin);
    buffer_release(&whole->image);
    buffer_release(&whole->parts);
    *whole = (struct whole_kernel){ 0 };
}
