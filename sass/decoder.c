/* Decodes a word by looking up its form in the architecture's tables. */
#include "sass/decoder.h"

#include <errno.h>
#include <stddef.h>

#include "common/macros.h"
#include "sass/decoder_tables.h"

/* Joins the fields, lowest first, up to one that has no width. */
static uint64_t gather(sass_word word, const struct sass_field *fields, size_t count, unsigned *width)
{
    uint64_t value = 0;
    *width = 0;
    for (size_t i = 0; i < count && fields[i].width; i++) {
        value |= sass_get(word, fields[i]) << *width;
        *width += fields[i].width;
    }
    return value;
}

static bool has_reserved_value(const struct sass_opcode *opcode, sass_word word)
{
    unsigned width;
    for (const struct sass_reserved *at = opcode->reserved; at && at->values; at++) {
        if (at->values >> gather(word, at->fields, LENGTH_OF(at->fields), &width) & 1)
            return true;
    }
    return false;
}

static const struct sass_opcode *opcode_find(const struct sass_arch *arch, unsigned number)
{
    const struct sass_opcode *opcode = NULL;
    for (const struct sass_decoder_tables *tables = arch->decoder; tables && !opcode; tables = tables->base)
        opcode = tables->opcodes[number];
    return opcode && opcode->forms ? opcode : NULL;
}

static const struct sass_form *form_find(const struct sass_arch *arch, sass_word word)
{
    const struct sass_opcode *opcode = opcode_find(arch, sass_get(word, SASS_OPCODE));
    if (!opcode || has_reserved_value(opcode, word))
        return NULL;
    unsigned width;
    uint8_t choice = opcode->choices[gather(word, opcode->selector, LENGTH_OF(opcode->selector), &width)];
    if (!choice)
        return NULL;
    const struct sass_form *form = &opcode->forms[choice - 1];
    return sass_get(~word, form->all_ones) ? NULL : form;
}

static bool number_is_present(const struct sass_number_form *number)
{
    return number->pieces[0].width != 0;
}

static int64_t number_get(const struct sass_number_form *number, sass_word word)
{
    unsigned width;
    uint64_t value = gather(word, number->pieces, LENGTH_OF(number->pieces), &width);
    uint64_t sign = number->is_signed && width ? UINT64_C(1) << (width - 1) : 0;
    return (int64_t)(((value ^ sign) - sign) << number->shift);
}

static sass_word number_set(const struct sass_number_form *number, sass_word word, int64_t value)
{
    uint64_t rest = (uint64_t)(value >> number->shift);
    for (size_t i = 0; i < LENGTH_OF(number->pieces); i++) {
        word = sass_set(word, number->pieces[i], rest);
        rest >>= number->pieces[i].width;
    }
    return word;
}

/* How many registers the file has. The number after the last is RZ, URZ, PT or UPT. */
static unsigned file_size(const struct sass_arch *arch, enum sass_file file)
{
    switch (file) {
    case SASS_FILE_REGISTER:
        return SASS_RZ;
    case SASS_FILE_UNIFORM:
        return arch->uniform_zero;
    case SASS_FILE_BARRIER:
        return SASS_BARRIERS;
    case SASS_FILE_SCOREBOARD:
        return SASS_SCOREBOARDS;
    default:
        return SASS_PREDICATES;
    }
}

static void add_operand(const struct sass_arch *arch, struct sass_instruction *out, struct sass_operand operand)
{
    unsigned size = file_size(arch, operand.file);
    if (operand.first >= size)
        return;
    operand.count = MIN(operand.count, size - operand.first);
    out->operands[out->operand_count++] = operand;
}

/* Adds an operand for each run of neighbours in the set. */
static void decode_set(const struct sass_arch *arch, const struct sass_operand_form *form, struct sass_instruction *out)
{
    uint64_t set = form->field.width ? sass_get(out->word, form->field) : (1U << SASS_PREDICATES) - 1;
    while (set) {
        struct sass_operand run = { .file = form->file, .written = form->use == SASS_USE_WRITE };
        run.first = __builtin_ctzll(set);
        run.count = __builtin_ctzll(~(set >> run.first));
        add_operand(arch, out, run);
        set &= UINT64_MAX << (run.first + run.count);
    }
}

static void decode_address_term(const struct sass_operand *term, struct sass_access *access)
{
    /* With a descriptor, LDL and STL occupy a pair too, but their addresses are never that wide. */
    bool is_pair = term->count == 2 && access->space != MEMORY_LOCAL;
    if (term->file == SASS_FILE_REGISTER) {
        access->base = term->first;
        access->base_is_pair = is_pair;
    } else {
        access->uniform = term->first;
        access->uniform_is_pair = is_pair;
    }
}

static void decode_condition(const struct sass_operand *operand, struct sass_instruction *out)
{
    struct sass_predicate condition = {
        .index = operand->first,
        .negated = sass_get(out->word, SASS_FIELD(operand->field.first_bit + operand->field.width, 1)),
        .uniform = operand->file == SASS_FILE_UNIFORM_PREDICATE,
    };
    if (out->memory == SASS_MEMORY_DECODED) {
        out->access.enable = condition;
        return;
    }
    out->condition = condition;
    out->conditional |= !predicate_is_always(condition);
}

static void decode_operand(const struct sass_arch *arch, const struct sass_operand_form *form,
                           struct sass_instruction *out)
{
    bool complemented = form->encoding == SASS_ENCODED_COMPLEMENT;
    struct sass_operand operand = {
        .file = form->file,
        .first = sass_get(complemented ? ~out->word : out->word, form->field),
        .count = form->count,
        .written = form->use == SASS_USE_WRITE,
        .field = form->field,
        .complemented = complemented,
    };
    if (form->use == SASS_USE_ADDRESS)
        decode_address_term(&operand, &out->access);
    else if (form->use == SASS_USE_CONDITION)
        decode_condition(&operand, out);
    add_operand(arch, out, operand);
}

static void decode_guard(const struct sass_arch *arch, const struct sass_form *form, struct sass_instruction *out)
{
    out->guard = (struct sass_predicate){
        .index = sass_get(out->word, SASS_GUARD),
        .negated = sass_get(out->word, SASS_GUARD_NEGATED),
        .uniform = form->has_uniform_guard,
    };
    out->conditional |= !predicate_is_always(out->guard);
    enum sass_file file = form->has_uniform_guard ? SASS_FILE_UNIFORM_PREDICATE : SASS_FILE_PREDICATE;
    add_operand(arch, out,
                (struct sass_operand){ .file = file, .first = out->guard.index, .count = 1, .field = SASS_GUARD });
}

/* An offset is signed, except where it is the whole address: RZ is its base, and it has no uniform operand. */
static int32_t access_offset(const struct sass_form *form, sass_word word)
{
    struct sass_number_form offset = form->offset;
    bool stands_alone = true;
    for (size_t i = 0; i < LENGTH_OF(form->operands); i++) {
        const struct sass_operand_form *operand = &form->operands[i];
        if (operand->file == SASS_FILE_UNIFORM ||
            (operand->use == SASS_USE_ADDRESS && sass_get(word, operand->field) != SASS_RZ))
            stands_alone = false;
    }
    offset.is_signed &= !stands_alone;
    return (int32_t)number_get(&offset, word);
}

/* The operands fill in the address's registers. */
static struct sass_access access_begin(const struct sass_arch *arch, const struct sass_form *form, sass_word word)
{
    return (struct sass_access){
        .space = form->space,
        .kind = form->kind,
        .width_bytes = form->width_bytes,
        .base = SASS_RZ,
        .scale = form->scale,
        .uniform = arch->uniform_zero,
        .offset = access_offset(form, word),
        .enable = SASS_ALWAYS,
    };
}

static struct sass_instruction instruction_begin(const struct sass_arch *arch, const struct sass_form *form,
                                                 sass_word word, uint32_t pc)
{
    bool has_target = number_is_present(&form->target);
    return (struct sass_instruction){
        .word = word,
        .pc = pc,
        .mnemonic = form->mnemonic,
        .condition = SASS_ALWAYS,
        .traits = form->traits,
        .flow = form->flow,
        .conditional = form->may_fall_through,
        .has_target = has_target,
        .target = has_target ? (int64_t)pc + SASS_WORD_BYTES + number_get(&form->target, word) : 0,
        .constant_bank = number_is_present(&form->bank) ? (int)number_get(&form->bank, word) : SASS_NO_BANK,
        .constant_offset = (int32_t)number_get(&form->constant_offset, word),
        .memory = form->memory,
        .access = access_begin(arch, form, word),
    };
}

int sass_decode(const struct sass_arch *arch, sass_word word, uint32_t pc, struct sass_instruction *out)
{
    const struct sass_form *form = form_find(arch, word);
    if (!form)
        return -EILSEQ;
    *out = instruction_begin(arch, form, word, pc);
    decode_guard(arch, form, out);
    for (size_t i = 0; i < LENGTH_OF(form->operands) && form->operands[i].use != SASS_USE_NONE; i++) {
        if (form->operands[i].encoding == SASS_ENCODED_SET)
            decode_set(arch, &form->operands[i], out);
        else
            decode_operand(arch, &form->operands[i], out);
    }
    return 0;
}

unsigned sass_list_data(const struct sass_arch *arch, sass_word word, struct sass_operand out[SASS_MAX_OPERANDS])
{
    const struct sass_form *form = form_find(arch, word);
    unsigned count = 0;
    for (size_t i = 0; form && i < LENGTH_OF(form->operands); i++) {
        const struct sass_operand_form *at = &form->operands[i];
        if ((at->use == SASS_USE_READ || at->use == SASS_USE_WRITE) && at->file <= SASS_FILE_UNIFORM)
            out[count++] = (struct sass_operand){ .file = at->file,
                                                  .first = sass_get(word, at->field),
                                                  .count = at->count,
                                                  .written = at->use == SASS_USE_WRITE,
                                                  .field = at->field };
    }
    return count;
}

const char *sass_name_opcode(const struct sass_arch *arch, unsigned opcode, enum sass_flow *flow)
{
    const struct sass_opcode *found = opcode_find(arch, opcode);
    if (found && flow)
        *flow = found->forms[0].flow;
    return found ? found->forms[0].mnemonic : NULL;
}

sass_word sass_retarget(const struct sass_arch *arch, sass_word word, uint32_t pc, int64_t target)
{
    const struct sass_form *form = form_find(arch, word);
    return form ? number_set(&form->target, word, target - pc - SASS_WORD_BYTES) : word;
}

sass_word sass_move_constant(const struct sass_arch *arch, sass_word word, uint32_t offset)
{
    const struct sass_form *form = form_find(arch, word);
    return form ? number_set(&form->constant_offset, word, offset) : word;
}
