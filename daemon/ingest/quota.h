/* How much of a user's quota their database takes, its log included. */
#pragma once

#include <stdint.h>

struct store;

#define CAUSE_QUOTA "quota"
#define QUOTA_CURE \
    "free some with `gputrace rm` or `gputrace prune`, and close any program that is reading the database"

enum quota_level {
    QUOTA_AMPLE,
    QUOTA_NEARLY_FULL, /* The last tenth is kept for launches and counts, so chunks are lost. */
    QUOTA_FULL,
};

struct quota_use {
    uint64_t used_bytes;
    /* The quota, or half of the disk's room that others have left if that is less. */
    uint64_t allowed_bytes;
};

struct quota_use quota_measure(const char *database_path, uint64_t quota_bytes);

/* For a store that is in no transaction. */
enum quota_level quota_check(struct store *store, uint64_t quota_bytes);
