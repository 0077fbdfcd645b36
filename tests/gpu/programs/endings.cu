// Three launches that run BREV 1, 2 and 3 times, and then one of the ways in which a process can end.
#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

#include "work.cuh"

extern "C" __global__ void endless(volatile uint32_t *flag)
{
    while (!*flag)
        __nanosleep(1000000);
}

extern "C" __global__ void poke(uint32_t *address)
{
    *address = 1;
}

static uint32_t *out;

static void launch_three()
{
    out = zeroed(64);
    for (uint32_t trips = 1; trips <= 3; trips++)
        work<<<1, 32>>>(out, trips);
    print_checksum(out, 32);
}

static void hang_until(int signal, bool whole_group)
{
    endless<<<1, 1>>>(out + 32);
    work<<<1, 32>>>(out, 4);
    usleep(300000);
    kill(whole_group ? 0 : getpid(), signal);
    pause();
}

static void fault(bool at_first_launch)
{
    if (!at_first_launch) {
        poke<<<1, 1>>>(out);
        usleep(100000);
    }
    poke<<<1, 1>>>(reinterpret_cast<uint32_t *>(256));
    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    exit(3);
}

static void forked_workers()
{
    for (int i = 0; i < 2; i++)
        if (!fork()) {
            launch_three();
            _exit(0);
        }
    while (wait(nullptr) > 0)
        ;
}

static void failed_exec()
{
    printf("exec gave %d\n", execl("/nonexistent", "nothing", nullptr));
    launch_three();
}

static void exit_from_handler()
{
    signal(SIGINT, [](int) { _exit(7); });
    hang_until(SIGINT, true);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, nullptr, _IONBF, 0);
    return run_cases(argc, argv,
                     {
                         { "three", launch_three },
                         { "abort", [] { abort(); } },
                         { "_exit", [] { _exit(5); } },
                         { "kill", [] { raise(SIGKILL); } },
                         { "hang_and_kill", [] { hang_until(SIGKILL, false); } },
                         { "hang_and_ctrl_c", [] { hang_until(SIGINT, true); } },
                         { "handle_ctrl_c", exit_from_handler },
                         { "first_fault", [] { fault(true); } },
                         { "later_fault", [] { fault(false); } },
                         { "exec", [argv] { execl(argv[0], argv[0], "three", nullptr); } },
                         { "failed_exec", failed_exec },
                         { "forked_workers", forked_workers },
                     });
}
