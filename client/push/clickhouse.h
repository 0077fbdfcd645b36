/* Statements sent to a ClickHouse server. Each must be safe to repeat, since it is sent again if its answer is lost. */
#pragma once

#include <stdbool.h>

#include "client/push/address.h"
#include "client/push/http.h"

struct clickhouse {
    const struct address *address;
    char *password;
    bool answers_early; /* Its settings let it acknowledge an insert that it has only queued. */
    struct http *http;
    struct http_answer answer;
};

/* All return 0 or a negative errno. No message holds the credentials. */

/* Takes the credentials from the environment, and checks that ClickHouse is what answers. `server` starts zeroed. */
int clickhouse_connect(struct clickhouse *server, const struct address *address, struct failure *why);

/* `rows` is tab-separated text, which the caller may change, and lasts until the next statement. */
int clickhouse_ask(struct clickhouse *server, const char *sql, char **rows, struct failure *why);

/* Returns once the rows are stored, on their shards too. */
int clickhouse_insert(struct clickhouse *server, const char *sql, struct bytes rows, struct failure *why);

void clickhouse_release(struct clickhouse *server);

static inline void clickhouse_release_auto(struct clickhouse *server)
{
    clickhouse_release(server);
}
