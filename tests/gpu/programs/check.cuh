// What the test programs share. Each runs the case that its first argument names.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

#define CHECK(call)                                                           \
    do {                                                                      \
        if (int status = int(call)) {                                         \
            fprintf(stderr, "%s:%d: error %d\n", __FILE__, __LINE__, status); \
            exit(1);                                                          \
        }                                                                     \
    } while (0)

template <class T = uint32_t> static T *zeroed(size_t count)
{
    T *device;
    CHECK(cudaMalloc(&device, count * sizeof(T)));
    CHECK(cudaMemset(device, 0, count * sizeof(T)));
    CHECK(cudaDeviceSynchronize());
    return device;
}

static inline void print_checksum(const uint32_t *device, size_t count)
{
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    std::vector<uint32_t> host(count);
    CHECK(cudaMemcpy(host.data(), device, count * sizeof(uint32_t), cudaMemcpyDeviceToHost));
    unsigned long long checksum = 0;
    for (uint32_t word : host)
        checksum = checksum * 1099511628211ULL + word;
    printf("checksum %llu\n", checksum);
}

static inline int run_cases(int argc, char **argv, const std::map<std::string, std::function<void()>> &cases)
{
    for (int i = 1; i < argc; i++)
        cases.at(argv[i])();
    return 0;
}
