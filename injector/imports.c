/* Finds import slots through each loaded object's relocations. */
#include "injector/imports.h"

#include <argz.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "injector/forks.h"

enum slot_relocation {
#ifdef __aarch64__
    FUNCTION_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT,
#else
    FUNCTION_SLOT = R_X86_64_JUMP_SLOT,
    ADDRESS_SLOT = R_X86_64_GLOB_DAT,
#endif
};

struct patching {
    const struct redirection *redirections;
    size_t count;
    int memory_fd;
    void *handle; /* Of the object in hand. */
};

struct names {
    char *text;
    size_t size;
};

static int list_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct names *names = argument;
    return argz_append(&names->text, &names->size, object->dlpi_name, strlen(object->dlpi_name) + 1);
}

static ElfW(Addr) dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = object->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader makes these addresses absolute only where the dynamic section is writable. */
static const void *dynamic_table(const struct link_map *object, ElfW(Sxword) tag)
{
    ElfW(Addr) address = dynamic_value(object, tag);
    return (const void *)(address < object->l_addr ? address + object->l_addr : address);
}

static void patch_slot(const struct patching *patching, const struct redirection *redirection, ElfW(Addr) slot)
{
    void *function =
        redirection->replacement ?: dlsym(RTLD_DEFAULT, redirection->name) ?: dlsym(patching->handle, redirection->name);
    /* Through the kernel, which writes to a read-only page without changing its protection. */
    if (function)
        (void)!pwrite(patching->memory_fd, &function, sizeof function, slot);
}

static void patch_table(const struct patching *patching, const struct link_map *object, ElfW(Sxword) table_tag,
                        ElfW(Sxword) size_tag)
{
    const ElfW(Rela) *table = dynamic_table(object, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *strings = dynamic_table(object, DT_STRTAB);
    size_t end = dynamic_value(object, size_tag) / sizeof *table;
    /* Those that name no symbol come first, and a large library has millions. */
    for (size_t i = table_tag == DT_RELA ? dynamic_value(object, DT_RELACOUNT) : 0; i < end; i++) {
        unsigned type = ELF64_R_TYPE(table[i].r_info);
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
        if ((type != FUNCTION_SLOT && type != ADDRESS_SLOT) || symbol->st_shndx != SHN_UNDEF)
            continue;
        for (const struct redirection *at = patching->redirections; at < patching->redirections + patching->count; at++)
            if (strcmp(strings + symbol->st_name, at->name) == 0)
                patch_slot(patching, at, object->l_addr + table[i].r_offset);
    }
}

/* Opening an object waits until another thread has finished relocating it, and keeps it loaded meanwhile. */
static void patch_object(struct patching *patching, const char *name)
{
    void *handle = patching->handle = dlopen(*name ? name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return;
    struct link_map *object;
    if (dlinfo(handle, RTLD_DI_LINKMAP, &object) == 0 && object->l_ld && object->l_ld != _DYNAMIC) {
        patch_table(patching, object, DT_JMPREL, DT_PLTRELSZ);
        patch_table(patching, object, DT_RELA, DT_RELASZ);
    }
    dlclose(handle);
}

void imports_redirect(const struct redirection *redirections, size_t count)
{
    /* A child that kept it could write to its parent's memory. */
    int memory_fd = forks_open_file("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    if (memory_fd < 0)
        return;
    struct names names = { 0 };
    dl_iterate_phdr(list_object, &names);
    for (const char *name = NULL; (name = argz_next(names.text, names.size, name));)
        patch_object(&(struct patching){ redirections, count, memory_fd, NULL }, name);
    free(names.text);
    forks_close_file(memory_fd);
}
