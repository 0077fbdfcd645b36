// Runs one of probed_kernels.cu in two blocks of two warps, which write the same, and prints what they wrote.
#include "check.cuh"
#include "probed_kernels.cu"

constexpr unsigned THREADS = 64, WORDS = 2 * THREADS, KEY = 0x1234;

template <class Kernel, class... More> static void launch(Kernel kernel, More... more)
{
    std::vector<uint32_t> words(WORDS);
    for (unsigned i = 0; i < WORDS; i++)
        words[i] = 7 * i + 3;
    uint32_t *in = zeroed(WORDS), *out = zeroed(WORDS);
    CHECK(cudaMemcpy(in, words.data(), WORDS * sizeof(uint32_t), cudaMemcpyHostToDevice));
    kernel<<<2, THREADS>>>(out, in, more...);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(words.data(), out, WORDS * sizeof(uint32_t), cudaMemcpyDeviceToHost));
    printf("%llu %llu", (unsigned long long)out, (unsigned long long)in);
    for (uint32_t word : words)
        printf(" %u", word);
    puts("");
}

int main(int argc, char **argv)
{
    return run_cases(argc, argv,
                     { { "diverge", [] { launch(diverge); } },
                       { "uneven", [] { launch(uneven); } },
                       { "poison", [] { launch(poison); } },
                       { "compare", [] { launch(compare, KEY); } } });
}
