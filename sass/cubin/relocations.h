/* Reads the entries of relocation sections, with or without addends. */
#pragma once

#include <string.h>

#include "sass/cubin/elf_reader.h"

enum {
    R_CUDA_64 = 2,
    R_CUDA_G64 = 4,          /* A generic address, which for global memory is the same. */
    R_CUDA_ABS32_LO_32 = 56, /* Half of an address, as the immediate at bit 32 of an instruction. */
    R_CUDA_ABS32_HI_32 = 57,
    R_CUDA_ABS47_34 = 58,    /* The target of an absolute call, before sm_90. */
    R_CUDA_ABS55_16_34 = 75, /* The same, from then on. */
};

static inline bool relocation_is_call(const Elf64_Rela *relocation)
{
    return ELF64_R_TYPE(relocation->r_info) == R_CUDA_ABS47_34 ||
           ELF64_R_TYPE(relocation->r_info) == R_CUDA_ABS55_16_34;
}

/* Whether `section` holds relocations for something that is loaded onto the GPU, as debug information is not. */
static inline bool relocates_loaded_section(const struct elf_file *file, uint32_t section)
{
    const Elf64_Shdr *header = &file->sections[section];
    return (header->sh_type == SHT_RELA || header->sh_type == SHT_REL) && header->sh_info < file->section_count &&
           (file->sections[header->sh_info].sh_flags & SHF_ALLOC);
}

static inline size_t relocation_size(const Elf64_Shdr *table)
{
    return table->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
}

/* The addend of an entry that has none reads as 0. */
static inline Elf64_Rela relocation_read(const Elf64_Shdr *table, const uint8_t *entry)
{
    Elf64_Rela relocation = { 0 };
    memcpy(&relocation, entry, relocation_size(table));
    return relocation;
}

static inline size_t relocation_count(const struct elf_file *file, uint32_t table)
{
    return file->sections[table].sh_size / relocation_size(&file->sections[table]);
}

/* 0 for any other section than one that relocates_loaded_section. */
static inline size_t loaded_relocation_count(const struct elf_file *file, uint32_t section)
{
    return relocates_loaded_section(file, section) ? relocation_count(file, section) : 0;
}

static inline Elf64_Rela relocation_at(const struct elf_file *file, uint32_t table, size_t index)
{
    const Elf64_Shdr *header = &file->sections[table];
    return relocation_read(header, elf_section_bytes(file, table).data + index * relocation_size(header));
}
