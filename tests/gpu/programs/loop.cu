// Launches `work` until its input ends, to be attached meanwhile. It takes the orders of bench/loop.py.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <poll.h>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

#include "work.cuh"

constexpr uint32_t BLOCKS = 8, THREADS = 64, TRIPS = 1000, NODES = 3;

static uint32_t *sums;
static std::atomic<uint32_t> launches, wrong_turns;

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void launch(cudaStream_t stream)
{
    work<<<BLOCKS, THREADS, 0, stream>>>(sums, TRIPS);
    CHECK(cudaGetLastError());
}

static cudaGraphExec_t capture(cudaStream_t stream, useconds_t pause_us)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (uint32_t i = 0; i < NODES; i++, usleep(pause_us))
        launch(stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphDestroy(graph));
    return exec;
}

static void replay(cudaGraphExec_t exec, cudaStream_t stream)
{
    CHECK(cudaGraphLaunch(exec, stream));
    launches += NODES;
}

// Half of the time, a capture is open.
static void keep_capturing(const std::atomic<bool> &is_running)
{
    cudaStream_t stream = new_stream();
    for (; is_running; usleep(30000)) {
        cudaGraphExec_t exec = capture(stream, 10000);
        replay(exec, stream);
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaGraphExecDestroy(exec));
    }
    CHECK(cudaStreamDestroy(stream));
}

// Two that overlap lose a turn.
static __global__ void take_turn(volatile uint32_t *turns)
{
    uint32_t before = *turns;
    __nanosleep(100000);
    *turns = before + 1;
}

// A graph's replays run in order whatever their streams, also across an update of it.
static void keep_updating(const std::atomic<bool> &is_running)
{
    cudaStream_t streams[] = { new_stream(), new_stream() };
    uint32_t *turns = zeroed(1), expected = 0, found;
    void *arguments[] = { &turns };
    cudaKernelNodeParams params = { (void *)take_turn, 1, 1, 0, arguments };
    cudaGraph_t graph;
    cudaGraphNode_t nodes[2];
    CHECK(cudaGraphCreate(&graph, 0));
    for (int i = 0; i < 2; i++)
        CHECK(cudaGraphAddKernelNode(&nodes[i], graph, nodes, i, &params));
    while (is_running) {
        cudaGraphExec_t exec;
        CHECK(cudaGraphInstantiate(&exec, graph));
        for (int i = 0; i < 40; i++) {
            if (i == 20)
                CHECK(cudaGraphNodeSetEnabled(exec, nodes[1], 0));
            CHECK(cudaGraphLaunch(exec, streams[i % 2]));
            expected += i < 20 ? 2 : 1;
        }
        CHECK(cudaGraphExecDestroy(exec));
        CHECK(cudaDeviceSynchronize());
    }
    CHECK(cudaMemcpy(&found, turns, sizeof found, cudaMemcpyDeviceToHost));
    wrong_turns += found != expected;
}

static bool has_order()
{
    pollfd input = { STDIN_FILENO, POLLIN, 0 };
    return poll(&input, 1, 0) > 0;
}

static double time_step_us(const std::function<void()> &step)
{
    double best = 1e9;
    for (int batch = 0; batch < 10; batch++) {
        CHECK(cudaDeviceSynchronize());
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 100; i++)
            step();
        CHECK(cudaDeviceSynchronize());
        best =
            std::min(best, std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    }
    return best / 100;
}

static uint32_t reverse(uint32_t value)
{
    uint32_t reversed = 0;
    for (int bit = 0; bit < 32; bit++)
        reversed |= (value >> bit & 1) << (31 - bit);
    return reversed;
}

static int count_differences()
{
    uint32_t found[THREADS];
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(found, sums, sizeof found, cudaMemcpyDeviceToHost));
    int differences = wrong_turns;
    for (uint32_t thread = 0; thread < THREADS; thread++) {
        uint32_t value = thread + TRIPS;
        for (uint32_t i = 0; i < TRIPS; i++)
            value = reverse(value + i);
        differences += found[thread] != value * BLOCKS * launches;
    }
    return differences;
}

static void run(const std::string &kind, const std::function<void()> &step, cudaStream_t stream)
{
    std::atomic<bool> is_running = true;
    std::thread other([&] {
        if (kind == "capturing")
            keep_capturing(is_running);
        if (kind == "updating")
            keep_updating(is_running);
    });
    while (!has_order()) {
        step();
        if (kind != "deep") {
            CHECK(cudaStreamSynchronize(stream));
            usleep(200);
        }
    }
    is_running = false;
    other.join();
}

// The kind is direct, graph, deep, capturing or updating.
int main(int, char **argv)
{
    // Where Yama is on, only a process's ancestors could otherwise use ptrace on it.
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    std::string kind = argv[1];
    sums = zeroed(THREADS);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t exec = kind == "graph" ? capture(stream, 0) : nullptr;
    auto step = [&] { exec ? replay(exec, stream) : (launches++, launch(stream)); };
    for (std::string order; std::getline(std::cin, order);) {
        if (order == "time")
            std::cout << time_step_us(step) << std::endl;
        else if (order == "check")
            std::cout << launches << " " << count_differences() << std::endl;
        else
            std::cout << order << std::endl;
        if (order == "run")
            run(kind, step, stream);
    }
}
