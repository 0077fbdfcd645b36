/* The records of the .nv.info sections, which tell the driver about a module's functions. */
#pragma once

#include <stdbool.h>

#include "common/bytes.h"

/* NVIDIA's tools print these with the prefix EIATTR_. */
enum attribute_id {
    ATTRIBUTE_PARAM_CBANK = 0x0a,
    ATTRIBUTE_EXTERNS = 0x0f,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_MIN_STACK_SIZE = 0x12,
    ATTRIBUTE_KPARAM_INFO = 0x17,
    ATTRIBUTE_CBANK_PARAM_SIZE = 0x19,
    ATTRIBUTE_MAXREG_COUNT = 0x1b,
    ATTRIBUTE_EXIT_INSTR_OFFSETS = 0x1c,
    ATTRIBUTE_S2RCTAID_INSTR_OFFSETS = 0x1d,
    ATTRIBUTE_MAX_STACK_SIZE = 0x23,
    ATTRIBUTE_LD_CACHEMOD_INSTR_OFFSETS = 0x25,
    ATTRIBUTE_ATOM_SYS_INSTR_OFFSETS = 0x27,
    ATTRIBUTE_COOP_GROUP_INSTR_OFFSETS = 0x28,
    ATTRIBUTE_COOP_GROUP_MASK_REGIDS = 0x29,
    ATTRIBUTE_ATOMF16_EMUL_INSTR_OFFSETS = 0x2d,
    ATTRIBUTE_ATOM16_EMUL_INSTR_REG_MAP = 0x2e,
    ATTRIBUTE_REGCOUNT = 0x2f,
    ATTRIBUTE_INT_WARP_WIDE_INSTR_OFFSETS = 0x31,
    ATTRIBUTE_INDIRECT_BRANCH_TARGETS = 0x34,
    ATTRIBUTE_MBARRIER_INSTR_OFFSETS = 0x39,
    ATTRIBUTE_UNUSED_LOAD_BYTE_OFFSET = 0x44,
    ATTRIBUTE_KPARAM_INFO_V2 = 0x45,
    ATTRIBUTE_SYSCALL_OFFSETS = 0x46,
    ATTRIBUTE_SW_WAR_MEMBAR_SYS_INSTR_OFFSETS = 0x47,
    ATTRIBUTE_ANNOTATIONS = 0x55,
    ATTRIBUTE_STACK_CANARY_TRAP_OFFSETS = 0x57,
    ATTRIBUTE_LOCAL_CTA_ASYNC_STORE_OFFSETS = 0x59,
};

enum attribute_format {
    ATTRIBUTE_FORMAT_NONE = 1,
    ATTRIBUTE_FORMAT_BYTE,
    ATTRIBUTE_FORMAT_HALF,
    ATTRIBUTE_FORMAT_SIZED,
};

/* Each record starts with this. Only the sized format has more, and `value` is then its size. */
struct attribute_header {
    uint8_t format;
    uint8_t id;
    uint16_t value;
};

/* Offsets count from the start of the section, so that they serve to read it and to change a copy. */
struct attribute {
    enum attribute_id id;
    enum attribute_format format;
    size_t start;
    size_t value_offset;
    size_t value_size;
};

/* Steps through a section: start `*cursor` at 0. It stops short of the section's size at a damaged record. */
bool attribute_next(struct bytes section, size_t *cursor, struct attribute *out);

/* Finds the first record with this id and size. */
bool attribute_find(struct bytes section, enum attribute_id id, size_t value_size, struct attribute *out);

/* A record of the module's own section that gives a figure, such as its register count, for one function. */
struct function_figure {
    enum attribute_id id;
    uint32_t symbol;
    uint32_t value;
    size_t value_offset;
};

/* Steps through the records of that shape, as attribute_next does through all. */
bool attribute_next_figure(struct bytes section, size_t *cursor, struct function_figure *out);

/* An entry of INDIRECT_BRANCH_TARGETS starts with this, and goes on with a 32-bit pc for each target. */
struct jump_table_header {
    uint32_t branch_pc;
    uint32_t flags;
    uint32_t target_count;
};

/* Reads the header of the entry that starts `entries`. Returns the size of the whole entry, or 0 if it is cut off. */
size_t jump_table_read(struct bytes entries, struct jump_table_header *out);

/*
 * For an attribute that lists instructions: the size of the entry that starts `entries`, and where in it the pc is.
 * Returns 0 for any other attribute, and for an entry whose layout is unknown.
 */
size_t attribute_measure_entry(enum attribute_id id, struct bytes entries, size_t *pc_offset);
