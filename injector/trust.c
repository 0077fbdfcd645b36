/* Checks a listener's user, and who could have made each folder on the way to its socket. */
#include "injector/trust.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "injector/forks.h"
#include "proto/socket.h"

static bool is_trusted(uid_t user)
{
    return user == 0 || user == geteuid();
}

static bool lets_others_write(const struct stat *folder)
{
    return folder->st_mode & (S_IWGRP | S_IWOTH);
}

/* The last folder may be the listener's, if only a trusted user could have made it. */
static bool is_reserved_for(uid_t listener, char *path)
{
    struct stat parent, link, folder;
    if (*path != '/' || stat("/", &parent))
        return false;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/', parent = folder) {
        *slash = '\0';
        bool is_shared = lets_others_write(&parent);
        if (lstat(path, &link) || stat(path, &folder) || !is_trusted(parent.st_uid) ||
            (is_shared && !(parent.st_mode & S_ISVTX && is_trusted(link.st_uid))))
            return false;
    }
    return !lets_others_write(&parent) && (is_trusted(parent.st_uid) || parent.st_uid == listener);
}

static bool has_trusted_listener(int fd, const char *path)
{
    struct ucred listener;
    struct sockaddr_un copy = { 0 };
    strncpy(copy.sun_path, path, sizeof copy.sun_path - 1);
    return socket_peer(fd, &listener) == 0 &&
           (is_trusted(listener.uid) || is_reserved_for(listener.uid, copy.sun_path));
}

int trust_connect(const char *path, int timeout_ms, struct failure *why)
{
    int fd = socket_connect_with(forks_create_socket, path, timeout_ms, why);
    if (fd < 0 || has_trusted_listener(fd, path))
        return fd;
    close(fd);
    return FAIL(why, -EPERM, "any user could be listening at %s", path);
}
