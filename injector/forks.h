/*
 * Another thread may fork at any moment. None of our locks is held across that: the program's own fork handlers run
 * after ours, and may wait for a thread that is in a CUDA or NVTX call. Our handlers in the child neither allocate nor
 * free, since not every allocator survives a fork.
 */
#pragma once

#include "injector/threads.h"

held_mutex forks_hold_off(void);

/* No child inherits what is opened and closed in this scope. Only for a few quick system calls, and no other lock. */
#define HOLD_OFF_FORKS() held_mutex held_ __attribute__((cleanup(mutex_unlock_auto), unused)) = forks_hold_off()

/* As socket_create. A child closes it, since the daemon must see the connection end with the parent. */
int forks_create_socket(int flags);

/* For a child's fork handler. Returns false if a thread of the parent's held it, so that what it guards may be torn. */
bool forks_renew_mutex(pthread_mutex_t *mutex);
