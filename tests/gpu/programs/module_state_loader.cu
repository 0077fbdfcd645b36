// Loads the cubins of module_state_plugin.cu, which lie beside it. GPU memory in use goes to standard error, in MiB.
#include <filesystem>

#include "check.cuh"

static uint32_t *out;

struct plugin {
    cudaLibrary_t library;
    cudaKernel_t kernel;

    explicit plugin(int rounds)
    {
        std::string path = std::filesystem::read_symlink("/proc/self/exe")
                               .replace_filename("module_state_plugin_" + std::to_string(rounds) + ".cubin");
        CHECK(cudaLibraryLoadFromFile(&library, path.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
        CHECK(cudaLibraryGetKernel(&kernel, library, "step"));
    }

    ~plugin()
    {
        CHECK(cudaLibraryUnload(library));
    }

    void launch() const
    {
        void *arguments[] = { &out };
        CHECK(cudaLaunchKernel(kernel, 1, 32, arguments));
        CHECK(cudaDeviceSynchronize());
    }
};

static void print_memory_in_use(const char *when)
{
    size_t free_bytes, total_bytes;
    CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
    fprintf(stderr, "in use %s: %zu\n", when, (total_bytes - free_bytes) >> 20);
}

static void same_name()
{
    plugin three(3), five(5), three_again(3);
    for (const plugin *chosen : { &three, &five, &three, &three_again, &five }) {
        chosen->launch();
        print_checksum(out, 32);
    }
    print_memory_in_use("loaded");
}

static void reload()
{
    for (int round = 0; round < 400; round++) {
        plugin(round % 2 ? 5 : 3).launch();
        if (round == 9)
            print_memory_in_use("early");
    }
    print_memory_in_use("late");
    print_checksum(out, 32);
}

int main(int argc, char **argv)
{
    out = zeroed(32);
    return run_cases(argc, argv, { { "same_name", same_name }, { "reload", reload } });
}
