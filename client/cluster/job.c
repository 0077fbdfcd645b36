/* Reads what Slurm, Open MPI and MPICH tell each rank. */
#include "client/cluster/job.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/attach/procfs.h"
#include "client/cli.h"

#define FIRST_SET(...) first_set((const char *const[]){ __VA_ARGS__, NULL })
#define MPI_RANKS "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"

static const char *first_set(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value)
            return value;
    }
    return NULL;
}

static int whole_number(const char *text)
{
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : -1;
    return number >= 0 && number <= INT32_MAX && !*end ? (int)number : -1;
}

static void name_job(struct job *job, const char *name)
{
    snprintf(job->id, sizeof job->id, "%s", name);
    for (char *next = job->id; *next; next++)
        if (!isalnum((unsigned char)*next) && *next != '-' && *next != '.')
            *next = '_';
}

/* The shell of salloc or of `srun --pty`, where one person runs one thing at a time, as on any machine. */
static bool is_interactive(void)
{
    if (FIRST_SET("RANK"))
        return false;
    return !FIRST_SET("SLURM_PROCID") ||
           (FIRST_SET("SLURM_PTY_PORT") && whole_number(FIRST_SET("SLURM_STEP_NUM_TASKS")) <= 1);
}

/*
 * No variable names a run of MPICH's. But its ranks descend from proxies, which all have mpirun's HOST:PORT on their
 * command lines. A port is used again in time, so the name has the run's size too. The caller frees it.
 */
static char *name_mpich_run(int size)
{
    static const char PROXY[] = "hydra_pmi_proxy --control-port ";
    struct process_status status;
    for (pid_t pid = getppid(); procfs_read_status(pid, &status); pid = status.parent) {
        AUTO(free) char *command = procfs_command(pid);
        const char *proxy = strstr(command ?: "", PROXY);
        char host[256], port[6];
        if (proxy && sscanf(proxy + strlen(PROXY), "%255[^: ]:%5[0-9]", host, port) == 2)
            return cli_format("mpich-%.40s-%s-%d", host, port, size);
    }
    return NULL;
}

/* Then one run after another gets the range's first port. The variable has a dozen spellings. */
static bool has_mpich_port_range(void)
{
    for (char **entry = environ; *entry; entry++)
        if (fnmatch("MPI*_PORT*RANGE=*", *entry, 0) == 0)
            return true;
    return false;
}

struct job job_from_environment(void)
{
    struct job job = { .rank = -1 };
    const char *slurm_job = FIRST_SET("SLURM_JOB_ID"), *origin_run = FIRST_SET(JOB_RUN_VARIABLE);
    bool is_mpi = FIRST_SET(MPI_RANKS);
    const char *mpi_run = is_mpi ? FIRST_SET("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID") : NULL;
    if ((!slurm_job || is_interactive()) && !is_mpi && !origin_run)
        return job;
    int mpi_size = whole_number(FIRST_SET("PMI_SIZE"));
    AUTO(free) char *mpich_run = is_mpi && !mpi_run ? name_mpich_run(mpi_size) : NULL;
    mpi_run = mpi_run ?: mpich_run;
    name_job(&job, slurm_job ?: mpi_run ?: is_mpi ? "mpi" : "");
    if (!origin_run)
        job.rank = whole_number(FIRST_SET("RANK", MPI_RANKS, "SLURM_PROCID"));

    /* schema/runs.h knows the form of a run with no name of its own, and tells those apart by when they ran. */
    if (origin_run || (mpi_run && !(mpich_run && has_mpich_port_range())))
        snprintf(job.run_id, sizeof job.run_id, "%s", origin_run ?: mpi_run);
    else if (is_mpi)
        snprintf(job.run_id, sizeof job.run_id, "%s/%d", mpi_run ?: job.id, mpi_size);
    else if (job.rank >= 0)
        snprintf(job.run_id, sizeof job.run_id, "%s.%s", job.id, FIRST_SET("SLURM_STEP_ID") ?: "batch");
    return job;
}
