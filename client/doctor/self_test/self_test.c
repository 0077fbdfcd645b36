/* Each trial is a whole `gputrace run`, so that the daemon and the database are tested too. */
#include "client/doctor/self_test/self_test.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "client/cli.h"
#include "client/cluster/scratch.h"
#include "client/doctor/child.h"
#include "client/doctor/self_test/facts.h"
#include "client/doctor/self_test/subject.h"
#include "common/cuda_driver.h"
#include "common/macros.h"
#include "common/selection.h"
#include "sass/arch.h"

struct trial {
    const char *collect;
    unsigned collectors;
    const char *tier; /* Empty for the injector's own choice. */
};

/* The first rewrites nothing. */
static const struct trial TRIALS[] = {
    { "timeline", 0, "" },
    { "counts,memory", COLLECT_COUNTS | COLLECT_MEMORY, "" },
    { "all", COLLECT_ALL, "spare" },
    { "all", COLLECT_ALL, "spill" },
};

struct attempt {
    const struct trial *trial;
    const char *cupti_path, *database_path;
    int gpu_ordinal;
    int output_fd, errors_fd;
};

/* The user's selection is not the test's, nor is it a rank of their job. */
static bool is_dropped(const char *entry)
{
    static const char *const DROPPED[] = { "GPUTRACE_", "SLURM_",         "OMPI_",          "PMIX_",
                                           "PMI_",      "CUDA_INJECTION", "NVTX_INJECTION", "CUDA_LAUNCH_BLOCKING" };
    if (!strncmp(entry, "GPUTRACE_DRIVER_VERSION=", strlen("GPUTRACE_DRIVER_VERSION=")))
        return false;
    for (size_t i = 0; i < LENGTH_OF(DROPPED); i++)
        if (!strncmp(entry, DROPPED[i], strlen(DROPPED[i])))
            return true;
    return false;
}

static void set_environment(const struct attempt *attempt)
{
    char **kept = environ;
    for (char **entry = environ; *entry; entry++)
        if (!is_dropped(*entry))
            *kept++ = *entry;
    *kept = NULL;
    setenv(VERDICT_GATE_VARIABLE, "off", 1);
    setenv("GPUTRACE_SYMBOLS", "none", 1);
    setenv("GPUTRACE_TIER", attempt->trial->tier, 1);
    setenv(CUPTI_VARIABLE, attempt->cupti_path, 1);
}

static int become_run(void *state)
{
    const struct attempt *attempt = state;
    set_environment(attempt);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    dup2(attempt->output_fd, STDOUT_FILENO);
    dup2(attempt->errors_fd, STDERR_FILENO);
    /* By a variable, since --db would expand any % in the path. */
    setenv("GPUTRACE_SELF_TEST_DB", attempt->database_path, 1);
    char *self = realpath("/proc/self/exe", NULL), *ordinal = cli_format("%d", attempt->gpu_ordinal);
    if (self)
        execl(self, self, "run", "--db", "%q{GPUTRACE_SELF_TEST_DB}", "--collect", attempt->trial->collect, "--", self,
              SELF_TEST_SUBJECT_COMMAND, ordinal, NULL);
    dprintf(STDOUT_FILENO, "gputrace cannot start itself: %s", strerror(errno));
    free(self);
    free(ordinal);
    return EXIT_FAILURE;
}

static bool read_first_line(int fd, struct failure *out)
{
    char text[sizeof out->message] = "";
    if (pread(fd, text, sizeof text - 1, 0) < 0)
        return false;
    /* The kernel prints an empty one. */
    const char *line = text + strspn(text, "\n");
    failure_describe(out, "%.*s", (int)strcspn(line, "\n"), line);
    return *line;
}

/* Returns -ECANCELED if the run did not get to its end. */
static int trace_subject(struct attempt attempt, struct failure *why)
{
    AUTO(close) int output_fd = attempt.output_fd = memfd_create("output", MFD_CLOEXEC);
    AUTO(close) int errors_fd = attempt.errors_fd = memfd_create("errors", MFD_CLOEXEC);
    struct failure end;
    int status = child_run(become_run, &attempt, sizeof attempt, &end);
    if (status < 0)
        return FAIL(why, -ECANCELED, "it %s", end.message);
    if (status && !read_first_line(output_fd, why) && !read_first_line(errors_fd, why))
        failure_describe(why, "it exited with status %d", status);
    return status ? -EIO : 0;
}

static int run_trial(struct attempt attempt, struct failure *why)
{
    AUTO(database_close) sqlite3 *db = NULL;
    return trace_subject(attempt, why)
               ?: database_open_for_reading(attempt.database_path, &db, why)
               ?: self_test_check_facts(db, attempt.trial->collectors, why);
}

enum verdict self_test_run(const struct gpu *gpu, const char *cupti_path, struct failure *why)
{
    size_t count = sass_arch_find(gpu->sm) ? LENGTH_OF(TRIALS) : 1;
    for (const struct trial *trial = TRIALS; trial < TRIALS + count; trial++) {
        AUTO(scratch_remove) char *path = scratch_create("self-test.db", why);
        if (!path)
            return VERDICT_NONE;
        struct failure reason;
        struct attempt attempt = {
            .trial = trial, .cupti_path = cupti_path, .gpu_ordinal = gpu->ordinal, .database_path = path
        };
        int err = run_trial(attempt, &reason);
        enum verdict verdict = err == -ECANCELED ? VERDICT_UNFINISHED : VERDICT_FAILED;
        if (err)
            return FAIL(why, trial->collectors ? verdict : VERDICT_NONE, "with --collect %s%s%s, %.400s",
                        trial->collect, *trial->tier ? " in the tier " : "", trial->tier, reason.message);
    }
    return VERDICT_PASSED;
}
