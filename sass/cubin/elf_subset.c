/* Lays out an ELF file that has lost sections: those left in their old order, then the header tables. */
#include <errno.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/macros.h"
#include "sass/cubin/elf_draft.h"

struct subset {
    const struct elf_draft *draft;
    const uint32_t *numbers;
    Elf64_Shdr *headers; /* By new number. */
    uint32_t count;
    uint64_t end;
};

static uint64_t alignment_of(const Elf64_Shdr *header)
{
    return MIN(MAX(header->sh_addralign, 1), (uint64_t)LARGEST_SANE_ALIGNMENT);
}

static void place_sections(struct subset *subset)
{
    for (uint32_t i = 1; i < subset->draft->original->section_count; i++) {
        if (!subset->numbers[i])
            continue;
        Elf64_Shdr *header = &subset->headers[subset->count++];
        *header = subset->draft->headers[i];
        header->sh_offset = ALIGN_UP(subset->end, alignment_of(header));
        size_t size = elf_draft_bytes(subset->draft, i).size;
        if (header->sh_type != SHT_NOBITS)
            header->sh_size = size;
        subset->end = header->sh_offset + size;
    }
}

/* Sections that take no room in the file lie at the end of the writable segment. */
static bool is_in_segment(const Elf64_Shdr *section, const Elf64_Phdr *segment)
{
    if (!(section->sh_flags & SHF_ALLOC))
        return false;
    if (section->sh_type == SHT_NOBITS)
        return segment->p_flags & PF_W;
    return section->sh_offset - segment->p_offset < segment->p_filesz;
}

/* Makes the segment span what is left of its sections. Returns false if nothing is. */
static bool shrink_segment(const struct subset *subset, Elf64_Phdr *segment)
{
    const struct elf_file *original = subset->draft->original;
    uint64_t start = UINT64_MAX, end = 0, zeroed_bytes = 0;
    for (uint32_t i = 1; i < original->section_count; i++) {
        if (!subset->numbers[i] || !is_in_segment(&original->sections[i], segment))
            continue;
        const Elf64_Shdr *header = &subset->headers[subset->numbers[i]];
        start = MIN(start, header->sh_offset);
        end = header->sh_offset + (header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
        if (header->sh_type == SHT_NOBITS)
            zeroed_bytes = ALIGN_UP(zeroed_bytes, alignment_of(header)) + header->sh_size;
    }
    segment->p_offset = start;
    segment->p_filesz = end - start;
    segment->p_memsz = segment->p_filesz + zeroed_bytes;
    return start != UINT64_MAX;
}

/* Returns how many segments are left. */
static uint16_t place_segments(const struct subset *subset, uint64_t table_offset, Elf64_Phdr *segments)
{
    const struct elf_file *original = subset->draft->original;
    uint16_t count = 0;
    for (uint32_t i = 0; i < original->header.e_phnum; i++) {
        Elf64_Phdr *segment = &segments[count];
        *segment = elf_segment(original, i);
        if (segment->p_offset == original->header.e_phoff)
            segment->p_offset = table_offset;
        else if (!shrink_segment(subset, segment))
            continue;
        count++;
    }
    for (uint32_t i = 0; i < count; i++)
        if (segments[i].p_offset == table_offset)
            segments[i].p_filesz = segments[i].p_memsz = count * sizeof *segments;
    return count;
}

static Elf64_Word renumber_flags(const struct elf_file *original, const uint32_t *numbers)
{
    Elf64_Word flags = original->header.e_flags, note = flags >> FLAGS_NOTE_SHIFT;
    if (original->header.e_ident[EI_ABIVERSION] < ABI_WITH_NOTES || note >= original->section_count)
        return flags;
    return flags - ((note - numbers[note]) << FLAGS_NOTE_SHIFT);
}

int elf_draft_write_subset(const struct elf_draft *draft, const uint32_t *numbers, struct buffer *out)
{
    const struct elf_file *original = draft->original;
    AUTO(free) Elf64_Shdr *headers = calloc(original->section_count, sizeof *headers);
    AUTO(free) Elf64_Phdr *segments = calloc(original->header.e_phnum + 1UL, sizeof *segments);
    if (!headers || !segments)
        return -ENOMEM;
    struct subset subset = { draft, numbers, headers, .count = 1, .end = sizeof(Elf64_Ehdr) };
    place_sections(&subset);

    Elf64_Ehdr header = original->header;
    header.e_shoff = ALIGN_UP(subset.end, sizeof(uint64_t));
    header.e_flags = renumber_flags(original, numbers);
    header.e_shnum = subset.count;
    header.e_shstrndx = numbers[original->section_name_table];
    uint64_t sections_end = header.e_shoff + subset.count * sizeof *headers;
    header.e_phnum = place_segments(&subset, sections_end, segments);
    header.e_phoff = header.e_phnum ? sections_end : 0;

    size_t size = sections_end + header.e_phnum * sizeof *segments;
    uint8_t *image = buffer_append_zeros(out, size);
    if (!image)
        return -ENOMEM;
    memcpy(image, &header, sizeof header);
    for (uint32_t i = 1; i < original->section_count; i++) {
        struct bytes contents = elf_draft_bytes(draft, i);
        if (numbers[i] && contents.size)
            memcpy(image + headers[numbers[i]].sh_offset, contents.data, contents.size);
    }
    memcpy(image + header.e_shoff, headers, subset.count * sizeof *headers);
    memcpy(image + sections_end, segments, header.e_phnum * sizeof *segments);
    return 0;
}
