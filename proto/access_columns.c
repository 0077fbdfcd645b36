/* Turns sorted accesses into columns and back. Each write_* has a read_* that mirrors it. */
#include "proto/access_columns.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "common/macros.h"
#include "proto/access_sort.h"
#include "proto/varint.h"

enum surprise {
    SURPRISE_WARP = 1 << 0,
    SURPRISE_PC = 1 << 1,
    SURPRISE_MASK = 1 << 2,
    SURPRISE_SHAPE = 1 << 3,
    SURPRISE_ADDRESS = 1 << 4,
    SURPRISE_SM = 1 << 5,
    SURPRISE_TIME = 1 << 6,
    SURPRISE_ANY_UNSTAMPED = SURPRISE_SM - 1,
    SURPRISE_ANY = (1 << 7) - 1,
};

enum {
    WARP_LANES = 32,
    /* A wider step might not fit a 64-bit word along with the bits before it in its first byte, so it gets all 64. */
    MAX_PACKED_BITS = 56,
    PREFETCH_DISTANCE = 16,
};

static unsigned lane_count(uint32_t mask)
{
    return mask == UINT32_MAX ? WARP_LANES : (unsigned)__builtin_popcount(mask);
}

static unsigned copy_field_count(const struct access *access)
{
    return access->form == ACCESS_COPY ? COPY_FIELD_COUNT : 0;
}

static bool copy_is_valid(const uint64_t *fields, unsigned lanes)
{
    return lanes == 1 && fields[COPY_DIMENSIONS] <= MEMORY_TENSOR_DIMENSIONS &&
           fields[COPY_OFFSET_COUNT] <= MEMORY_IM2COL_OFFSETS;
}

static void cursor_enter_warp(struct model_cursor *cursor, uint32_t block, uint32_t warp, uint32_t *first_pc)
{
    *cursor = (struct model_cursor){ cursor->warp_serial + 1, block, warp, first_pc };
}

/* The least warp that can come next in the cursor's block. */
static uint32_t cursor_next_warp(const struct model_cursor *cursor)
{
    return cursor->warp_serial ? cursor->warp + 1 : 0;
}

/* A stamp is expected to repeat the one before it, but a warp to start when the last one did. */
struct stamp_model {
    struct access_stamp last;
    uint64_t warp_start_ns;
};

static struct access_stamp stamp_predict(const struct stamp_model *model, unsigned surprises)
{
    return (struct access_stamp){
        .time_ns = surprises & SURPRISE_WARP ? model->warp_start_ns : model->last.time_ns,
        .sm = model->last.sm,
    };
}

static void stamp_record(struct stamp_model *model, unsigned surprises, struct access_stamp stamp)
{
    model->last = stamp;
    if (surprises & SURPRISE_WARP)
        model->warp_start_ns = stamp.time_ns;
}

struct writer {
    struct model_cursor cursor;
    struct stamp_model stamps;
    uint32_t first_pc; /* Of the last warp. */
    uint32_t listed_count;
    bool invalid;
    uint8_t *ends[COLUMN_COUNT];
};

static unsigned write_warp(struct writer *writer, const struct access *access)
{
    struct model_cursor *cursor = &writer->cursor;
    uint32_t blocks = access->block - cursor->block;
    if (!blocks && access->warp == cursor->warp && cursor->warp_serial)
        return 0;
    varint_write(&writer->ends[COLUMN_WARPS], blocks);
    varint_write(&writer->ends[COLUMN_WARPS], access->warp - (blocks ? 0 : cursor_next_warp(cursor)));
    cursor_enter_warp(cursor, access->block, access->warp, &writer->first_pc);
    return SURPRISE_WARP;
}

static unsigned write_pc(struct writer *writer, uint32_t pc)
{
    if (pc == *writer->cursor.next_pc)
        return 0;
    varint_write(&writer->ends[COLUMN_PCS], pc);
    return SURPRISE_PC;
}

static unsigned write_mask(struct writer *writer, struct site *site, uint32_t mask)
{
    if (mask == site->mask)
        return 0;
    writer->invalid |= !mask;
    site->mask = mask;
    uint32_t stored = htole32(mask);
    writer->ends[COLUMN_MASKS] = mempcpy(writer->ends[COLUMN_MASKS], &stored, sizeof stored);
    return SURPRISE_MASK;
}

static unsigned write_shape(struct writer *writer, struct site *site, const struct access *access)
{
    uint32_t shape = access_shape(access);
    int32_t lane_stride = access->row_shift == ACCESS_LISTED ? 0 : access->lane_stride;
    int32_t row_stride = access->row_shift == ACCESS_LISTED ? 0 : access->row_stride;
    if (shape == site->shape && lane_stride == site->lane_stride && row_stride == site->row_stride)
        return 0;
    writer->invalid |= access->row_shift > ACCESS_ONE_ROW || !access_shape_is_valid(shape);
    site->shape = shape;
    site->lane_stride = lane_stride;
    site->row_stride = row_stride;
    varint_write(&writer->ends[COLUMN_SHAPES], shape);
    varint_write(&writer->ends[COLUMN_SHAPES], zigzag_encode((uint64_t)lane_stride));
    varint_write(&writer->ends[COLUMN_SHAPES], zigzag_encode((uint64_t)row_stride));
    return SURPRISE_SHAPE;
}

static unsigned write_address(struct writer *writer, struct site *site, uint64_t address)
{
    uint64_t error = address - site_predict_address(site, &writer->cursor);
    site_record_address(site, &writer->cursor, address, error != 0);
    if (!error)
        return 0;
    varint_write(&writer->ends[COLUMN_ADDRESSES], zigzag_encode(error));
    return SURPRISE_ADDRESS;
}

/* Packs each value without its lowest `shift` bits. */
static uint8_t *bits_pack(uint8_t *out, const uint64_t *values, unsigned count, unsigned shift, unsigned bits)
{
    uint64_t pending = 0;
    unsigned pending_bits = 0;
    for (unsigned i = 0; i < count; i++) {
        uint64_t value = values[i] >> shift;
        pending |= value << pending_bits;
        pending_bits += bits;
        if (pending_bits < 64)
            continue;
        out = mempcpy(out, &(uint64_t){ htole64(pending) }, sizeof pending);
        pending_bits -= 64;
        pending = pending_bits ? value >> (bits - pending_bits) : 0;
    }
    memcpy(out, &(uint64_t){ htole64(pending) }, sizeof pending);
    return out + DIVIDE_UP(pending_bits, 8);
}

/* Shifting the code of an aligned step gives the code of the shifted step, so one pass does. */
static void write_lanes(struct writer *writer, const uint64_t *addresses, unsigned lanes)
{
    uint64_t codes[WARP_LANES], step_bits = 0, code_bits = 0;
    unsigned steps = lanes - 1;
    for (size_t i = 0; i < steps; i++) {
        uint64_t step = addresses[i + 1] - addresses[i];
        step_bits |= step;
        code_bits |= codes[i] = zigzag_encode(step);
    }
    unsigned alignment = step_bits ? (unsigned)__builtin_ctzll(step_bits) : 0;
    unsigned bits = code_bits ? 64 - (unsigned)__builtin_clzll(code_bits) - alignment : 0;
    if (bits > MAX_PACKED_BITS)
        bits = 64;
    *writer->ends[COLUMN_PACKINGS]++ = (uint8_t)alignment;
    *writer->ends[COLUMN_PACKINGS]++ = (uint8_t)bits;
    writer->ends[COLUMN_LANES] = bits_pack(writer->ends[COLUMN_LANES], codes, steps, alignment, bits);
}

static void write_copy(struct writer *writer, const uint64_t *fields, unsigned lanes)
{
    writer->invalid |= !copy_is_valid(fields, lanes);
    writer->ends[COLUMN_LANES] = bits_pack(writer->ends[COLUMN_LANES], fields, COPY_FIELD_COUNT, 0, 64);
}

/* Returns the first lane's address. */
static uint64_t write_listed(struct writer *writer, const struct access_batch *batch, const struct access *access)
{
    unsigned lanes = lane_count(access->mask), count = lanes + copy_field_count(access);
    writer->listed_count += count;
    if (!lanes || writer->listed_count > batch->listed_count || access->first_listed > batch->listed_count - count) {
        writer->invalid = true;
        return 0;
    }
    write_lanes(writer, &batch->listed[access->first_listed], lanes);
    if (access->form == ACCESS_COPY)
        write_copy(writer, access_copy_fields(batch, access), lanes);
    return batch->listed[access->first_listed];
}

static unsigned write_stamp(struct writer *writer, unsigned surprises, struct access_stamp stamp)
{
    struct access_stamp predicted = stamp_predict(&writer->stamps, surprises);
    stamp_record(&writer->stamps, surprises, stamp);
    if (stamp.sm != predicted.sm) {
        varint_write(&writer->ends[COLUMN_SMS], stamp.sm);
        surprises |= SURPRISE_SM;
    }
    if (stamp.time_ns != predicted.time_ns) {
        varint_write(&writer->ends[COLUMN_TIMES], zigzag_encode(stamp.time_ns - predicted.time_ns));
        surprises |= SURPRISE_TIME;
    }
    return surprises;
}

static void write_access(struct writer *writer, struct access_model *model, const struct access_batch *batch,
                         uint32_t index)
{
    const struct access *access = &batch->accesses[index];
    uint64_t address = access->row_shift == ACCESS_LISTED ? write_listed(writer, batch, access) : access->address;
    unsigned surprises = write_warp(writer, access);
    surprises |= write_pc(writer, access->pc);
    struct site *site = model_visit(model, &writer->cursor, access->pc);
    surprises |= write_mask(writer, site, access->mask);
    surprises |= write_shape(writer, site, access);
    surprises |= write_address(writer, site, address);
    if (batch->stamps)
        surprises |= write_stamp(writer, surprises, batch->stamps[index]);
    *writer->ends[COLUMN_SURPRISES]++ = (uint8_t)surprises;
}

int access_columns_write(struct access_model *model, const struct access_batch *batch, const uint64_t *order,
                         struct buffer columns[COLUMN_COUNT])
{
    struct writer writer = { 0 };
    for (int column = 0; column < COLUMN_COUNT; column++) {
        size_t room = column == COLUMN_LANES ? batch->listed_count * sizeof(uint64_t)
                                             : batch->count * (size_t)COLUMN_MAX_BYTES_PER_ACCESS;
        columns[column].size = 0;
        writer.ends[column] = buffer_reserve(&columns[column], room + COLUMN_SLACK_BYTES);
        if (!writer.ends[column])
            return -ENOMEM;
    }
    model->chunk_serial++;
    for (uint32_t i = 0; i < batch->count; i++) {
        if (i + PREFETCH_DISTANCE < batch->count)
            __builtin_prefetch(&batch->accesses[access_order_index(order[i + PREFETCH_DISTANCE])]);
        write_access(&writer, model, batch, access_order_index(order[i]));
    }
    for (int column = 0; column < COLUMN_COUNT; column++)
        columns[column].size = (size_t)(writer.ends[column] - columns[column].data);
    return writer.invalid ? -EINVAL : 0;
}

struct reader {
    struct model_cursor cursor;
    struct stamp_model stamps;
    uint32_t first_pc;
    uint32_t listed_count;
    bool invalid;
    struct byte_reader columns[COLUMN_COUNT];
};

static void read_warp(struct reader *reader)
{
    struct model_cursor *cursor = &reader->cursor;
    uint32_t blocks = (uint32_t)varint_read_at_most(&reader->columns[COLUMN_WARPS], UINT32_MAX - cursor->block);
    uint32_t warp = (uint32_t)varint_read_at_most(&reader->columns[COLUMN_WARPS], UINT8_MAX);
    warp += blocks ? 0 : cursor_next_warp(cursor);
    reader->invalid |= warp > UINT8_MAX;
    cursor_enter_warp(cursor, cursor->block + blocks, warp, &reader->first_pc);
}

static void read_mask(struct reader *reader, struct site *site)
{
    uint32_t mask = 0;
    for (unsigned shift = 0; shift < WARP_LANES; shift += 8)
        mask |= (uint32_t)byte_read(&reader->columns[COLUMN_MASKS]) << shift;
    reader->invalid |= !mask;
    site->mask = mask;
}

static void read_shape(struct reader *reader, struct site *site)
{
    struct byte_reader *column = &reader->columns[COLUMN_SHAPES];
    site->shape = (uint32_t)varint_read_at_most(column, UINT32_MAX);
    site->lane_stride = (int32_t)zigzag_decode(varint_read_at_most(column, UINT32_MAX));
    site->row_stride = (int32_t)zigzag_decode(varint_read_at_most(column, UINT32_MAX));
    reader->invalid |= !access_shape_is_valid(site->shape);
}

static uint64_t read_address(struct reader *reader, struct site *site, bool mispredicted)
{
    uint64_t address = site_predict_address(site, &reader->cursor);
    if (mispredicted)
        address += zigzag_decode(varint_read(&reader->columns[COLUMN_ADDRESSES]));
    site_record_address(site, &reader->cursor, address, mispredicted);
    return address;
}

static uint64_t bits_unpack(const uint8_t *packed, size_t index, unsigned bits)
{
    uint64_t stored;
    memcpy(&stored, packed + index * bits / 8, sizeof stored);
    return bits == 64 ? le64toh(stored) : le64toh(stored) >> (index * bits % 8) & ((UINT64_C(1) << bits) - 1);
}

static void read_copy(struct reader *reader, struct access_batch *batch, unsigned lanes)
{
    struct bytes packed = bytes_read(&reader->columns[COLUMN_LANES], COPY_FIELD_COUNT * sizeof(uint64_t));
    reader->invalid |= !packed.size || COPY_FIELD_COUNT > batch->listed_count - reader->listed_count;
    if (reader->invalid)
        return;
    uint64_t *fields = &batch->listed[reader->listed_count];
    reader->listed_count += COPY_FIELD_COUNT;
    for (unsigned i = 0; i < COPY_FIELD_COUNT; i++)
        fields[i] = bits_unpack(packed.data, i, 64);
    reader->invalid |= !copy_is_valid(fields, lanes);
}

static void read_listed(struct reader *reader, struct access_batch *batch, struct access *access)
{
    unsigned lanes = lane_count(access->mask);
    unsigned alignment = byte_read(&reader->columns[COLUMN_PACKINGS]);
    unsigned bits = byte_read(&reader->columns[COLUMN_PACKINGS]);
    struct bytes packed = bytes_read(&reader->columns[COLUMN_LANES], DIVIDE_UP((size_t)(lanes - 1) * bits, 8));
    reader->invalid |= !lanes || lanes > batch->listed_count - reader->listed_count || alignment >= 64 ||
                       (bits > MAX_PACKED_BITS && bits != 64) || reader->columns[COLUMN_LANES].damaged;
    if (reader->invalid)
        return;
    access->first_listed = reader->listed_count;
    reader->listed_count += lanes;
    uint64_t *addresses = &batch->listed[access->first_listed];
    uint64_t address = addresses[0] = access->address;
    for (unsigned i = 1; i < lanes; i++)
        addresses[i] = address += zigzag_decode(bits_unpack(packed.data, i - 1, bits)) << alignment;
    if (access->form == ACCESS_COPY)
        read_copy(reader, batch, lanes);
}

static struct access_stamp read_stamp(struct reader *reader, unsigned surprises)
{
    struct access_stamp stamp = stamp_predict(&reader->stamps, surprises);
    if (surprises & SURPRISE_SM)
        stamp.sm = (uint32_t)varint_read_at_most(&reader->columns[COLUMN_SMS], UINT32_MAX);
    if (surprises & SURPRISE_TIME)
        stamp.time_ns += zigzag_decode(varint_read(&reader->columns[COLUMN_TIMES]));
    stamp_record(&reader->stamps, surprises, stamp);
    return stamp;
}

static void read_access(struct reader *reader, struct access_model *model, unsigned surprises, struct access *access)
{
    if (surprises & SURPRISE_WARP)
        read_warp(reader);
    uint32_t pc = surprises & SURPRISE_PC ? (uint32_t)varint_read_at_most(&reader->columns[COLUMN_PCS], UINT32_MAX)
                                          : *reader->cursor.next_pc;
    struct site *site = model_visit(model, &reader->cursor, pc);
    if (surprises & SURPRISE_MASK)
        read_mask(reader, site);
    if (surprises & SURPRISE_SHAPE)
        read_shape(reader, site);
    *access = (struct access){
        .address = read_address(reader, site, surprises & SURPRISE_ADDRESS),
        .block = reader->cursor.block,
        .warp = (uint8_t)reader->cursor.warp,
        .pc = pc,
        .mask = site->mask,
        .lane_stride = site->lane_stride,
        .row_stride = site->row_stride,
    };
    access_set_shape(access, site->shape);
}

int access_columns_read(struct access_model *model, const struct bytes columns[COLUMN_COUNT],
                        struct access_batch *batch)
{
    struct reader reader = { 0 };
    for (int column = 0; column < COLUMN_COUNT; column++)
        reader.columns[column].rest = columns[column];
    const uint8_t *surprises = bytes_read(&reader.columns[COLUMN_SURPRISES], batch->count).data;
    if (batch->count && !(surprises[0] & SURPRISE_WARP))
        return -EBADMSG;
    model->chunk_serial++;
    for (uint32_t i = 0; i < batch->count && !reader.invalid; i++) {
        reader.invalid = surprises[i] > (batch->stamps ? SURPRISE_ANY : SURPRISE_ANY_UNSTAMPED);
        read_access(&reader, model, surprises[i], &batch->accesses[i]);
        if (batch->accesses[i].row_shift == ACCESS_LISTED)
            read_listed(&reader, batch, &batch->accesses[i]);
        if (batch->stamps)
            batch->stamps[i] = read_stamp(&reader, surprises[i]);
    }
    for (int column = 0; column < COLUMN_COUNT; column++)
        reader.invalid |= !byte_reader_finished(&reader.columns[column]);
    batch->listed_count = reader.listed_count;
    return reader.invalid ? -EBADMSG : 0;
}
