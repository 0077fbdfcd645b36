/* Grants reading through ACLs, because an unprivileged daemon cannot give files away, and a user must not own them. */
#include "daemon/service/user_folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/acl.h>
#include <sys/stat.h>
#include <unistd.h>

static int grant(const char *path, acl_type_t type, uid_t reader, const char *rights)
{
    char text[96];
    snprintf(text, sizeof text, "u::rwx,u:%u:%s,g::---,m::%s,o::---", (unsigned)reader, rights, rights);
    acl_t acl = acl_from_text(text);
    int err = acl && acl_set_file(path, type, acl) == 0 ? 0 : -errno;
    acl_free(acl);
    return err;
}

int user_folder_prepare(const char *path, uid_t reader, struct failure *why)
{
    struct stat status;
    if ((mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return FAIL(why, -EIO, "gputraced cannot create the folder %s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return FAIL(why, -EIO, "%s is not a folder that gputraced owns; ask an administrator to move it away", path);
    if (reader == geteuid())
        return 0;
    int err = grant(path, ACL_TYPE_DEFAULT, reader, "r--") ?: grant(path, ACL_TYPE_ACCESS, reader, "r-x");
    if (err)
        return FAIL(why, -EIO, "gputraced cannot let you read %s: %s; its --state-dir needs a file system with ACLs",
                    path, strerror(-err));
    return 0;
}
