/* A program may close one of our descriptors, and then open something of its own under that number. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/failure.h"

/* All zeroes is none. */
struct descriptor {
    int fd;
    dev_t device;
    ino_t inode;
};

static inline struct descriptor descriptor_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (struct descriptor){ fd, status.st_dev, status.st_ino } : (struct descriptor){ 0 };
}

/* Whether its number still stands for the same file. */
static inline bool descriptor_is_ours(struct descriptor own)
{
    if (!own.inode)
        return false;
    struct descriptor now = descriptor_of(own.fd);
    return now.inode == own.inode && now.device == own.device;
}

static inline int descriptor_check(struct descriptor own, struct failure *why)
{
    return descriptor_is_ours(own) ? 0 : FAIL(why, -EBADF, "the program closed our connection to gputraced");
}

static inline void descriptor_close(struct descriptor *own)
{
    if (descriptor_is_ours(*own))
        close(own->fd);
    *own = (struct descriptor){ 0 };
}

static inline void descriptor_close_auto(struct descriptor *own)
{
    descriptor_close(own);
}
