/* What we know of each executable graph. */
#pragma once

#include "injector/graphs/survey.h"
#include "injector/graphs/understudy.h"

struct exec {
    pthread_mutex_t lock; /* Held through each replay and update, and taken before any gate. */
    CUgraphExec handle;
    CUgraph source;
    bool owns_source;            /* The program believes that it has destroyed it. */
    atomic_bool is_untraceable;  /* For good: its kernels get their rows from CUPTI's records alone. */
    _Atomic uint32_t twin_count; /* Of the nodes that hold one. */
    atomic_bool has_failed_to_restore;
    uint64_t replay_count;
    struct survey survey;
    struct node *by_source;
    struct node *by_clone;
    struct buffer constants_verdicts; /* See constants.h. */
    struct understudy understudy;
    UT_hash_handle hh;
};

/* Takes over the exec. Returns false without memory. */
bool execs_add(struct exec *exec);
struct exec *execs_find(CUgraphExec handle);
struct exec *execs_lock(CUgraphExec handle);
void exec_unlock(struct exec *exec); /* Does nothing for NULL. */
struct exec *execs_remove(CUgraphExec handle);

/* Removes and frees it, and destroys its source if that was kept for it alone. */
void execs_discard(CUgraphExec handle);

/* Returns an exec for which `matches` holds. That runs under a lock, and must make no CUDA call. */
struct exec *execs_search(bool (*matches)(struct exec *exec, const void *argument), const void *argument);

void exec_free(struct exec *exec);
DEFINE_AUTO(struct exec *, exec_free)

struct node *exec_find_node(const struct exec *exec, CUgraphNode source);

/* With NULL, notes that the node has its own kernel. */
void exec_note_twin(struct exec *exec, struct node *node, const struct function *function);

/* Gives nodes that hold twins their own kernels back. */
void exec_restore(struct exec *exec, struct node *begin, struct node *end);

/* Restores every node, stops tracing the exec, and says why in the diagnostics. */
void exec_give_up(struct exec *exec, const char *cause);

/* Whether a graph has a twin that we cannot take out of it, and so may run that at any time. */
bool execs_have_stray_twins(void);

/* After a trace. Returns whether no graph holds a twin any more. It passes over those that another thread is using. */
bool execs_restore_all(void);

/* Before we unsubscribe, with no hook running. Destroys the sources that only we were keeping. */
void execs_forget(void);
