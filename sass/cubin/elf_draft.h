/* An ELF file with some sections changed, which can be written as a new image. */
#pragma once

#include "sass/cubin/elf_reader.h"

enum {
    LARGEST_SANE_ALIGNMENT = 1 << 16
};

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

/* The same, for filling anew. */
struct buffer *elf_draft_empty_section(struct elf_draft *draft, uint32_t section);

/* Makes `code` the whole of the function's section, and sizes its symbol to match. Returns 0 or -ENOMEM. */
int elf_draft_set_code(struct elf_draft *draft, uint32_t symbol, struct bytes code);

struct bytes elf_draft_bytes(const struct elf_draft *draft, uint32_t section);

/* Returns 0, -ENOMEM, or -EBADMSG if a changed section overlaps something else. */
int elf_draft_write(const struct elf_draft *draft, struct buffer *out);

/*
 * Writes only the sections that have a number in `numbers`, which must count up from 1, with no gaps between them.
 * Their headers and contents must already use those numbers. Returns 0 or -ENOMEM.
 */
int elf_draft_write_subset(const struct elf_draft *draft, const uint32_t *numbers, struct buffer *out);
