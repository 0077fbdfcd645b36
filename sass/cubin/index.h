/* The inside of an open cubin: what belongs to each section and symbol, gathered once so that lookups are cheap. */
#pragma once

#include <string.h>

#include "sass/cubin.h"
#include "sass/cubin/elf_reader.h"

/* The sh_info of a code section names its function's symbol, and before sm_90 its register count above that. */
enum {
    CODE_INFO_SYMBOL_MASK = 0xffffff,
    CODE_INFO_REGISTERS_SHIFT = 24,
};

enum {
    SHT_CUDA_INFO = SHT_LOPROC,
    STO_CUDA_ENTRY = 0x10, /* In st_other: the function is a kernel. */
};

/* In all of these, section or symbol 0 means none. */
struct section_links {
    uint32_t attributes;     /* For code, its .nv.info.NAME. */
    uint32_t parameter_bank; /* For code, its .nv.constant0.NAME. */
    uint32_t own_symbol;     /* The symbol that stands for the section itself. */
    uint32_t first_symbol;   /* Starts the list of all symbols in it. */
    uint32_t owner;          /* The section that it serves, as relocations, attributes and banks serve code. */
    uint32_t first_owned;    /* Starts the list of all sections that serve it. */
    uint32_t next_owned;
};

struct symbol_facts {
    uint32_t next_in_section;
    uint32_t registers;
    uint32_t stack_bytes;
    bool is_relocated; /* A relocation of a loaded section names it. */
};

struct cubin {
    struct elf_file elf;
    uint32_t module_attributes; /* The section .nv.info. */
    struct section_links *sections;
    struct symbol_facts *symbols;
};

/* Returns 0, -EBADMSG, or -ENOENT for a symbol that is no function with a section of its own. */
int cubin_function_at(const struct cubin *cubin, uint32_t symbol, struct cubin_function *out, struct failure *why);

static inline bool cubin_section_is_code(const struct cubin *cubin, uint32_t section)
{
    return section != SHN_UNDEF && (cubin->elf.sections[section].sh_flags & SHF_EXECINSTR);
}

/* Whether it holds `__device__` and `__managed__` variables. */
static inline bool cubin_section_is_global(const struct cubin *cubin, uint32_t section)
{
    const char *name = elf_section_name(&cubin->elf, section);
    return strcmp(name, ".nv.global") == 0 || strcmp(name, ".nv.global.init") == 0;
}
