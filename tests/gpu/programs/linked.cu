// A kernel that does all its work in functions of another file.
#include "check.cuh"

__device__ uint32_t reverse_often(uint32_t value, uint32_t trips);
__device__ uint32_t climb(uint32_t steps);
__device__ uint32_t choose(uint32_t way, uint32_t value);
__device__ uint32_t swap_and_divide(uint32_t value);
__device__ void scatter(uint32_t *out, uint32_t value);

extern "C" __global__ void calls_all(uint32_t *out)
{
    uint32_t value = reverse_often(threadIdx.x, threadIdx.x % 32 + 1);
    value += climb(3 + threadIdx.x / 32);
    value += choose(threadIdx.x % 3, value);
    scatter(out, swap_and_divide(value));
}

int main()
{
    uint32_t *out = zeroed(5 * 96);
    calls_all<<<5, 96>>>(out);
    print_checksum(out, 5 * 96);
}
