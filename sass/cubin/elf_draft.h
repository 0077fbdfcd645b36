/* An ELF file with some sections changed, which can be written as a new image. */
#pragma once

#include "sass/cubin/elf_reader.h"

struct elf_draft {
    const struct elf_file *original;
    Elf64_Shdr *headers;     /* May be changed, but for their offsets and sizes. */
    struct buffer *contents; /* For each section. Without data as long as it is unchanged. */
};

/* `draft` starts zeroed, and must be released even if this fails. Returns 0 or -ENOMEM. */
int elf_draft_begin(struct elf_draft *draft, const struct elf_file *original);
void elf_draft_release(struct elf_draft *draft);

/* The section's bytes, to change, grow or shrink. NULL if memory ran out. */
struct buffer *elf_draft_section(struct elf_draft *draft, uint32_t section);

/* Returns 0 or -ENOMEM. */
int elf_draft_write(const struct elf_draft *draft, struct buffer *out);
