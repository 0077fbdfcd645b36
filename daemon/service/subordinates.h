/* The further ids that /etc/subuid gives a user, for rootless containers. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct subordinate_range {
    uid_t first_id;
    char owner_name[LOGIN_NAME_MAX];
};

/* Reads only that file. Returns false if the id is in no range. */
bool subordinates_find_range(uid_t uid, struct subordinate_range *out);

/*
 * The user whose database and limits serve an id of the range: itself, unless it is only a subordinate.
 * This may wait for a directory server, and any thread may call it.
 */
uid_t subordinates_find_owner(uid_t uid, const struct subordinate_range *range);
