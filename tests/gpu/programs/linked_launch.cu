// A kernel that launches another from the device, and one of the same module that does not.
#include "check.cuh"

extern "C" __global__ void child(uint32_t *out, uint32_t factor)
{
    out[threadIdx.x] += threadIdx.x * factor;
}

extern "C" __global__ void parent(uint32_t *out)
{
    child<<<1, 32>>>(out + 32 * threadIdx.x, threadIdx.x + 2);
}

int main()
{
    uint32_t *out = zeroed(3 * 32);
    parent<<<1, 3>>>(out);
    child<<<1, 32>>>(out, 100);
    print_checksum(out, 3 * 32);
}
