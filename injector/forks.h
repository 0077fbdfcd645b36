/*
 * Another thread may fork at any moment. None of our locks is held across that: the program's own fork handlers run
 * after ours, and may wait for a thread that is in a CUDA or NVTX call. Our handlers in the child neither allocate nor
 * free, since not every allocator survives a fork.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* As socket_create. A child closes it, since the daemon must see the connection end with the parent. */
int forks_create_socket(int flags);

/* As open and close, for a file that a child must close. */
int forks_open_file(const char *path, int flags);
void forks_close_file(int fd);

/* For a child's fork handler. Returns false if a thread of the parent's held it, so that what it guards may be torn. */
bool forks_renew_mutex(pthread_mutex_t *mutex);
