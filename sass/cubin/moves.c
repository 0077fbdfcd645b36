/* Makes the relocations and attributes of a kernel follow the instructions that were moved. */
#include "sass/cubin/attributes.h"
#include "sass/cubin/edit_state.h"
#include "sass/cubin/relocations.h"
#include "sass/cubin/unaligned.h"
#include "sass/word.h"

static uint64_t follow(const struct cubin_edit *edit, uint64_t offset)
{
    uint64_t index = offset / SASS_WORD_BYTES;
    if (index >= edit->instruction_count || edit->moved_to[index] == NOT_MOVED)
        return offset;
    return edit->moved_to[index] + offset % SASS_WORD_BYTES;
}

static void move_entries(const struct cubin_edit *edit, enum attribute_id id, uint8_t *entries, size_t size)
{
    for (;;) {
        size_t pc_offset;
        size_t entry_size = attribute_measure_entry(id, (struct bytes){ entries, size }, &pc_offset);
        if (!entry_size)
            return;
        store_u32(entries + pc_offset, follow(edit, load_u32(entries + pc_offset)));
        entries += entry_size;
        size -= entry_size;
    }
}

static int move_attributes(struct cubin_edit *edit)
{
    struct buffer *attributes = elf_draft_section(&edit->draft, edit->cubin->sections[edit->code_section].attributes);
    if (!attributes)
        return edit_out_of_memory(edit);
    struct attribute attribute;
    for (size_t cursor = 0; attribute_next(buffer_bytes(attributes), &cursor, &attribute);)
        move_entries(edit, attribute.id, attributes->data + attribute.value_offset, attribute.value_size);
    return 0;
}

/* An addend that names a place in the code, as a return address does, stays: that place still leads on rightly. */
static int move_relocations(struct cubin_edit *edit, uint32_t section)
{
    struct buffer *entries = elf_draft_section(&edit->draft, section);
    if (!entries)
        return edit_out_of_memory(edit);
    size_t entry_size = relocation_size(&edit->cubin->elf.sections[section]);
    for (size_t at = 0; at + entry_size <= entries->size; at += entry_size) {
        uint8_t *place = entries->data + at + offsetof(Elf64_Rela, r_offset);
        store_u64(place, follow(edit, load_u64(place)));
    }
    return 0;
}

int edit_apply_moves(struct cubin_edit *edit)
{
    const struct elf_file *elf = &edit->cubin->elf;
    int err = move_attributes(edit);
    for (uint32_t i = 1; !err && i < elf->section_count; i++)
        if (relocates_loaded_section(elf, i) && elf->sections[i].sh_info == edit->code_section)
            err = move_relocations(edit, i);
    return err;
}
