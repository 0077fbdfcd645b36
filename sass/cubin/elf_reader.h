/* The sections and symbols of a cubin's ELF file. Opening checks all their bounds, so no lookup can fail. */
#pragma once

#include <elf.h>
#include <stdbool.h>

#include "common/bytes.h"
#include "common/failure.h"

/* From this ABI version on, e_flags holds the architecture and the number of the section .note.nv.cuinfo here. */
enum {
    ABI_WITH_NOTES = 8,
    FLAGS_SM_SHIFT = 8,
    FLAGS_NOTE_SHIFT = 24,
};

struct elf_file {
    struct bytes image;
    Elf64_Ehdr header;
    Elf64_Shdr *sections; /* A copy, since the image may be unaligned. */
    uint32_t section_count;
    uint32_t section_name_table;
    uint32_t symbol_table; /* Its section. */
    uint32_t symbol_count;
    struct bytes section_names;
    struct bytes symbol_names;
    uint32_t large_section_table; /* SHT_SYMTAB_SHNDX, in files with more sections than 16 bits can number. */
    struct bytes symbol_sections; /* Its contents. */
};

struct elf_symbol {
    const char *name;
    uint32_t section; /* SHN_UNDEF if it lies in none. */
    uint64_t value;
    uint64_t size;
    uint8_t type;
    uint8_t other;
};

/* `file` starts zeroed, and must be released even if this fails. */
int elf_open(struct elf_file *file, struct bytes image, struct failure *why);
void elf_release(struct elf_file *file);

/* Empty for a section that takes no room in the file. */
struct bytes elf_section_bytes(const struct elf_file *file, uint32_t section);
const char *elf_section_name(const struct elf_file *file, uint32_t section);

struct elf_symbol elf_symbol(const struct elf_file *file, uint32_t symbol);
Elf64_Sym elf_raw_symbol(const struct elf_file *file, uint32_t symbol);
Elf64_Phdr elf_segment(const struct elf_file *file, uint32_t segment);
