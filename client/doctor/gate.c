/* Starting CUDA takes up to seconds, so even the list of GPUs that need a verdict is remembered, until a reboot. */
#include "client/doctor/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <xxhash.h>

#include "client/cli.h"
#include "client/doctor/self_test/self_test.h"
#include "client/installation.h"
#include "common/clock.h"
#include "common/macros.h"
#include "sass/arch.h"

/* Longer than a self-test that meets its own time limits. */
#define LOCK_PATIENCE_NS (300 * NS_PER_S)
#define CANNOT_KEEP                                                                                          \
    "kernels are only timed, since the self-test's result cannot be kept in %s; set " VERDICT_CACHE_VARIABLE \
    " to a folder of your own"

static const struct {
    const char *text, *outcome;
} WORDING[] = {
    [VERDICT_NONE] = { "", "could not be tested" },
    [VERDICT_PASSED] = { VERDICT_PASSED_TEXT, "passed" },
    [VERDICT_FAILED] = { VERDICT_FAILED_TEXT, "failed the self-test" },
    [VERDICT_UNFINISHED] = { VERDICT_UNFINISHED_TEXT, "did not finish the self-test" },
};

struct gate {
    const char *injector_path, *program;
    char folder[PATH_MAX];
    struct survey survey;
};

/* Readers on any machine see all of it or none. If it cannot be written, an outdated one must not stay. */
static bool write_whole(const char *folder, const char *name, const char *text)
{
    AUTO(free) char *path = cli_format("%s/%s", folder, name);
    AUTO(free) char *draft = cli_format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    bool is_written = fd >= 0 && dprintf(fd, "%s", text) >= 0;
    if (fd >= 0 && close(fd) == 0 && is_written && rename(draft, path) == 0)
        return true;
    if (fd >= 0)
        unlink(draft);
    unlink(path);
    return false;
}

enum verdict gate_test(const struct survey *survey, const struct gpu *gpu, const char *injector_path, bool *is_kept,
                       struct failure *why)
{
    struct verdict_name name = verdict_name(gpu->uuid, survey->driver.path, injector_path);
    enum verdict verdict = self_test_run(gpu, survey->cupti.path, why);
    AUTO(free) char *text = cli_format("%s%s\n", WORDING[verdict].text, verdict == VERDICT_PASSED ? "" : why->message);
    char folder[PATH_MAX];
    *is_kept = verdict != VERDICT_NONE && verdict_find_folder(true, folder) && write_whole(folder, name.text, text);
    return verdict;
}

/* Returns false if another process holds it. Without locks, as on some clusters' file systems, ranks all test. */
static bool lock_within(int fd, int64_t patience_ns)
{
    for (int64_t deadline_ns = clock_monotonic_ns() + patience_ns; flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
         clock_sleep_ns(50 * NS_PER_MS))
        if (clock_monotonic_ns() >= deadline_ns)
            return false;
    return true;
}

static void test_before_use(struct gate *gate, const struct gpu *gpu)
{
    /* Without CUPTI nothing is traced, and the run's summary says why. */
    if (!survey_try_cupti(&gate->survey, gate->injector_path, gate->program))
        return;
    cli_say("testing GPU %d (%s, sm_%u) before its first use", gpu->ordinal, gpu->name, gpu->sm);
    bool is_kept;
    struct failure why;
    enum verdict verdict = gate_test(&gate->survey, gpu, gate->injector_path, &is_kept, &why);
    if (verdict != VERDICT_PASSED)
        cli_say("GPU %d %s, so its kernels are only timed: %s", gpu->ordinal, WORDING[verdict].outcome, why.message);
    else if (!is_kept)
        cli_say(CANNOT_KEEP, gate->folder);
}

/* Returns false if it is left to another process. */
static bool provide_verdict(struct gate *gate, const struct gpu *gpu, const struct verdict_name *name,
                            int64_t patience_ns)
{
    if (verdict_read(name, NULL) != VERDICT_NONE)
        return true;
    AUTO(free) char *lock_path = cli_format("%s/%s.lock", gate->folder, gpu->uuid);
    AUTO(close) int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (!lock_within(lock, patience_ns))
        return false;
    if (verdict_read(name, NULL) == VERDICT_NONE)
        test_before_use(gate, gpu);
    return true;
}

static bool needs_verdict(const struct gpu *gpu)
{
    const struct sass_arch *arch = sass_arch_find(gpu->sm);
    return arch && verdict_is_needed(arch->has_run_on_hardware);
}

/* Ranks first take the GPUs that no other is testing, and then wait for the rest. Returns the names, a line each. */
static char *provide_verdicts(struct gate *gate)
{
    const struct survey *survey = &gate->survey;
    char *names = NULL;
    size_t size;
    FILE *out = cli_allocated(open_memstream(&names, &size));
    bool is_done[SURVEY_MOST_GPUS] = { false };
    for (int pass = 0; pass < 2; pass++)
        for (const struct gpu *gpu = survey->gpus; gpu < survey->gpus + survey->gpu_count; gpu++) {
            if (!needs_verdict(gpu) || is_done[gpu->ordinal])
                continue;
            struct verdict_name name = verdict_name(gpu->uuid, survey->driver.path, gate->injector_path);
            is_done[gpu->ordinal] = provide_verdict(gate, gpu, &name, pass * LOCK_PATIENCE_NS);
            if (pass == 0)
                fprintf(out, "%s\n", name.text);
        }
    fclose(out);
    return names;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? XXH64(text, strlen(text), hash) : hash + 1;
}

static uint64_t hash_file(uint64_t hash, const char *path)
{
    char text[512] = "";
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return hash_text(hash, read(fd, text, sizeof text - 1) > 0 ? text : NULL);
}

/* Of all that decides which GPUs and which driver a program here gets. */
static char *name_list(const char *injector_path)
{
    static const char *const VARIABLES[] = { "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES",
                                             "LD_LIBRARY_PATH", VERDICT_GATE_VARIABLE };
    uint64_t hash = hash_text(0, verdict_name("", "", injector_path).text);
    hash = hash_file(hash_file(hash, "/proc/sys/kernel/random/boot_id"), "/proc/driver/nvidia/version");
    for (size_t i = 0; i < LENGTH_OF(VARIABLES); i++)
        hash = hash_text(hash, getenv(VARIABLES[i]));
    glob_t devices = { 0 };
    glob("/dev/nvidia[0-9]*", 0, NULL, &devices);
    /* A job sees the files of all GPUs, but may open only its own. */
    for (size_t i = 0; i < devices.gl_pathc; i++)
        hash = hash_text(hash, access(devices.gl_pathv[i], W_OK) == 0 ? devices.gl_pathv[i] : NULL);
    globfree(&devices);
    return cli_format("gpus-%016" PRIx64, hash);
}

static bool has_every_verdict(const char *folder, const char *list_name)
{
    AUTO(free) char *path = cli_format("%s/%s", folder, list_name);
    AUTO(fclose) FILE *list = fopen(path, "re");
    for (struct verdict_name name; list && fgets(name.text, sizeof name.text, list);) {
        name.text[strcspn(name.text, "\n")] = '\0';
        if (verdict_read(&name, NULL) == VERDICT_NONE)
            return false;
    }
    return list;
}

/* Returns whether there are GPUs, and a folder for their verdicts. */
static bool survey_and_test(struct gate *gate, const char *list_name)
{
    if (!survey_take(&gate->survey))
        return false;
    if (verdict_find_folder(true, gate->folder)) {
        AUTO(free) char *names = provide_verdicts(gate);
        write_whole(gate->folder, list_name, names);
        return true;
    }
    bool is_needed = false;
    for (int i = 0; i < gate->survey.gpu_count; i++)
        is_needed |= needs_verdict(&gate->survey.gpus[i]);
    if (is_needed)
        cli_say(CANNOT_KEEP, gate->folder);
    return false;
}

void gate_prepare(const char *program)
{
    AUTO(free) char *injector_path = installation_find_injector(NULL);
    if (!injector_path || !verdict_is_needed(false))
        return;
    struct gate gate = { .injector_path = injector_path, .program = program };
    AUTO(free) char *list_name = name_list(injector_path);
    bool is_known = verdict_find_folder(false, gate.folder) && has_every_verdict(gate.folder, list_name);
    /* The program may change its folder, or its HOME. */
    AUTO(free) char *folder = is_known || survey_and_test(&gate, list_name) ? realpath(gate.folder, NULL) : NULL;
    if (folder)
        setenv(VERDICT_CACHE_VARIABLE, folder, 1);
}
