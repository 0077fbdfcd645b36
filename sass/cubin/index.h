/* The inside of an open cubin: what belongs to each section and symbol, gathered once so that lookups are cheap. */
#pragma once

#include "sass/cubin.h"
#include "sass/cubin/elf_reader.h"

/* The sh_info of a code section names its function's symbol, and before sm_90 its register count above that. */
enum {
    CODE_INFO_SYMBOL_MASK = 0xffffff,
    CODE_INFO_REGISTERS_SHIFT = 24,
};

/* In all of these, section or symbol 0 means none. */
struct section_links {
    uint32_t attributes;     /* For code, its .nv.info.NAME. */
    uint32_t parameter_bank; /* For code, its .nv.constant0.NAME. */
    uint32_t own_symbol;     /* The symbol that stands for the section itself. */
    uint32_t first_symbol;   /* Starts the list of all symbols in it. */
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
