/* The service's settings, as systemd/gputraced.conf describes them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/failure.h"

#define CONFIG_DEFAULT_PATH "/etc/gputrace/gputraced.conf"
#define UNLIMITED UINT64_MAX

struct limits {
    uint64_t quota_bytes;
    uint64_t keep_bytes;
    uint64_t keep_ns;
    uint64_t connections;
};

/* Starts zeroed, which gives everyone the defaults. So does a limit of 0. */
struct config {
    struct limits everyone;
    struct user_limits *users;
};

/* Leaves `config` as it was if it fails. A NULL path means the default file, which need not exist. */
int config_load(struct config *config, const char *path, struct failure *why);

struct limits config_limits(const struct config *config, uid_t uid);

void config_release(struct config *config);
