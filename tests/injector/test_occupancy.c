/* A twin's register limit, against the toolkit's occupancy calculator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <cuda_occupancy.h>

#include "injector/twins/occupancy.h"

enum {
    MOST_REGISTERS = 255,
};

static const struct device H100 = {
    .sm_count = 132, .registers_per_sm = 65536, .threads_per_sm = 2048, .blocks_per_sm = 32
};

static unsigned resident_blocks(unsigned registers, unsigned threads)
{
    cudaOccDeviceProp properties = {
        .computeMajor = 9,
        .maxThreadsPerBlock = 1024,
        .maxThreadsPerMultiprocessor = H100.threads_per_sm,
        .regsPerBlock = H100.registers_per_sm,
        .regsPerMultiprocessor = H100.registers_per_sm,
        .warpSize = 32,
        .sharedMemPerBlock = 48 << 10,
        .sharedMemPerMultiprocessor = 228 << 10,
        .numSms = H100.sm_count,
        .sharedMemPerBlockOptin = 227 << 10,
        .reservedSharedMemPerBlock = 1 << 10,
    };
    cudaOccFuncAttributes kernel = { .maxThreadsPerBlock = 1024, .numRegs = registers, .numBlockBarriers = 1 };
    cudaOccDeviceState preferences = { .carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT };
    cudaOccResult result = { 0 };
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &kernel, &preferences, threads, 0),
                     CUDA_OCC_SUCCESS);
    return result.activeBlocksPerMultiprocessor * H100.sm_count;
}

static unsigned limit_for(unsigned registers, unsigned threads, unsigned blocks, bool is_cooperative)
{
    struct shape shape = { { 1, blocks, 1 }, { 1, threads, 1 } };
    unsigned limit = occupancy_register_limit(&H100, registers, &shape, is_cooperative);
    assert_in_range(limit, registers, MOST_REGISTERS);
    return limit;
}

static void for_each_kernel_that_fits(void (*check)(unsigned registers, unsigned threads))
{
    for (unsigned registers = 8; registers <= MOST_REGISTERS; registers++)
        for (unsigned threads = 1; threads <= 1024 && resident_blocks(registers, threads);
             threads += threads % 32 ? 31 : 1)
            check(registers, threads);
}

static void assert_most_that_holds(unsigned limit, unsigned threads, unsigned blocks)
{
    assert_true(resident_blocks(limit, threads) >= blocks);
    assert_true(limit == MOST_REGISTERS || resident_blocks(limit + 1, threads) < blocks);
}

static void check_resident_grids(unsigned registers, unsigned threads)
{
    for (unsigned blocks = 1; blocks <= resident_blocks(registers, threads);
         blocks += blocks % H100.sm_count ? H100.sm_count - 1 : 1)
        assert_most_that_holds(limit_for(registers, threads, blocks, false), threads, blocks);
}

static void check_larger_grids(unsigned registers, unsigned threads)
{
    assert_most_that_holds(limit_for(registers, threads, resident_blocks(registers, threads) + 1, false), threads, 1);
    assert_most_that_holds(limit_for(registers, threads, UINT32_MAX, false), threads, 1);
}

static void check_cooperative_grid(unsigned registers, unsigned threads)
{
    assert_int_equal(resident_blocks(limit_for(registers, threads, 1, true), threads),
                     resident_blocks(registers, threads));
}

static void test_a_grid_that_was_resident_gets_the_most_that_keeps_it_so(void **state)
{
    (void)state;
    for_each_kernel_that_fits(check_resident_grids);
}

static void test_a_larger_grid_gets_the_most_that_one_block_can_have(void **state)
{
    (void)state;
    for_each_kernel_that_fits(check_larger_grids);
}

static void test_a_cooperative_grid_keeps_its_occupancy(void **state)
{
    (void)state;
    for_each_kernel_that_fits(check_cooperative_grid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_grid_that_was_resident_gets_the_most_that_keeps_it_so),
        cmocka_unit_test(test_a_larger_grid_gets_the_most_that_one_block_can_have),
        cmocka_unit_test(test_a_cooperative_grid_keeps_its_occupancy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
