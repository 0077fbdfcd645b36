/* Checks the headers, sections and symbols of an ELF image once, and then looks them up. */
#include "sass/cubin/elf_reader.h"

#include <errno.h>
#include <stdlib.h>

#include "sass/cubin/unaligned.h"

/* What an unlinked cubin has in place of SHT_NOBITS. */
enum {
    SHT_CUDA_GLOBAL = SHT_LOPROC + 0x07,
    SHT_CUDA_LOCAL = SHT_LOPROC + 0x09,
    SHT_CUDA_SHARED = SHT_LOPROC + 0x0a,
    SHT_CUDA_RESERVED_SHARED = SHT_LOPROC + 0x15,
};

/*
 * From sm_100 on, these sections hold a second form of the module, from which the driver can make its code anew, and so
 * undo any change. They are read as absent, and no cubin that we write has them.
 */
enum {
    SHF_CUDA_MERCURY = 0x10000000,
};

static bool takes_room(const Elf64_Shdr *section)
{
    switch (section->sh_type) {
    case SHT_NULL:
    case SHT_NOBITS:
    case SHT_CUDA_GLOBAL:
    case SHT_CUDA_LOCAL:
    case SHT_CUDA_SHARED:
    case SHT_CUDA_RESERVED_SHARED:
        return false;
    default:
        return true;
    }
}

static bool holds(struct bytes image, uint64_t offset, uint64_t count, size_t item_bytes)
{
    return offset <= image.size && count <= (image.size - offset) / item_bytes;
}

static int read_header(struct elf_file *file, struct failure *why)
{
    Elf64_Ehdr *header = &file->header;
    if (file->image.size < sizeof *header || memcmp(file->image.data, ELFMAG, SELFMAG) != 0)
        return FAIL(why, -EBADMSG, "not an ELF file");
    memcpy(header, file->image.data, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != EM_CUDA)
        return FAIL(why, -EBADMSG, "an ELF file, but not a 64-bit cubin");
    if (header->e_shentsize != sizeof(Elf64_Shdr) || !holds(file->image, header->e_shoff, 1, sizeof(Elf64_Shdr)))
        return FAIL(why, -EBADMSG, "the cubin's section headers are damaged or cut off");
    if ((header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr)) ||
        !holds(file->image, header->e_phoff, header->e_phnum, sizeof(Elf64_Phdr)))
        return FAIL(why, -EBADMSG, "the cubin's program headers are damaged or cut off");
    return 0;
}

static int read_sections(struct elf_file *file, struct failure *why)
{
    const uint8_t *table = file->image.data + file->header.e_shoff;
    /* A count too large for the header is kept in the first section. */
    uint64_t count = file->header.e_shnum ? file->header.e_shnum : load_u64(table + offsetof(Elf64_Shdr, sh_size));
    if (count == 0 || count > UINT32_MAX || !holds(file->image, file->header.e_shoff, count, sizeof(Elf64_Shdr)))
        return FAIL(why, -EBADMSG, "the cubin's section headers are damaged or cut off");
    file->sections = malloc(count * sizeof *file->sections);
    if (!file->sections)
        return FAIL(why, -ENOMEM, "out of memory");
    memcpy(file->sections, table, count * sizeof *file->sections);
    file->section_count = count;

    for (uint32_t i = 0; i < count; i++) {
        Elf64_Shdr *section = &file->sections[i];
        if (section->sh_flags & SHF_CUDA_MERCURY)
            *section = (Elf64_Shdr){ .sh_type = SHT_NULL };
        if (takes_room(section) && !holds(file->image, section->sh_offset, section->sh_size, 1))
            return FAIL(why, -EBADMSG, "section %u runs past the end of the cubin", i);
    }
    return 0;
}

/* Cut after the last NUL, so that every offset within it starts a whole string. */
static struct bytes string_table(const struct elf_file *file, uint32_t section)
{
    if (section >= file->section_count)
        return (struct bytes){ 0 };
    struct bytes strings = elf_section_bytes(file, section);
    while (strings.size && strings.data[strings.size - 1])
        strings.size--;
    return strings;
}

static int read_section_names(struct elf_file *file, struct failure *why)
{
    uint32_t names = file->header.e_shstrndx == SHN_XINDEX ? file->sections[0].sh_link : file->header.e_shstrndx;
    file->section_name_table = names;
    file->section_names = string_table(file, names);
    for (uint32_t i = 0; i < file->section_count; i++)
        if (file->sections[i].sh_name >= file->section_names.size)
            return FAIL(why, -EBADMSG, "the name of section %u lies outside its table", i);
    return 0;
}

static uint32_t find_section_of_type(const struct elf_file *file, uint32_t type)
{
    for (uint32_t i = 1; i < file->section_count; i++)
        if (file->sections[i].sh_type == type)
            return i;
    return SHN_UNDEF;
}

Elf64_Sym elf_raw_symbol(const struct elf_file *file, uint32_t symbol)
{
    Elf64_Sym raw;
    memcpy(&raw, file->image.data + file->sections[file->symbol_table].sh_offset + symbol * sizeof raw, sizeof raw);
    return raw;
}

/* UINT32_MAX if the table of large section numbers lacks the symbol. */
static uint32_t section_of(const struct elf_file *file, uint32_t symbol, const Elf64_Sym *raw)
{
    if (raw->st_shndx != SHN_XINDEX)
        return raw->st_shndx < SHN_LORESERVE ? raw->st_shndx : SHN_UNDEF;
    if (!holds(file->symbol_sections, symbol * sizeof(uint32_t), 1, sizeof(uint32_t)))
        return UINT32_MAX;
    return load_u32(file->symbol_sections.data + symbol * sizeof(uint32_t));
}

static int read_symbols(struct elf_file *file, struct failure *why)
{
    file->symbol_table = find_section_of_type(file, SHT_SYMTAB);
    const Elf64_Shdr *table = &file->sections[file->symbol_table];
    if (!file->symbol_table || table->sh_size < sizeof(Elf64_Sym) || table->sh_size > UINT32_MAX)
        return FAIL(why, -EBADMSG, "the cubin has no symbol table");
    file->symbol_count = table->sh_size / sizeof(Elf64_Sym);
    file->symbol_names = string_table(file, table->sh_link);
    file->large_section_table = find_section_of_type(file, SHT_SYMTAB_SHNDX);
    file->symbol_sections = elf_section_bytes(file, file->large_section_table);

    for (uint32_t i = 0; i < file->symbol_count; i++) {
        Elf64_Sym raw = elf_raw_symbol(file, i);
        if (raw.st_name >= file->symbol_names.size || section_of(file, i, &raw) >= file->section_count)
            return FAIL(why, -EBADMSG, "symbol %u of the cubin is damaged", i);
    }
    return 0;
}

int elf_open(struct elf_file *file, struct bytes image, struct failure *why)
{
    file->image = image;
    int err = read_header(file, why);
    if (!err)
        err = read_sections(file, why);
    if (!err)
        err = read_section_names(file, why);
    if (!err)
        err = read_symbols(file, why);
    return err;
}

void elf_release(struct elf_file *file)
{
    free(file->sections);
    *file = (struct elf_file){ 0 };
}

struct bytes elf_section_bytes(const struct elf_file *file, uint32_t section)
{
    const Elf64_Shdr *header = &file->sections[section];
    if (section == SHN_UNDEF || !takes_room(header))
        return (struct bytes){ file->image.data, 0 };
    return (struct bytes){ file->image.data + header->sh_offset, header->sh_size };
}

const char *elf_section_name(const struct elf_file *file, uint32_t section)
{
    return (const char *)file->section_names.data + file->sections[section].sh_name;
}

struct elf_symbol elf_symbol(const struct elf_file *file, uint32_t symbol)
{
    Elf64_Sym raw = elf_raw_symbol(file, symbol);
    return (struct elf_symbol){
        .name = (const char *)file->symbol_names.data + raw.st_name,
        .section = section_of(file, symbol, &raw),
        .value = raw.st_value,
        .size = raw.st_size,
        .type = ELF64_ST_TYPE(raw.st_info),
        .other = raw.st_other,
    };
}

Elf64_Phdr elf_segment(const struct elf_file *file, uint32_t segment)
{
    Elf64_Phdr header;
    memcpy(&header, file->image.data + file->header.e_phoff + segment * sizeof header, sizeof header);
    return header;
}
