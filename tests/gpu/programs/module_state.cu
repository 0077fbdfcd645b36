// Kernels that use what belongs to their module, and that a twin must therefore share with its original.
#include <cassert>

#include "check.cuh"

constexpr int THREADS = 96;
using operation = uint32_t (*)(uint32_t);

__device__ uint32_t zeroed_words[THREADS];
__device__ uint32_t primes[4] = { 2, 3, 5, 7 };
__device__ uint32_t *third_prime = &primes[2];
static __device__ uint32_t launches;
__managed__ uint32_t managed_total = 11;
__device__ uint32_t *managed_pointer;
__constant__ uint32_t weights[4] = { 1, 10, 100, 1000 };
__constant__ uint32_t *constant_pointer = &primes[1];

extern "C" __global__ void write_variables()
{
    static uint32_t calls = 5;
    zeroed_words[threadIdx.x] += weights[threadIdx.x % 4] + *constant_pointer;
    __syncthreads();
    if (threadIdx.x == 0) {
        *third_prime += ++calls;
        managed_total += ++launches;
        managed_pointer = &managed_total;
    }
}

extern "C" __global__ void read_variables(uint32_t *out)
{
    uint32_t same_places = (third_prime == &primes[2]) + 2 * (managed_pointer == &managed_total);
    out[threadIdx.x] = zeroed_words[threadIdx.x] * 4 + same_places + 64 * (primes[2] + launches + *managed_pointer);
}

// It names no constant bank: the load is a generic one.
extern "C" __global__ void read_constant_by_address(uint32_t *out, uint32_t choice)
{
    const uint32_t *table = choice ? weights : out;
    asm volatile("" : "+l"(table));
    out[threadIdx.x] = table[threadIdx.x % 4];
}

extern "C" __global__ void store_constant_address(const uint32_t **stored)
{
    stored[threadIdx.x] = &weights[threadIdx.x % 4];
}

extern "C" __global__ void read_stored_constant(uint32_t *out, const uint32_t **stored)
{
    out[threadIdx.x] = *stored[threadIdx.x] * 2 + (stored[threadIdx.x] == &weights[threadIdx.x % 4]);
}

extern "C" __global__ void read_texture(uint32_t *out, cudaTextureObject_t texture)
{
    out[threadIdx.x] = tex1Dfetch<uint32_t>(texture, THREADS - 1 - threadIdx.x);
}

extern "C" __global__ void print_values(uint32_t *out)
{
    uint32_t kept = threadIdx.x * 2654435761U;
    for (int round = 0; round < 3; round++) {
        if (threadIdx.x == 40)
            printf("round %d, %s, %.2f\n", round, round ? "later" : "first", kept / 7.0);
        kept = kept * 3 + round;
    }
    out[threadIdx.x] = kept;
}

extern "C" __global__ void assert_below(uint32_t *out, uint32_t limit)
{
    assert(threadIdx.x < limit);
    out[threadIdx.x] = limit;
}

extern "C" __global__ void allocate(uint32_t **blocks)
{
    blocks[threadIdx.x] = static_cast<uint32_t *>(malloc(16 + threadIdx.x * 4));
    blocks[threadIdx.x][3] = threadIdx.x * 3;
}

extern "C" __global__ void release(uint32_t *out, uint32_t **blocks)
{
    out[threadIdx.x] = blocks[threadIdx.x][3];
    free(blocks[threadIdx.x]);
}

static __device__ __noinline__ uint32_t reverse(uint32_t value)
{
    return __brev(value);
}

static __device__ __noinline__ uint32_t count_ones(uint32_t value)
{
    return __popc(value) + primes[0];
}

__device__ operation operations[2] = { reverse, count_ones };

extern "C" __global__ void store_pointers(operation *stored)
{
    stored[threadIdx.x] = threadIdx.x % 3 ? count_ones : reverse;
}

extern "C" __global__ void call_pointers(uint32_t *out, operation *stored)
{
    operation chosen = stored[threadIdx.x];
    out[threadIdx.x] = chosen(threadIdx.x) * 4 + (chosen == operations[0]) + 2 * (chosen == operations[1]);
}

struct shape {
    uint32_t side;
    __device__ explicit shape(uint32_t side) : side(side)
    {
    }
    virtual __device__ uint32_t measure() const
    {
        return side * side;
    }
};

struct cube : shape {
    using shape::shape;
    __device__ uint32_t measure() const override
    {
        return side * side * side;
    }
};

extern "C" __global__ void construct(cube *room)
{
    if (threadIdx.x % 2)
        new (&room[threadIdx.x]) cube(threadIdx.x);
    else
        new (&room[threadIdx.x]) shape(threadIdx.x);
}

extern "C" __global__ void call_virtual(uint32_t *out, cube *room)
{
    out[threadIdx.x] = static_cast<shape *>(&room[threadIdx.x])->measure();
}

// In PTX, since the compiler turns a small switch into comparisons.
extern "C" __global__ void jump_table(uint32_t *out)
{
    uint32_t value = threadIdx.x;
    asm volatile("{ cases: .branchtargets add, reverse, count; brx.idx %1, cases;"
                 "add: add.u32 %0, %0, 7; bra done;"
                 "reverse: brev.b32 %0, %0; bra done;"
                 "count: popc.b32 %0, %0; done: }"
                 : "+r"(value)
                 : "r"(threadIdx.x % 3));
    out[threadIdx.x] = value;
}

static __device__ __noinline__ uint32_t climb(uint32_t steps)
{
    return steps < 2 ? 1 : climb(steps - 1) * 3 + climb(steps - 2);
}

extern "C" __global__ void recurse(uint32_t *out)
{
    out[threadIdx.x] = climb(threadIdx.x % 7);
}

static __device__ __noinline__ uint32_t sum_on_stack(uint32_t count)
{
    volatile uint32_t *words = static_cast<uint32_t *>(alloca(count * sizeof(uint32_t)));
    for (uint32_t i = 0; i < count; i++)
        words[i] = i * count;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum = sum * 3 + words[count - 1 - i];
    return sum;
}

extern "C" __global__ void use_alloca(uint32_t *out)
{
    out[threadIdx.x] = sum_on_stack(1 + threadIdx.x % 9) + sum_on_stack(4 + threadIdx.x % 2);
}

static uint32_t *out;

static void report(const char *name)
{
    if (cudaError_t error = cudaDeviceSynchronize()) {
        printf("%s: %s\n", name, cudaGetErrorName(error));
        exit(1);
    }
    printf("%s: ", name);
    print_checksum(out, THREADS);
}

// The host changes each kind of variable once the twins exist, and reads what they wrote.
static void variables()
{
    for (uint32_t round = 1; round <= 2; round++) {
        write_variables<<<1, THREADS>>>();
        read_variables<<<1, THREADS>>>(out);
        report("variables");
        read_constant_by_address<<<1, THREADS>>>(out, 1);
        report("constant by address");
        uint32_t seen[4];
        CHECK(cudaMemcpyFromSymbol(seen, primes, sizeof seen));
        printf("host sees %u and %u\n", seen[2], managed_total);
        CHECK(cudaMemcpyToSymbol(weights, seen, sizeof seen));
        CHECK(cudaMemcpyToSymbol(zeroed_words, seen, sizeof seen));
        managed_total *= 3;
    }
}

static void texture()
{
    cudaResourceDesc resource = { cudaResourceTypeLinear };
    resource.res.linear = { zeroed(THREADS), cudaCreateChannelDesc<uint32_t>(), THREADS * sizeof(uint32_t) };
    CHECK(cudaMemset(resource.res.linear.devPtr, 0x35, 101));
    cudaTextureDesc description = {};
    cudaTextureObject_t object;
    CHECK(cudaCreateTextureObject(&object, &resource, &description, nullptr));
    read_texture<<<1, THREADS>>>(out, object);
    report("texture");
}

template <class T> static void write_then_read(const char *name, void (*write)(T *), void (*read)(uint32_t *, T *))
{
    T *between = zeroed<T>(THREADS);
    write<<<1, THREADS>>>(between);
    read<<<1, THREADS>>>(out, between);
    report(name);
}

static void constant_address()
{
    const uint32_t **stored = zeroed<const uint32_t *>(THREADS), next[4] = { 6, 7, 8, 9 };
    store_constant_address<<<1, THREADS>>>(stored);
    CHECK(cudaMemcpyToSymbol(weights, next, sizeof next));
    read_stored_constant<<<1, THREADS>>>(out, stored);
    report("constant address");
}

int main(int argc, char **argv)
{
    out = zeroed(THREADS);
    return run_cases(argc, argv,
                     {
                         { "variables", variables },
                         { "constant_address", constant_address },
                         { "texture", texture },
                         { "printf", [] { print_values<<<1, THREADS>>>(out), report("printf"); } },
                         { "assert", [] { assert_below<<<1, THREADS>>>(out, THREADS), report("assert"); } },
                         { "failed_assert", [] { assert_below<<<1, THREADS>>>(out, THREADS - 1), report("assert"); } },
                         { "malloc", [] { write_then_read("malloc", allocate, release); } },
                         { "pointers", [] { write_then_read("pointers", store_pointers, call_pointers); } },
                         { "virtual", [] { write_then_read("virtual", construct, call_virtual); } },
                         { "jump_table", [] { jump_table<<<1, THREADS>>>(out), report("jump table"); } },
                         { "recursion", [] { recurse<<<1, THREADS>>>(out), report("recursion"); } },
                         { "alloca", [] { use_alloca<<<1, THREADS>>>(out), report("alloca"); } },
                     });
}
