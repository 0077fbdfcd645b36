/*
 * Lays out a changed ELF file. A section grows where it is, and all that follows moves up by a multiple of the largest
 * alignment. So the result has the compiler's own order, with the header tables last, which matters because the driver
 * is given no size and must infer where the image ends.
 */
#include "sass/cubin/elf_draft.h"

#include <errno.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/macros.h"
#include "sass/cubin/unaligned.h"

struct growth {
    uint32_t section;
    uint64_t old_end;
    uint64_t bytes;
};

struct layout {
    struct growth *growths;
    uint32_t growth_count;
    uint64_t alignment;
};

int elf_draft_begin(struct elf_draft *draft, const struct elf_file *original)
{
    draft->original = original;
    draft->headers = malloc(original->section_count * sizeof *draft->headers);
    draft->contents = calloc(original->section_count, sizeof *draft->contents);
    if (!draft->headers || !draft->contents)
        return -ENOMEM;
    memcpy(draft->headers, original->sections, original->section_count * sizeof *draft->headers);
    return 0;
}

void elf_draft_release(struct elf_draft *draft)
{
    for (uint32_t i = 0; draft->contents && i < draft->original->section_count; i++)
        buffer_release(&draft->contents[i]);
    free(draft->contents);
    free(draft->headers);
    *draft = (struct elf_draft){ 0 };
}

struct buffer *elf_draft_section(struct elf_draft *draft, uint32_t section)
{
    struct buffer *contents = &draft->contents[section];
    struct bytes original = elf_section_bytes(draft->original, section);
    if (!contents->data && buffer_append(contents, original.data, original.size))
        return NULL;
    return contents;
}

struct buffer *elf_draft_empty_section(struct elf_draft *draft, uint32_t section)
{
    struct buffer *contents = &draft->contents[section];
    contents->size = 0;
    return buffer_reserve(contents, 1) ? contents : NULL;
}

int elf_draft_set_code(struct elf_draft *draft, uint32_t symbol, struct bytes code)
{
    struct buffer *section = elf_draft_empty_section(draft, elf_symbol(draft->original, symbol).section);
    struct buffer *symbols = elf_draft_section(draft, draft->original->symbol_table);
    if (!section || !symbols || buffer_append(section, code.data, code.size))
        return -ENOMEM;
    store_u64(symbols->data + symbol * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_size), code.size);
    return 0;
}

struct bytes elf_draft_bytes(const struct elf_draft *draft, uint32_t section)
{
    const struct buffer *changed = &draft->contents[section];
    return changed->data ? buffer_bytes(changed) : elf_section_bytes(draft->original, section);
}

static void plan_layout(const struct elf_draft *draft, struct layout *layout)
{
    const struct elf_file *file = draft->original;
    for (uint32_t i = 0; i < file->section_count; i++) {
        size_t old_size = elf_section_bytes(file, i).size;
        size_t new_size = elf_draft_bytes(draft, i).size;
        if (new_size > old_size)
            layout->growths[layout->growth_count++] =
                (struct growth){ i, file->sections[i].sh_offset + old_size, new_size - old_size };
        if (file->sections[i].sh_addralign <= LARGEST_SANE_ALIGNMENT)
            layout->alignment = MAX(layout->alignment, file->sections[i].sh_addralign);
    }
}

/* Where something that started at `offset` starts now. An empty `section` is not pushed up by its own growth. */
static uint64_t new_start(const struct layout *layout, uint64_t offset, uint32_t section)
{
    uint64_t shift = 0;
    for (uint32_t i = 0; i < layout->growth_count; i++)
        if (layout->growths[i].old_end <= offset && layout->growths[i].section != section)
            shift += ALIGN_UP(layout->growths[i].bytes, layout->alignment);
    return offset + shift;
}

/* Where something that ended at `offset` ends now: before the padding that follows its last section. */
static uint64_t new_end(const struct layout *layout, uint64_t offset)
{
    for (uint32_t i = 0; i < layout->growth_count; i++)
        if (layout->growths[i].old_end == offset)
            return new_start(layout, offset, layout->growths[i].section) + layout->growths[i].bytes;
    return new_start(layout, offset, SHN_UNDEF);
}

static bool overlaps(const struct elf_file *file, uint32_t section, uint64_t offset, uint64_t size)
{
    uint64_t start = file->sections[section].sh_offset;
    return size && offset < start + elf_section_bytes(file, section).size && start < offset + size;
}

static bool shares_bytes(const struct elf_draft *draft, uint32_t section)
{
    const struct elf_file *file = draft->original;
    for (uint32_t i = 0; i < file->section_count; i++)
        if (i != section && overlaps(file, section, file->sections[i].sh_offset, elf_section_bytes(file, i).size))
            return true;
    return overlaps(file, section, 0, sizeof(Elf64_Ehdr)) ||
           overlaps(file, section, file->header.e_shoff, file->section_count * sizeof(Elf64_Shdr)) ||
           overlaps(file, section, file->header.e_phoff, file->header.e_phnum * sizeof(Elf64_Phdr));
}

static void write_sections(const struct elf_draft *draft, const struct layout *layout, uint8_t *image, uint8_t *table)
{
    for (uint32_t i = 0; i < draft->original->section_count; i++) {
        Elf64_Shdr header = draft->headers[i];
        struct bytes contents = elf_draft_bytes(draft, i);
        header.sh_offset = new_start(layout, header.sh_offset, i);
        if (draft->contents[i].data)
            header.sh_size = contents.size;
        if (contents.size)
            memcpy(image + header.sh_offset, contents.data, contents.size);
        memcpy(table + i * sizeof header, &header, sizeof header);
    }
}

static void write_segments(const struct elf_file *original, const struct layout *layout, uint8_t *table)
{
    for (uint32_t i = 0; i < original->header.e_phnum; i++) {
        Elf64_Phdr segment = elf_segment(original, i);
        uint64_t start = new_start(layout, segment.p_offset, SHN_UNDEF);
        uint64_t size = segment.p_filesz ? new_end(layout, segment.p_offset + segment.p_filesz) - start : 0;
        segment.p_offset = start;
        segment.p_memsz += size - segment.p_filesz;
        segment.p_filesz = size;
        memcpy(table + i * sizeof segment, &segment, sizeof segment);
    }
}

int elf_draft_write(const struct elf_draft *draft, struct buffer *out)
{
    const struct elf_file *original = draft->original;
    AUTO(free) struct growth *growths = malloc(original->section_count * sizeof *growths);
    if (!growths)
        return -ENOMEM;
    for (uint32_t i = 0; i < original->section_count; i++)
        if (draft->contents[i].data && shares_bytes(draft, i))
            return -EBADMSG;
    struct layout layout = { .growths = growths, .alignment = sizeof(uint64_t) };
    plan_layout(draft, &layout);

    size_t size = new_start(&layout, original->image.size, SHN_UNDEF);
    uint8_t *image = buffer_append_zeros(out, size);
    if (!image)
        return -ENOMEM;

    Elf64_Ehdr header = original->header;
    header.e_shoff = new_start(&layout, header.e_shoff, SHN_UNDEF);
    header.e_phoff = new_start(&layout, header.e_phoff, SHN_UNDEF);
    write_sections(draft, &layout, image, image + header.e_shoff);
    write_segments(original, &layout, image + header.e_phoff);
    memcpy(image, &header, sizeof header);
    return 0;
}
