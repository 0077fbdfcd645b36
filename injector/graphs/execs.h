/* What we know of each executable graph. */
#pragma once

#include "injector/graphs/survey.h"

struct exec {
    pthread_mutex_t lock; /* Held through each replay and update, and taken before any gate. */
    CUgraphExec handle;
    CUgraph source;
    bool owns_source;           /* The program believes that it has destroyed it. */
    atomic_bool is_untraceable; /* For good: its kernels get their rows from CUPTI's records alone. */
    uint64_t replay_count;
    struct survey survey;
    struct node *by_source;
    struct node *by_clone;
    struct buffer constants_verdicts; /* See constants.h. */
    UT_hash_handle hh;
};

/* Takes over the exec. Returns false without memory. */
bool execs_add(struct exec *exec);
struct exec *execs_find(CUgraphExec handle);
struct exec *execs_lock(CUgraphExec handle);
void exec_unlock(struct exec *exec); /* Does nothing for NULL. */
struct exec *execs_remove(CUgraphExec handle);

/* Returns an exec for which `matches` holds. That runs under a lock, and must make no CUDA call. */
struct exec *execs_search(bool (*matches)(struct exec *exec, const void *argument), const void *argument);

void exec_free(struct exec *exec);
DEFINE_AUTO(struct exec *, exec_free)

struct node *exec_find_node(const struct exec *exec, CUgraphNode source);

/* Gives nodes that hold twins their own kernels back. */
void exec_restore(struct exec *exec, struct node *begin, struct node *end);

/* Restores every node, stops tracing the exec, and says why in the diagnostics. */
void exec_give_up(struct exec *exec, const char *cause);
