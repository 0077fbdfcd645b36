/* Names a process by its pid namespace and its pid there, and connects to whoever has invited it. */
#include "proto/rendezvous.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"

/* The line NSpid has its pid in each namespace, the innermost last. */
static pid_t innermost_pid(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return pid;
    AUTO(free) char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        if (!strncmp(line, "NSpid:\t", strlen("NSpid:\t")))
            pid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
    fclose(file);
    return pid;
}

int rendezvous_locate(struct rendezvous *place, pid_t pid)
{
    char path[64] = "/proc/self/ns/pid";
    if (pid != RENDEZVOUS_SELF)
        snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
    struct stat pid_namespace;
    if (stat(path, &pid_namespace) != 0)
        return -errno;
    place->address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    int length = snprintf(place->address.sun_path + 1, sizeof place->address.sun_path - 1, "gputrace/%ju/%d",
                          (uintmax_t)pid_namespace.st_ino, pid == RENDEZVOUS_SELF ? getpid() : innermost_pid(pid));
    place->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    return 0;
}

static int connect_and_check(int fd, const struct rendezvous *place, uid_t owner)
{
    struct ucred listener;
    if (connect(fd, (const struct sockaddr *)&place->address, place->size) != 0)
        return -errno;
    return socket_peer(fd, &listener) ?: (listener.uid == owner || listener.uid == 0 ? 0 : -EPERM);
}

int rendezvous_connect(socket_maker *make, const struct rendezvous *place, uid_t owner)
{
    int fd = make(SOCK_NONBLOCK);
    int err = fd < 0 ? -errno : connect_and_check(fd, place, owner);
    if (err)
        close_auto(&fd);
    return err ?: fd;
}
