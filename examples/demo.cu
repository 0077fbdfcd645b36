// Three small kernels with things to find in a trace: a coalesced copy, a strided one, and a loop that diverges.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

constexpr int SIDE = 128;
constexpr int COUNT = SIDE * SIDE;
constexpr int BLOCK = 256;

// Neighbouring lanes touch neighbouring words, so a warp's load takes 4 sectors of 32 bytes.
__global__ void copy_coalesced(const unsigned *in, unsigned *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

// Neighbouring lanes read a row apart, so a load of as many bytes takes 32 sectors.
__global__ void transpose_strided(const unsigned *in, unsigned *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i % SIDE * SIDE + i / SIDE];
}

__host__ __device__ unsigned collatz_steps(unsigned n)
{
    unsigned steps = 0;
    for (; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

// Each lane loops a different number of times, and its warp goes on until the last is done.
__global__ void collatz_divergent(const unsigned *in, unsigned *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = collatz_steps(in[i]);
}

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "demo: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

int main()
{
    std::vector<unsigned> numbers(COUNT), steps(COUNT);
    std::iota(numbers.begin(), numbers.end(), 1);

    const size_t size_bytes = COUNT * sizeof(unsigned);
    unsigned *a, *b;
    check(cudaMalloc(&a, size_bytes));
    check(cudaMalloc(&b, size_bytes));
    check(cudaMemcpy(a, numbers.data(), size_bytes, cudaMemcpyHostToDevice));

    copy_coalesced<<<COUNT / BLOCK, BLOCK>>>(a, b);
    transpose_strided<<<COUNT / BLOCK, BLOCK>>>(b, a);
    collatz_divergent<<<COUNT / BLOCK, BLOCK>>>(a, b);
    check(cudaGetLastError());

    check(cudaMemcpy(steps.data(), b, size_bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(a));
    check(cudaFree(b));

    int right = 0;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            right += steps[row * SIDE + column] == collatz_steps(numbers[column * SIDE + row]);
    printf("demo: %d of %d results match the CPU's\n", right, COUNT);
    return right != COUNT;
}
