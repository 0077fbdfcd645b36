// Launches a kernel a million times, directly or as nodes of a graph, and prints the memory in use after each tenth.
//
//   ./soak direct|graph
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

#define CHECK(call)                                                           \
    do {                                                                      \
        if (int status = int(call)) {                                         \
            fprintf(stderr, "%s:%d: error %d\n", __FILE__, __LINE__, status); \
            exit(1);                                                          \
        }                                                                     \
    } while (0)

extern "C" __global__ void tick(unsigned *out)
{
    out[threadIdx.x]++;
}

static void launch_hundred(unsigned *out, cudaStream_t stream)
{
    for (int i = 0; i < 100; i++)
        tick<<<1, 32, 0, stream>>>(out);
}

// The GPU's figure is for the whole card, so nothing else may be using it.
static void print_memory()
{
    size_t free_bytes, total_bytes, resident_pages;
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(!statm || fscanf(statm, "%*u %zu", &resident_pages) != 1);
    fclose(statm);
    printf("SOAK host_mib %zu gpu_mib %zu\n", resident_pages * getpagesize() >> 20, (total_bytes - free_bytes) >> 20);
}

int main(int argc, char **argv)
{
    unsigned *out;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec = nullptr;
    CHECK(cudaMalloc(&out, 32 * sizeof *out));
    CHECK(cudaStreamCreate(&stream));
    if (argc > 1 && !strcmp(argv[1], "graph")) {
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch_hundred(out, stream);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&exec, graph));
    }
    for (int hundreds = 1; hundreds <= 10000; hundreds++) {
        if (exec)
            CHECK(cudaGraphLaunch(exec, stream));
        else
            launch_hundred(out, stream);
        if (hundreds % 1000 == 0)
            print_memory();
    }
}
