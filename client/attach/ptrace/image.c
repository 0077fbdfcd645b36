/* Looks symbols up through the hash tables, as the dynamic loader does, so the size of a library does not matter. */
#include "client/attach/ptrace/image.h"

#include <string.h>
#include <sys/user.h>

#include "common/macros.h"

enum {
    MAX_SEGMENTS = 64,
    MAX_CHAIN = 4096,
    MAX_NAME = 64,
    VERSION_HIDDEN = 0x8000
};

struct image {
    const struct process *process;
    uint64_t bias;
    size_t segment_count;
    Elf64_Phdr segments[MAX_SEGMENTS];
    uint64_t symbols, names, versions, gnu_hash, sysv_hash;
};

static const Elf64_Phdr *find_segment(const struct image *image, uint32_t type, uint32_t flags)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type && (image->segments[i].p_flags & flags) == flags)
            return &image->segments[i];
    return NULL;
}

static bool read_segments(const struct process *process, uint64_t start, struct image *image)
{
    Elf64_Ehdr header;
    if (!process_read(process, start, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_phnum > MAX_SEGMENTS)
        return false;
    *image = (struct image){ .process = process, .segment_count = header.e_phnum };
    if (!process_read(process, start + header.e_phoff, image->segments, header.e_phnum * sizeof(Elf64_Phdr)))
        return false;
    const Elf64_Phdr *first = find_segment(image, PT_LOAD, 0);
    if (first)
        image->bias = start - (first->p_vaddr & PAGE_MASK);
    return first;
}

static void read_tables(struct image *image)
{
    const Elf64_Phdr *dynamic = find_segment(image, PT_DYNAMIC, 0);
    Elf64_Dyn entries[256] = { 0 };
    if (!dynamic ||
        !process_read(image->process, image->bias + dynamic->p_vaddr, entries, MIN(dynamic->p_memsz, sizeof entries)))
        return;
    for (size_t i = 0; i < LENGTH_OF(entries) && entries[i].d_tag != DT_NULL; i++) {
        /* The loader has added the bias to some entries. */
        uint64_t address = entries[i].d_un.d_ptr + (entries[i].d_un.d_ptr < image->bias ? image->bias : 0);
        if (entries[i].d_tag == DT_SYMTAB)
            image->symbols = address;
        else if (entries[i].d_tag == DT_STRTAB)
            image->names = address;
        else if (entries[i].d_tag == DT_VERSYM)
            image->versions = address;
        else if (entries[i].d_tag == DT_GNU_HASH)
            image->gnu_hash = address;
        else if (entries[i].d_tag == DT_HASH)
            image->sysv_hash = address;
    }
}

/* What cannot be read is 0, which ends a search. */
static uint32_t read_word(const struct image *image, uint64_t table, uint64_t index)
{
    uint32_t word;
    return process_read(image->process, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static bool match_symbol(const struct image *image, uint32_t index, const char *name, struct extent *found)
{
    const struct process *process = image->process;
    Elf64_Sym symbol;
    Elf64_Versym version = 0;
    char text[MAX_NAME];
    size_t size = MIN(strlen(name) + 1, sizeof text);
    if (!process_read(process, image->symbols + index * sizeof symbol, &symbol, sizeof symbol) ||
        symbol.st_shndx == SHN_UNDEF || !process_read(process, image->names + symbol.st_name, text, size) ||
        memcmp(text, name, size) != 0)
        return false;
    if (image->versions && process_read(process, image->versions + index * sizeof version, &version, sizeof version) &&
        version & VERSION_HIDDEN)
        return false;
    *found = (struct extent){ image->bias + symbol.st_value, symbol.st_size };
    return true;
}

/* The table holds four counts, a Bloom filter of 64-bit words, the buckets, and chains whose last word is odd. */
static void search_gnu_table(const struct image *image, const char *name, struct extent *found)
{
    uint64_t table = image->gnu_hash;
    uint32_t bucket_count = read_word(image, table, 0), first_symbol = read_word(image, table, 1);
    uint64_t buckets = 4 + 2 * (uint64_t)read_word(image, table, 2), chains = buckets + bucket_count;
    uint32_t index = bucket_count ? read_word(image, table, buckets + (uint32_t)elf_gnu_hash(name) % bucket_count) : 0;
    for (int step = 0; index && step < MAX_CHAIN; step++, index++)
        if (match_symbol(image, index, name, found) || read_word(image, table, chains + index - first_symbol) & 1)
            return;
}

/* The table holds two counts, the buckets, and each symbol's successor. */
static void search_sysv_table(const struct image *image, const char *name, struct extent *found)
{
    uint64_t table = image->sysv_hash, bucket_count = read_word(image, table, 0);
    uint32_t index = bucket_count ? read_word(image, table, 2 + elf_hash(name) % bucket_count) : 0;
    for (int step = 0; index && step < MAX_CHAIN && !match_symbol(image, index, name, found); step++)
        index = read_word(image, table, 2 + bucket_count + index);
}

struct extent image_find_function(const struct process *process, uint64_t start, const char *name)
{
    struct extent found = { 0 };
    struct image image;
    if (!read_segments(process, start, &image))
        return found;
    read_tables(&image);
    if (image.gnu_hash)
        search_gnu_table(&image, name, &found);
    else if (image.sysv_hash)
        search_sysv_table(&image, name, &found);
    return found;
}

uint64_t image_find_spare_code(const struct process *process, uint64_t start, size_t size)
{
    struct image image;
    const Elf64_Phdr *code = read_segments(process, start, &image) ? find_segment(&image, PT_LOAD, PF_X) : NULL;
    if (!code || code->p_flags & PF_W)
        return 0;
    uint64_t end = image.bias + code->p_vaddr + code->p_memsz, page_end = ALIGN_UP(end, PAGE_SIZE);
    return page_end - end >= size ? page_end - size : 0;
}
