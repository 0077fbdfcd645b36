/* Reads a cubin: the ELF file that holds a module's machine code. Every offset in it is checked before use. */
#pragma once

#include <stdbool.h>

#include "common/bytes.h"
#include "common/cleanup.h"
#include "common/failure.h"

struct cubin;

/* Borrows `image`, which must outlive the cubin. */
int cubin_open(struct bytes image, struct cubin **out, struct failure *why);
void cubin_free(struct cubin *cubin);
DEFINE_AUTO(struct cubin *, cubin_free)

/* 90 for sm_90 and sm_90a. */
unsigned cubin_sm(const struct cubin *cubin);

/* A kernel, or a device function with a section of its own. It points into the cubin, and needs no freeing. */
struct cubin_function {
    const char *name;
    uint32_t symbol;
    bool is_kernel;
    struct bytes code; /* The whole section, with the subroutines that live there. */
    unsigned registers;
    uint32_t parameter_count;
    uint32_t parameter_bytes;
    uint32_t stack_bytes; /* As the compiler states it, callees included. Recursion and alloca can take more. */
};

#define CUBIN_UNKNOWN_STACK UINT32_MAX

/* Returns 0, -ENOENT or -EBADMSG. */
int cubin_find_function(const struct cubin *cubin, const char *name, struct cubin_function *out, struct failure *why);

/* Steps through the functions: start `*cursor` at 0. Returns 1 for each, then 0, or a negative errno. */
int cubin_next_function(const struct cubin *cubin, uint32_t *cursor, struct cubin_function *out, struct failure *why);

/* Appends to `pcs` a uint32_t for the start of each subroutine in the function's section. */
int cubin_list_subroutines(const struct cubin *cubin, const struct cubin_function *function, struct buffer *pcs,
                           struct failure *why);

/* Appends to `pcs` a uint32_t for each place in the function's code that the loader fills in. */
int cubin_list_relocated(const struct cubin *cubin, const struct cubin_function *function, struct buffer *pcs,
                         struct failure *why);

struct cubin_jump {
    uint32_t branch_pc;
    uint32_t target_pc;
};

/* Appends to `jumps` a struct cubin_jump for each entry of the function's jump tables. */
int cubin_list_jumps(const struct cubin *cubin, const struct cubin_function *function, struct buffer *jumps,
                     struct failure *why);

/*
 * Returns -ENOTSUP if the kernel would mean something else in a second module made from this cubin: if it can come by
 * the address of a function, which would be that of the copy, or uses a texture reference, which would not be bound.
 * Ask this of the edited cubin, since what a bound variable holds is the original's.
 */
int cubin_check_copyable(const struct cubin *cubin, const struct cubin_function *kernel, struct failure *why);

/* A `__device__`, `__managed__` or `__constant__` variable, or data that the compiler keeps beside them. */
struct cubin_variable {
    const char *name;
    uint32_t symbol;
    uint64_t offset; /* Within its section. */
    uint64_t size;
    bool is_constant; /* In the user's constant bank rather than global memory. */
    bool is_initialised;
    bool is_referenced; /* Code reaches it through a relocation. */
};

/* What a variable with `is_initialised` starts with. */
struct bytes cubin_variable_bytes(const struct cubin *cubin, const struct cubin_variable *variable);

/* Steps through the variables as cubin_next_function does through functions. */
int cubin_next_variable(const struct cubin *cubin, uint32_t *cursor, struct cubin_variable *out, struct failure *why);
