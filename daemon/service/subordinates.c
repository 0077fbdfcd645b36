/* Reads the file anew each time, so that a user who is added later needs no reload. */
#include "daemon/service/subordinates.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/option_value.h"

#define SUBORDINATES_PATH "/etc/subuid"

/* A line is NAME:FIRST:COUNT. */
static bool line_gives(char *line, uid_t uid, struct subordinate_range *out)
{
    const char *name = strsep(&line, ":"), *first = strsep(&line, ":"), *count = strsep(&line, "\r\n");
    uint64_t first_id = 0, id_count = 0;
    if (!count || *name == '#' || number_parse(&first_id, first, 0, NULL) != 0 ||
        number_parse(&id_count, count, 0, NULL) != 0 || uid < first_id || uid - first_id >= id_count)
        return false;
    out->first_id = first_id;
    snprintf(out->owner_name, sizeof out->owner_name, "%s", name);
    return true;
}

bool subordinates_find_range(uid_t uid, struct subordinate_range *out)
{
    FILE *file = fopen(SUBORDINATES_PATH, "re");
    if (!file)
        return false;
    AUTO(free) char *line = NULL;
    size_t capacity = 0;
    bool is_found = false;
    while (!is_found && getline(&line, &capacity, file) > 0)
        is_found = line_gives(line, uid, out);
    fclose(file);
    return is_found;
}

uid_t subordinates_find_owner(uid_t uid, const struct subordinate_range *range)
{
    char strings[4096];
    struct passwd entry, *found = NULL;
    /* A directory's users often have ids that the default ranges overlap. */
    if (getpwuid_r(uid, &entry, strings, sizeof strings, &found) == 0 && found)
        return uid;
    uint64_t number = 0;
    if (number_parse(&number, range->owner_name, 0, NULL) == 0 && number < (uid_t)-1)
        return number;
    /* The ids of a user who is gone still count as one user's. */
    getpwnam_r(range->owner_name, &entry, strings, sizeof strings, &found);
    return found ? found->pw_uid : range->first_id;
}
