/* A module with every kind of variable, and kernels that reach them. */
__device__ int zeroed[16];
__device__ long long initialised[3] = { 1, 2, 3 };
__device__ long long *points_into_initialised = &initialised[1];
__device__ int unused;
static __device__ short private_counter;
__managed__ float managed;
__constant__ int first_constant[4] = { 1, 2, 3, 4 };
__constant__ double second_constant;

extern "C" __device__ __noinline__ int read_zeroed(int index)
{
    return zeroed[index];
}

extern "C" __global__ void uses_all(int index)
{
    zeroed[5] = read_zeroed(index) + first_constant[index] + private_counter++;
    managed = initialised[index] * second_constant + *points_into_initialised;
}

extern "C" __global__ void uses_zeroed(int index)
{
    zeroed[index]++;
}
