/* Measures files and not rows, because a reader who holds up checkpoints makes the log grow without bound. */
#include "daemon/ingest/quota.h"

#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "daemon/ingest/store.h"

static uint64_t file_bytes(const char *database_path, const char *suffix)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s%s", database_path, suffix);
    return stat(path, &status) == 0 ? status.st_size : 0;
}

struct quota_use quota_measure(const char *database_path, uint64_t quota_bytes)
{
    struct quota_use use = {
        .used_bytes =
            file_bytes(database_path, "") + file_bytes(database_path, "-wal") + file_bytes(database_path, "-shm"),
        .allowed_bytes = quota_bytes,
    };
    struct statvfs disk;
    if (quota_bytes != UINT64_MAX && statvfs(database_path, &disk) == 0)
        use.allowed_bytes = MIN(quota_bytes, (use.used_bytes + (uint64_t)disk.f_bavail * disk.f_frsize) / 2);
    return use;
}

static enum quota_level measure_level(const struct store *store, uint64_t quota_bytes)
{
    struct quota_use use = quota_measure(store_path(store), quota_bytes);
    if (use.used_bytes >= use.allowed_bytes)
        return QUOTA_FULL;
    return use.used_bytes >= use.allowed_bytes - use.allowed_bytes / 10 ? QUOTA_NEARLY_FULL : QUOTA_AMPLE;
}

/* The log keeps its size when it starts over, so much of it may be unused. */
enum quota_level quota_check(struct store *store, uint64_t quota_bytes)
{
    if (quota_bytes == UINT64_MAX || measure_level(store, quota_bytes) == QUOTA_AMPLE)
        return QUOTA_AMPLE;
    store_empty_log(store, false);
    return measure_level(store, quota_bytes);
}
