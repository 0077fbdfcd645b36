/* A CUDA program that takes its steps from its arguments. It prints each step that fails, and its kernels' results. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/macros.h"
#include "step.h"

CUcontext step_contexts[MOST_HANDLES];
CUstream step_streams[MOST_HANDLES];
struct outcome step_outcome;

static CUgraphExec graph;
static pthread_t threads[32];
static size_t thread_count;

struct word step_word(const char *step, const char *option, const char *fallback)
{
    struct word key, word;
    int key_length = snprintf(key.text, sizeof key.text, " %s=", option);
    const char *found = strstr(step, key.text), *value = found ? found + key_length : fallback;
    snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(value, " "), value);
    return word;
}

long step_number(const char *step, const char *option, long fallback)
{
    struct word word = step_word(step, option, "");
    return *word.text ? strtol(word.text, NULL, 10) : fallback;
}

static CUcontext *step_context(const char *step)
{
    return &step_contexts[step_number(step, "context", 0)];
}

static CUresult retain(const char *step)
{
    return cuDevicePrimaryCtxRetain(step_context(step), step_number(step, "device", 0));
}

static CUresult initialise(const char *step)
{
    return cuInit(0) ?: retain(step);
}

static CUresult release(const char *step)
{
    return cuDevicePrimaryCtxRelease(step_number(step, "device", 0));
}

static CUresult reset(const char *step)
{
    return cuDevicePrimaryCtxReset(step_number(step, "device", 0));
}

static CUresult create_context(const char *step)
{
    return cuCtxCreate(step_context(step), NULL, 0, step_number(step, "device", 0));
}

static CUresult destroy_context(const char *step)
{
    return cuCtxDestroy(*step_context(step));
}

static CUresult set_stack_limit(const char *step)
{
    usleep(1000 * step_number(step, "after_ms", 0));
    return cuCtxSetLimit(CU_LIMIT_STACK_SIZE, step_number(step, "bytes", 0));
}

static CUresult print_stack_limit(const char *step)
{
    (void)step;
    size_t bytes = 0;
    CUresult result = cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE);
    printf("stack %zu\n", bytes);
    return result;
}

static CUresult create_stream(const char *step)
{
    return cuStreamCreate(step_stream(step), CU_STREAM_NON_BLOCKING);
}

static CUresult destroy_stream(const char *step)
{
    return cuStreamDestroy(*step_stream(step));
}

static CUresult synchronise(const char *step)
{
    (void)step;
    CUresult result = cuCtxSynchronize_v2(NULL);
    printf("digest %" PRIx64 "\n", (uint64_t)step_outcome.digest);
    return result;
}

static CUresult begin_capture(const char *step)
{
    return cuStreamBeginCapture(*step_stream(step), CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static CUresult end_capture(const char *step)
{
    CUgraph captured;
    return cuStreamEndCapture(*step_stream(step), &captured) ?: cuGraphInstantiate(&graph, captured, 0) ?: cuGraphDestroy(captured);
}

CUresult launch_graph(const char *step)
{
    CUresult result = CUDA_SUCCESS;
    for (long times = step_number(step, "times", 1); times && !result; times--)
        result = cuGraphLaunch(graph, *step_stream(step));
    return result;
}

static CUresult change_graph(const char *step)
{
    return step_number(step, "destroy", 0) ? cuGraphExecDestroy(graph)
                                           : cuGraphExecHostNodeSetParams(graph, NULL, NULL);
}

static CUresult set_quirks(const char *step)
{
    double_quirks = step_number(step, "bits", 0);
    return CUDA_SUCCESS;
}

static CUresult set_failure(const char *step)
{
    const char *function = strstr(step, " cu");
    double_failing_function = function ? function + 1 : NULL;
    double_failing_call = step_number(step, "call", 0);
    double_fails_in_background = step_number(step, "background", 0);
    return CUDA_SUCCESS;
}

static CUresult describe_probes(const char *step)
{
    double_probes.counting_blocks = step_number(step, "counting_blocks", 0);
    double_probes.event_id = step_number(step, "event", 0);
    return CUDA_SUCCESS;
}

static CUresult plant_counter(const char *step)
{
    double_probes.planted[step_number(step, "counter", 0)] = step_number(step, "amount", 0);
    return CUDA_SUCCESS;
}

static CUresult wait_for_line(const char *step)
{
    (void)step;
    puts("ready");
    return getchar() == '\n' ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult join_threads(const char *step)
{
    (void)step;
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
    return CUDA_SUCCESS;
}

static void lend_to_cupti(uint8_t **records, size_t *size, size_t *most_records)
{
    *records = malloc(*size = 1 << 20);
    *most_records = 0;
}

static void take_from_cupti(CUcontext context, uint32_t stream, uint8_t *records, size_t size, size_t valid_bytes)
{
    (void)context, (void)stream, (void)size, (void)valid_bytes;
    free(records);
}

/* As a second profiler would, that finds CUPTI for itself. */
static CUresult take_over_cupti(const char *step)
{
    (void)step;
    int (*register_callbacks)(void *, void *) =
        dlsym(dlopen("libcupti.so.13", RTLD_LAZY), "cuptiActivityRegisterCallbacks");
    return register_callbacks(lend_to_cupti, take_from_cupti);
}

static void *launch_and_be_cancelled(void *unused)
{
    cuCtxSetCurrent(step_contexts[0]);
    launch("launch");
    pthread_cancel(pthread_self());
    cuCtxSynchronize_v2(NULL);
    return unused;
}

static CUresult run_cancelled_thread(const char *step)
{
    (void)step;
    pthread_t thread;
    return pthread_create(&thread, NULL, launch_and_be_cancelled, NULL) || pthread_join(thread, NULL);
}

static bool skips_later_handlers;

static void launch_late(void)
{
    launch("launch");
    if (skips_later_handlers)
        _exit(0);
}

static CUresult launch_at_exit(const char *step)
{
    skips_later_handlers = step_number(step, "and_leave", 0);
    return atexit(launch_late) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static void pause_late(void)
{
    wait_for_line("pause");
}

static CUresult pause_at_exit(const char *step)
{
    (void)step;
    return atexit(pause_late) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static CUresult close_stderr(const char *step)
{
    (void)step;
    return close(STDERR_FILENO) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

/* Makes stderr a pipe whose reader has gone, or with `full=1` one that is full and is never read. */
static CUresult pipe_stderr(const char *step)
{
    int ends[2];
    if (pipe(ends) || dup2(ends[1], STDERR_FILENO) < 0)
        return CUDA_ERROR_UNKNOWN;
    if (!step_number(step, "full", 0))
        return close(ends[0]) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
    return dprintf(ends[1], "%*s", fcntl(ends[1], F_GETPIPE_SZ), "") < 0 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static CUresult print_variable(const char *step)
{
    puts(getenv(step_word(step, "name", "").text) ?: "unset");
    return CUDA_SUCCESS;
}

static CUresult leave(const char *step)
{
    struct word way = step_word(step, "by", "exit");
    int status = step_number(step, "status", 0);
    if (strcmp(way.text, "_exit") == 0)
        _exit(status);
    if (strcmp(way.text, "quick_exit") == 0)
        quick_exit(status);
    if (strcmp(way.text, "abort") == 0)
        abort();
    if (strcmp(way.text, "kill") == 0)
        raise(SIGKILL);
    exit(status);
}

static CUresult replace_program(const char *step)
{
    execle(step_word(step, "program", "").text, "program", "one", "two", NULL, (char *[]){ NULL });
    return CUDA_SUCCESS;
}

static const struct {
    const char *name;
    verb *run;
} VERBS[] = {
    { "agent", load_agent },
    { "attribute", set_attribute },
    { "begin_capture", begin_capture },
    { "begin_fork", begin_fork },
    { "change_graph", change_graph },
    { "cancelled", run_cancelled_thread },
    { "check_descriptors", check_descriptors },
    { "close_stderr", close_stderr },
    { "constant", set_constant },
    { "create_context", create_context },
    { "create_stream", create_stream },
    { "destroy_context", destroy_context },
    { "destroy_stream", destroy_stream },
    { "end_capture", end_capture },
    { "end_fork", end_fork },
    { "exec", replace_program },
    { "exit", leave },
    { "fail", set_failure },
    { "fork", fork_child },
    { "get_module", get_module },
    { "holdings", print_holdings },
    { "init", initialise },
    { "join", join_threads },
    { "keep_forking", keep_forking },
    { "launch", launch },
    { "launch_at_exit", launch_at_exit },
    { "launch_graph", launch_graph },
    { "library", load_library },
    { "load_function", load_function },
    { "loop", loop },
    { "module", load_module },
    { "pause", wait_for_line },
    { "pause_at_exit", pause_at_exit },
    { "pipe_stderr", pipe_stderr },
    { "plant", plant_counter },
    { "probes", describe_probes },
    { "quirks", set_quirks },
    { "range", push_or_pop_range },
    { "release", release },
    { "reset", reset },
    { "retain", retain },
    { "reuse_descriptors", reuse_descriptors },
    { "set_stack", set_stack_limit },
    { "stack", print_stack_limit },
    { "stop", stop_loops },
    { "stop_forking", stop_forking },
    { "sync", synchronise },
    { "take_over_cupti", take_over_cupti },
    { "total", print_total },
    { "unload", unload },
    { "variable", print_variable },
};

static void *take_step(void *text)
{
    const char *step = text;
    size_t length = strcspn(step, " "), i = 0;
    while (i < LENGTH_OF(VERBS) && (strncmp(step, VERBS[i].name, length) != 0 || VERBS[i].name[length]))
        i++;
    if (i == LENGTH_OF(VERBS))
        abort();
    CUresult result = cuCtxSetCurrent(*step_context(step)) ?: VERBS[i].run(step);
    if (result)
        printf("error %d in %s\n", result, step);
    return NULL;
}

/* A step that ends with "&" runs on a thread of its own, until a "join". */
int main(int argc, char **argv)
{
    setlinebuf(stdout);
    watch_children();
    for (int i = 1; i < argc; i++)
        if (strchr(argv[i], '&'))
            pthread_create(&threads[thread_count++], NULL, take_step, argv[i]);
        else
            take_step(argv[i]);
    return 0;
}
