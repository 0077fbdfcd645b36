// Loops whose trip counts a CPU can work out. Each body holds an opcode, BREV or POPC, that appears nowhere else.
#include "work.cuh"

extern "C" __global__ void even_loop(uint32_t *out, uint32_t trips)
{
    out[blockIdx.x * blockDim.x + threadIdx.x] = reverse_often(threadIdx.x, trips);
}

extern "C" __global__ void two_sided(uint32_t *out, uint32_t rounds)
{
    uint32_t value = threadIdx.x, lane = threadIdx.x % 32;
#pragma unroll 1
    for (uint32_t round = 0; round < rounds; round++) {
        if ((lane + round) % 3) {
            value = reverse_often(value, lane + 1);
        } else {
#pragma unroll 1
            for (uint32_t i = 0; i < 40 - lane; i++)
                value += __popc(value ^ i);
        }
        __syncwarp();
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

// No path ever joins the other, so they reach their exits apart.
extern "C" __global__ void staggered(uint32_t *out)
{
    uint32_t value = threadIdx.x;
#pragma unroll 1
    for (uint32_t i = 0;; i++) {
        value = __brev(value + i);
        out[blockIdx.x * blockDim.x + threadIdx.x] = value;
        asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, %1; @p exit; }" ::"r"(i), "r"(threadIdx.x * 7 % 50));
    }
}

static void launch_even_loop(int blocks, int threads, uint32_t trips)
{
    uint32_t *out = zeroed(blocks * threads);
    even_loop<<<blocks, threads>>>(out, trips);
    print_checksum(out, blocks * threads);
}

static void launch_on_four_streams()
{
    uint32_t *out = zeroed(4 * 512);
    even_loop<<<8, 64>>>(out, 1);
    CHECK(cudaDeviceSynchronize());
    cudaStream_t streams[4];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int i = 0; i < 4; i++)
        even_loop<<<8, 64, 0, streams[i]>>>(out + i * 512, 1000000 + i * 100003);
    print_checksum(out, 4 * 512);
}

int main(int argc, char **argv)
{
    uint32_t *out = zeroed(300 * 96);
    return run_cases(argc, argv,
                     {
                         { "two_sided", [&] { two_sided<<<300, 96>>>(out, 10), print_checksum(out, 300 * 96); } },
                         { "staggered", [&] { staggered<<<300, 80>>>(out), print_checksum(out, 300 * 80); } },
                         { "streams", launch_on_four_streams },
                         { "many_warps", [] { launch_even_loop(1056, 256, 520000); } },
                         { "one_lane_each", [] { launch_even_loop(32, 1, 4400000); } },
                         { "one_lane", [] { launch_even_loop(1, 1, 140000000); } },
                     });
}
