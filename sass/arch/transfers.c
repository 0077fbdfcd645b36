/* Reads the operands of copies, matrix loads and mbarrier operations. The tests hold them against nvdisasm. */
#include "sass/transfers.h"

#include "sass/encodings.h"
#include "sass/probe_abi.h"

enum opcode {
    LDSM = 0x83b,
    STSM = 0x844,
    LDGSTS = 0xfae,
    LDGSTS_TO_UNIFORM = 0xdae, /* Its uniform register is a term of the shared address. */
    LDGMC = 0x9a4,
    LDGMC_OF_FLOATS = 0x9a5,
    STAS = 0xdbd,
    REDAS = 0xdbe,
    SYNCS_ARRIVE = 0x9a7,
    SYNCS_PHASECHK = 0x5a7,
    SYNCS_EXCH = 0x5b2,
    SYNCS_CCTL = 0x9b1,
    ARRIVES = 0x9b0,
    UBLKCP = 0x3ba,
    UBLKRED = 0x3bb,
    UTMALDG = 0x5b4,
    UTMALDG_WITH_EXTENT = 0x3b4,
    UTMASTG = 0x3b5,
    UTMAREDG = 0x3b6,
};

enum {
    MATRIX_ROW_BYTES = 16,
    MBARRIER_BYTES = 8,
};

/* Their first bits. How wide they are depends on the architecture. */
enum uniform_field {
    UNIFORM_A = 24,
    UNIFORM_B = 32,
    UNIFORM_C = 64,
};

static const struct sass_field BASE = { 24, 8 };
static const struct sass_field OFFSET = { 40, 24 };
static const struct sass_field HAS_UNIFORM = { 91, 1 };
static const struct sass_field WIDTH = { 73, 2 }; /* log2 of the registers. */
static const struct sass_field MULTICAST = { 75, 1 };

static unsigned uniform_at(const struct sass_arch *arch, sass_word word, enum uniform_field field)
{
    return (unsigned)(word >> field) & arch->uniform_zero;
}

static struct sass_transfer transfer_at(enum memory_space space, enum memory_kind kind, unsigned uniform)
{
    return (struct sass_transfer){ .access = { .space = space,
                                               .kind = kind,
                                               .base = SASS_RZ,
                                               .scale = 1,
                                               .uniform = uniform,
                                               .uniform_is_pair = space == MEMORY_GLOBAL,
                                               .enable = SASS_ALWAYS } };
}

/* The usual form of a shared address: [R + UR + offset]. */
static struct sass_transfer shared_transfer(const struct sass_arch *arch, sass_word word, enum memory_kind kind,
                                            unsigned width_bytes, enum uniform_field uniform)
{
    struct sass_transfer transfer = transfer_at(
        MEMORY_SHARED, kind, sass_get(word, HAS_UNIFORM) ? uniform_at(arch, word, uniform) : arch->uniform_zero);
    transfer.access.width_bytes = width_bytes;
    transfer.access.base = sass_get(word, BASE);
    transfer.access.offset = (int32_t)sass_get_signed(word, OFFSET);
    return transfer;
}

static struct sass_transfer global_load(sass_word word, unsigned uniform, struct sass_field offset,
                                        struct sass_field base_is_pair)
{
    struct sass_transfer load = transfer_at(MEMORY_GLOBAL, MEMORY_LOAD, uniform);
    load.access.base = sass_get(word, BASE);
    load.access.base_is_pair = sass_get(word, base_is_pair);
    load.access.offset = (int32_t)sass_get_signed(word, offset);
    return load;
}

static unsigned find_matrix(const struct sass_arch *arch, sass_word word, enum memory_kind kind,
                            enum uniform_field uniform, struct sass_transfer *out)
{
    static const struct sass_field LOG_MATRICES = { 72, 2 }, OTHER_ELEMENTS = { 75, 3 }, OTHER_SHAPE = { 79, 2 };
    static const enum sass_lanes LANES[4] = { SASS_LANES_BELOW_8, SASS_LANES_BELOW_16, SASS_LANES_ALL };
    *out = shared_transfer(arch, word, kind, MATRIX_ROW_BYTES, uniform);
    out->lanes = LANES[sass_get(word, LOG_MATRICES)];
    return !sass_get(word, OTHER_ELEMENTS) && !sass_get(word, OTHER_SHAPE);
}

static struct sass_transfer async_copy_source(const struct sass_arch *arch, sass_word word, unsigned uniform)
{
    static const struct sass_field GLOBAL_OFFSET = { 32, 12 }, ZERO_FILL = { 82, 1 };
    static const struct sass_field ENABLE = { 87, 3 }, ENABLE_NEGATED = { 90, 1 };
    struct sass_transfer source =
        global_load(word, uniform, GLOBAL_OFFSET, arch->encodings->transfers.copy_base_is_pair);
    source.access.enable =
        (struct sass_predicate){ .index = sass_get(word, ENABLE), .negated = sass_get(word, ENABLE_NEGATED) };
    source.is_trimmed = sass_get(word, ZERO_FILL);
    return source;
}

/* A lane that reads nothing, or only a part, still stores the whole width: the rest is zeros. */
static unsigned find_async_copy(const struct sass_arch *arch, sass_word word, bool uniform_is_shared,
                                struct sass_transfer *out)
{
    static const struct sass_field SHARED_BASE = { 16, 8 }, SHARED_OFFSET = { 44, 20 }, HAS_DESCRIPTOR = { 76, 1 };
    unsigned uniform = uniform_at(arch, word, UNIFORM_C);
    out[0] = async_copy_source(arch, word,
                               uniform_is_shared || sass_get(word, HAS_DESCRIPTOR) ? arch->uniform_zero : uniform);
    out[1] = transfer_at(MEMORY_SHARED, MEMORY_STORE, uniform_is_shared ? uniform : arch->uniform_zero);
    out[1].access.base = sass_get(word, SHARED_BASE);
    out[1].access.offset = (int32_t)sass_get_signed(word, SHARED_OFFSET);
    out[0].access.width_bytes = out[1].access.width_bytes = SASS_REGISTER_BYTES
                                                            << sass_get(word, arch->encodings->transfers.copy_width);
    return 2;
}

/* It loads what fills its result, which the decoder has sized. */
static unsigned find_multicast_load(const struct sass_arch *arch, const struct sass_instruction *instruction,
                                    struct sass_transfer *out)
{
    const struct sass_transfer_fields *fields = &arch->encodings->transfers;
    sass_word word = instruction->word;
    bool has_descriptor = sass_get(word, fields->multicast_has_descriptor);
    unsigned uniform = has_descriptor ? arch->uniform_zero : uniform_at(arch, word, UNIFORM_C);
    *out = global_load(word, uniform, OFFSET, fields->multicast_base_is_pair);
    for (int i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].written)
            out->access.width_bytes = instruction->operands[i].count * SASS_REGISTER_BYTES;
    return out->access.width_bytes != 0;
}

/* The register after the address's names an mbarrier. */
static unsigned find_async_store(const struct sass_arch *arch, sass_word word, enum memory_kind kind,
                                 unsigned log_registers, struct sass_transfer *out)
{
    *out = shared_transfer(arch, word, kind, SASS_REGISTER_BYTES << log_registers, UNIFORM_C);
    out->spans_cluster = true;
    return 1;
}

static unsigned find_mbarrier(const struct sass_arch *arch, sass_word word, enum memory_kind kind, bool spans_cluster,
                              struct sass_transfer *out)
{
    *out = shared_transfer(arch, word, kind, MBARRIER_BYTES, UNIFORM_C);
    out->spans_cluster = spans_cluster;
    /* Without one, it names no address, and acts on the hardware's whole cache of barriers. */
    return sass_get(word, HAS_UNIFORM);
}

static unsigned find_mbarrier_exchange(const struct sass_arch *arch, sass_word word, struct sass_transfer *out)
{
    *out = shared_transfer(arch, word, MEMORY_ATOMIC, MBARRIER_BYTES, UNIFORM_A);
    out->access.base = SASS_RZ;
    out->lanes = SASS_LANES_FIRST_ACTIVE;
    return 1;
}

/* A copy can write to another block's shared memory, and reads only its own. */
static struct sass_transfer copy_side(struct sass_copy copy, bool is_shared, enum memory_kind kind, unsigned uniform)
{
    struct sass_transfer side = transfer_at(is_shared ? MEMORY_SHARED : MEMORY_GLOBAL, kind, uniform);
    side.lanes = SASS_LANES_FIRST_ACTIVE;
    side.spans_cluster = is_shared && kind != MEMORY_LOAD;
    side.copy = copy;
    return side;
}

static unsigned find_bulk_copy(const struct sass_arch *arch, sass_word word, enum memory_kind kind,
                               struct sass_transfer *out)
{
    static const struct sass_field TO_SHARED = { 73, 1 }, FROM_SHARED = { 74, 1 }, MASKED_OR_COUNTED = { 84, 2 };
    bool multicasts = kind == MEMORY_STORE && sass_get(word, MULTICAST);
    struct sass_copy copy = { .form = PROBE_COPY_BULK | (multicasts ? PROBE_COPY_MULTICAST : 0),
                              .extent = uniform_at(arch, word, UNIFORM_C),
                              .descriptor = arch->uniform_zero,
                              .coordinates = arch->uniform_zero };
    out[0] = copy_side(copy, sass_get(word, FROM_SHARED), MEMORY_LOAD, uniform_at(arch, word, UNIFORM_A));
    out[1] = copy_side(copy, sass_get(word, TO_SHARED), kind, uniform_at(arch, word, UNIFORM_B));
    return sass_get(word, MASKED_OR_COUNTED) ? 0 : 2;
}

/* One run of registers holds the shared address, a load's mbarrier, and then the coordinates. */
static unsigned find_tensor_copy(const struct sass_arch *arch, sass_word word, enum memory_kind global_kind,
                                 bool has_extent, struct sass_transfer *out)
{
    static const struct sass_field LAST_DIMENSION = { 79, 3 }, IM2COL = { 82, 1 }, GATHERS_OR_WIDE = { 83, 2 };
    bool loads = global_kind == MEMORY_LOAD;
    unsigned run = uniform_at(arch, word, UNIFORM_B);
    struct sass_copy copy = { .form = sass_get(word, LAST_DIMENSION) + 1,
                              .extent = has_extent ? uniform_at(arch, word, UNIFORM_C) : arch->uniform_zero,
                              .descriptor = uniform_at(arch, word, UNIFORM_A),
                              .coordinates = run + 1 + loads };
    if (has_extent)
        copy.form |= sass_get(word, MULTICAST) * PROBE_COPY_MULTICAST | sass_get(word, IM2COL) * PROBE_COPY_IM2COL;
    out[!loads] = copy_side(copy, false, global_kind, copy.descriptor);
    out[loads] = copy_side(copy, true, loads ? MEMORY_STORE : MEMORY_LOAD, run);
    return sass_get(word, GATHERS_OR_WIDE) ? 0 : 2;
}

static unsigned find_undecoded(const struct sass_arch *arch, const struct sass_instruction *instruction,
                               struct sass_transfer *out)
{
    static const struct sass_field REDUCES_PAIR = { 74, 1 }, RETURNS_NO_STATE = { 74, 1 };
    sass_word word = instruction->word;
    unsigned opcode = sass_get(word, SASS_OPCODE);
    switch (opcode) {
    case LDSM:
        return find_matrix(arch, word, MEMORY_LOAD, UNIFORM_B, out);
    case STSM:
        return find_matrix(arch, word, MEMORY_STORE, UNIFORM_C, out);
    case LDGSTS:
    case LDGSTS_TO_UNIFORM:
        return find_async_copy(arch, word, opcode == LDGSTS_TO_UNIFORM, out);
    case LDGMC:
    case LDGMC_OF_FLOATS:
        return find_multicast_load(arch, instruction, out);
    case STAS:
        return find_async_store(arch, word, MEMORY_STORE, sass_get(word, WIDTH), out);
    case REDAS:
        return find_async_store(arch, word, MEMORY_ATOMIC, sass_get(word, REDUCES_PAIR), out);
    case SYNCS_ARRIVE:
        return find_mbarrier(arch, word, MEMORY_ATOMIC, sass_get(word, RETURNS_NO_STATE), out);
    case SYNCS_CCTL:
    case ARRIVES:
        return find_mbarrier(arch, word, MEMORY_ATOMIC, false, out);
    case SYNCS_PHASECHK:
        return find_mbarrier(arch, word, MEMORY_LOAD, false, out);
    case SYNCS_EXCH:
        return find_mbarrier_exchange(arch, word, out);
    case UBLKCP:
    case UBLKRED:
        return find_bulk_copy(arch, word, opcode == UBLKCP ? MEMORY_STORE : MEMORY_ATOMIC, out);
    case UTMALDG:
    case UTMALDG_WITH_EXTENT:
        return find_tensor_copy(arch, word, MEMORY_LOAD, opcode == UTMALDG_WITH_EXTENT, out);
    case UTMASTG:
    case UTMAREDG:
        return find_tensor_copy(arch, word, opcode == UTMASTG ? MEMORY_STORE : MEMORY_ATOMIC, false, out);
    default:
        return 0;
    }
}

unsigned sass_transfers_find(const struct sass_arch *arch, const struct sass_instruction *instruction,
                             struct sass_transfer out[SASS_MAX_TRANSFERS])
{
    if (instruction->memory == SASS_MEMORY_UNDECODED)
        return find_undecoded(arch, instruction, out);
    out[0] = (struct sass_transfer){ .access = instruction->access };
    return instruction->memory == SASS_MEMORY_DECODED;
}
