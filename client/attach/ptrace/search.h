/* Tries the threads of a process, one at a time and over and over, until one has run the errand. */
#pragma once

#include "client/attach/ptrace/errand.h"

/* Gives up after some seconds, or once `client` is no longer our parent. Returns as errand_run does. */
int search_for_thread(struct process *process, const struct errand *errand, pid_t client, uint64_t *job,
                      struct failure *why);
