// One warp runs each kind and width of memory instruction in many patterns. The first launch has the patterns of whole
// warps, and the second those in which some lanes are idle.
#include <random>

#include "check.cuh"

constexpr int PATTERNS = 240, ELEMENTS = 512, SPAN_BYTES = (ELEMENTS + 16) * 16, IDLE = -1;

// In `text`, %0 to %3 are data, %4 is the address, %6 is in the lane's own shared bytes, and %7 is a size.
#define RUN(width, constraint, base, text)                                                               \
    asm volatile("{ .reg .pred p; .reg .b64 w; setp.ge.s32 p, %5, 0; mov.b64 w, {%0, %1}; " text "; }"   \
                 : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)                                            \
                 : constraint(base + max(element, 0) * width), "r"(element), "r"(own), "r"(element & 12) \
                 : "memory");                                                                            \
    sum += v.x + v.y + v.z + v.w;                                                                        \
    __syncwarp();

// Offsets move the lanes across sectors and words, or leave the figures as they are.
#define EVERY_WIDTH(constraint, base, space)                                  \
    RUN(1, constraint, base, "@p ld" space ".u8 %0, [%4]")                    \
    RUN(1, constraint, base, "@p ld" space ".u8 %0, [%4+3]")                  \
    RUN(2, constraint, base, "@p st" space ".u16 [%4+2], %0")                 \
    RUN(4, constraint, base, "@p ld" space ".u32 %0, [%4]")                   \
    RUN(4, constraint, base, "@p ld" space ".u32 %1, [%4+64]")                \
    RUN(4, constraint, base, "@p st" space ".u32 [%4+20], %0")                \
    RUN(8, constraint, base, "@p ld" space ".v2.u32 {%0, %1}, [%4]")          \
    RUN(8, constraint, base, "@p st" space ".v2.u32 [%4+8], {%0, %1}")        \
    RUN(16, constraint, base, "@p ld" space ".v4.u32 {%0, %1, %2, %3}, [%4]") \
    RUN(16, constraint, base, "@p st" space ".v4.u32 [%4+16], {%0, %1, %2, %3}")

// `spaces` hides from the compiler which space each generic address lies in.
extern "C" __global__ void patterned(const int *patterns, int count, char *memory, char *volatile *spaces)
{
    __shared__ __align__(128) char shared_bytes[SPAN_BYTES];
    __align__(16) char local_bytes[SPAN_BYTES];
    uint64_t global = __cvta_generic_to_global(memory);
    uint32_t shared = __cvta_generic_to_shared(shared_bytes), local = __cvta_generic_to_local(local_bytes);
    uint32_t own = shared + threadIdx.x * 16, sum = 0;
    uint4 v = { threadIdx.x, 1, 2, 3 };
    spaces[0] = memory, spaces[1] = shared_bytes, spaces[2] = local_bytes;
#pragma unroll 1
    for (int n = 0; n < count; n++) {
        int element = patterns[n * 32 + threadIdx.x];
        uint64_t generic = uint64_t(spaces[n % 3]);
        EVERY_WIDTH("l", global, ".volatile.global")
        EVERY_WIDTH("r", shared, ".volatile.shared")
        EVERY_WIDTH("r", local, ".local")
        RUN(4, "l", generic, "@p ld.volatile.u32 %0, [%4]")
        RUN(8, "l", generic, "@p ld.volatile.v2.u32 {%0, %1}, [%4+8]")
        RUN(16, "l", generic, "@p st.volatile.v4.u32 [%4], {%0, %1, %2, %3}")
        RUN(4, "l", global, "@p atom.global.add.u32 %0, [%4], %1")
        RUN(8, "l", global, "@p red.global.add.u64 [%4], w")
        RUN(4, "r", shared, "@p atom.shared.add.u32 %0, [%4], %1")
        RUN(4, "r", shared, "@p red.shared.add.u32 [%4], 1")
        RUN(8, "r", shared, "@p atom.shared.exch.b64 w, [%4], w; mov.b64 {%0, %1}, w")
        RUN(4, "r", shared, "@p atom.shared.cas.b32 %0, [%4], %1, %2")
        RUN(4, "l", global, "@p cp.async.ca.shared.global [%6], [%4], 4; cp.async.wait_all")
        RUN(16, "l", global, "@p cp.async.cg.shared.global [%6], [%4], 16, %7; cp.async.wait_all")
        RUN(16, "r", shared, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%4]")
        RUN(16, "r", shared, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4]")
        RUN(16, "r", shared, "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%4], {%0, %1}")
    }
    reinterpret_cast<uint32_t *>(memory)[threadIdx.x] = sum;
}

// An element for each lane: evenly spaced or random, and often shared with neighbours.
static std::vector<int> make_pattern(int n, std::mt19937 &random)
{
    const int strides[] = { 0, 1, 2, 3, 4, 8, 16, 17 };
    uint32_t stride = strides[n % 8], range = 2 << random() % 9, shift = random() % 3 ? 0 : random() % 9;
    std::vector<int> pattern(32);
    for (uint32_t lane = 0, shared_bits = 0; lane < 32; lane++) {
        // Lanes that differ only in these bits of their number have the same element.
        if (n >= 8 && lane % 8 == 0 && (lane == 0 || random() % 6 == 0))
            shared_bits = random() % 2 ? random() % 4 : random() % 32;
        uint32_t leader = lane & ~shared_bits, own = n < PATTERNS / 2 ? lane * stride + shift : random() % range;
        pattern[lane] = leader < lane ? pattern[leader] : own % ELEMENTS;
    }
    return pattern;
}

static void launch(bool has_idle_lanes)
{
    const uint32_t masks[] = { 1, 0xff, 0xffff, 0x00ff00ff, 0x55555555, 0x33333333, 0x00010001, 0x01010101, 0 };
    std::mt19937 random(1);
    std::vector<int> host;
    for (int n = 0; n < PATTERNS; n++) {
        uint32_t mask = !has_idle_lanes ? ~0U : random() % 2 ? masks[random() % 9] : random();
        for (int element : make_pattern(n, random))
            host.push_back(mask >> host.size() % 32 & 1 ? element : IDLE);
    }
    int *patterns = zeroed<int>(host.size());
    CHECK(cudaMemcpy(patterns, host.data(), host.size() * sizeof(int), cudaMemcpyHostToDevice));
    patterned<<<1, 32>>>(patterns, PATTERNS, zeroed<char>(SPAN_BYTES), zeroed<char *>(3));
    CHECK(cudaDeviceSynchronize());
}

int main()
{
    launch(false);
    launch(true);
}
