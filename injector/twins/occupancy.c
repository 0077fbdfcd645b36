/* The register arithmetic of an SM. */
#include "injector/twins/occupancy.h"

enum {
    PARTITIONS = 4, /* Each has its own registers, and a warp lives in one. */
    REGISTER_UNIT = 8,
    MOST_REGISTERS = 255,
};

static unsigned registers_for(const struct device *device, uint64_t resident_warps)
{
    unsigned per_lane = device->registers_per_sm / PARTITIONS / 32;
    unsigned each = per_lane / DIVIDE_UP(MAX(resident_warps, 1), PARTITIONS);
    return MIN(each / REGISTER_UNIT * REGISTER_UNIT, MOST_REGISTERS);
}

bool occupancy_is_one_wave(const struct device *device, const struct shape *shape)
{
    uint64_t blocks_per_sm = DIVIDE_UP(shape_blocks(shape), device->sm_count);
    return blocks_per_sm <= (uint64_t)device->blocks_per_sm &&
           blocks_per_sm * shape_warps_per_block(shape) <= (uint64_t)device->threads_per_sm / 32;
}

unsigned occupancy_register_limit(const struct device *device, unsigned registers, const struct shape *shape,
                                  bool keeps_occupancy)
{
    uint64_t most_warps = device->threads_per_sm / 32;
    unsigned allocated = MIN(ALIGN_UP(registers, REGISTER_UNIT), MOST_REGISTERS);
    if (keeps_occupancy)
        return MAX(allocated, registers_for(device, most_warps));

    uint64_t blocks_per_sm = DIVIDE_UP(shape_blocks(shape), device->sm_count);
    uint64_t warps = blocks_per_sm * shape_warps_per_block(shape);
    bool is_one_wave = occupancy_is_one_wave(device, shape) && registers_for(device, warps) >= allocated;
    return registers_for(device, is_one_wave ? warps : shape_warps_per_block(shape));
}
