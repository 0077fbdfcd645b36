/* Speaks ClickHouse's HTTP interface, tries again after passing faults, and explains the others. */
#include "client/push/clickhouse.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "client/cli.h"
#include "common/clock.h"

enum {
    ATTEMPTS = 4,
    FIRST_PAUSE_MS = 100,
    PAUSE_GROWTH = 3,
    MOST_QUOTED_BYTES = 300,
};

enum http_status {
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
    HTTP_BAD_GATEWAY = 502,
    HTTP_GATEWAY_TIMEOUT = 504,
};

enum server_error {
    UNKNOWN_TABLE = 60,
    UNKNOWN_DATABASE = 81,
    UNKNOWN_USER = 192,
    WRONG_PASSWORD = 193,
    REQUIRED_PASSWORD = 194,
    TOO_MANY_SIMULTANEOUS_QUERIES = 202,
    SOCKET_TIMEOUT = 209,
    NETWORK_ERROR = 210,
    TOO_MANY_PARTS = 252,
    ALL_CONNECTION_TRIES_FAILED = 279,
    ACCESS_DENIED = 497,
    AUTHENTICATION_FAILED = 516,
};

static int explain_server_error(const struct clickhouse *server, long code, struct failure *why)
{
    const char *name = server->address->server, *text = (const char *)server->answer.body.data;
    int size = (int)strnlen(text, MOST_QUOTED_BYTES);
    size = (int)((const char *)(memchr(text, '\n', (size_t)size) ?: text + size) - text);
    if (*server->password && strstr(text, server->password))
        size = (int)strspn(text, "Code: 0123456789");
    switch (code) {
    case UNKNOWN_USER:
    case WRONG_PASSWORD:
    case REQUIRED_PASSWORD:
    case AUTHENTICATION_FAILED:
        return FAIL(why, -EACCES, "%s refused the credentials; set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD", name);
    case ACCESS_DENIED:
        return FAIL(why, -EACCES, "%s denied access; CLICKHOUSE_USER needs SELECT and INSERT on the database", name);
    case UNKNOWN_TABLE:
    case UNKNOWN_DATABASE:
        return FAIL(why, -ENOENT,
                    "%s lacks gputrace's tables; create them with share/gputrace/clickhouse/tables.sql (%.*s)", name,
                    size, text);
    case TOO_MANY_SIMULTANEOUS_QUERIES:
    case SOCKET_TIMEOUT:
    case NETWORK_ERROR:
    case TOO_MANY_PARTS:
    case ALL_CONNECTION_TRIES_FAILED:
        return FAIL(why, -EAGAIN, "%s cannot take it now; push again later to go on (%.*s)", name, size, text);
    default:
        return FAIL(why, -EIO, "%s refused a statement: %.*s", name, size, text);
    }
}

/* Only ClickHouse's own errors are quoted: another server's page could repeat the request's headers. */
static int explain_refusal(const struct clickhouse *server, struct failure *why)
{
    static const char CODE[] = "Code: ";
    const char *name = server->address->server, *text = (const char *)server->answer.body.data;
    long status = server->answer.status;
    if (status == HTTP_UNAUTHORIZED)
        return explain_server_error(server, AUTHENTICATION_FAILED, why);
    if (!strncmp(text, CODE, strlen(CODE)))
        return explain_server_error(server, strtol(text + strlen(CODE), NULL, 10), why);
    if (status >= HTTP_BAD_GATEWAY && status <= HTTP_GATEWAY_TIMEOUT)
        return FAIL(why, -EAGAIN, "%s is unavailable (HTTP %ld); push again later to go on", name, status);
    return FAIL(why, -EPROTO, "%s does not answer as ClickHouse does (HTTP %ld); give its HTTP port, usually 8123",
                name, status);
}

static int post_once(struct clickhouse *server, const char *url, struct bytes body, struct failure *why)
{
    struct failure cause;
    int err = http_post(server->http, url, body, &server->answer, &cause);
    if (err)
        return FAIL(why, err, "no answer from %s (%s); check the URL and the server, then push again to go on",
                    server->address->server, cause.message);
    return server->answer.status == HTTP_OK ? 0 : explain_refusal(server, why);
}

static int post(struct clickhouse *server, const char *parameters, struct bytes body, struct failure *why)
{
    /* Without waiting for the end, the status could say OK ahead of an error. */
    AUTO(free) char *url = cli_format("%s&wait_end_of_query=1%s", server->address->url, parameters);
    int64_t pause_ms = FIRST_PAUSE_MS;
    for (int attempt = 1;; attempt++, pause_ms *= PAUSE_GROWTH) {
        int err = post_once(server, url, body, why);
        if (err != -EAGAIN || attempt == ATTEMPTS)
            return err;
        clock_sleep_ns(pause_ms * NS_PER_MS);
    }
}

int clickhouse_ask(struct clickhouse *server, const char *sql, char **rows, struct failure *why)
{
    AUTO(free) char *body = cli_format("%s FORMAT TabSeparated", sql);
    int err = post(server, "", (struct bytes){ (const uint8_t *)body, strlen(body) }, why);
    *rows = (char *)server->answer.body.data;
    return err;
}

int clickhouse_insert(struct clickhouse *server, const char *sql, struct bytes rows, struct failure *why)
{
    AUTO(free) char *parameters = NULL;
    size_t size = 0;
    FILE *out = cli_allocated(open_memstream(&parameters, &size));
    fprintf(out, "&insert_distributed_sync=1%s&query=", server->answers_early ? "&wait_for_async_insert=1" : "");
    for (const unsigned char *next = (const unsigned char *)sql; *next; next++)
        fprintf(out, isalnum(*next) || *next == '_' ? "%c" : "%%%02X", *next);
    fclose(out);
    int err = post(server, cli_allocated(parameters), rows, why);
    return err || !server->answer.body.size ? err : explain_refusal(server, why);
}

/* Without the line ending that a file of variables can leave. The caller frees it. */
static char *read_credential(const char *variable)
{
    const char *value = getenv(variable) ?: "";
    return cli_allocated(strndup(value, strcspn(value, "\r\n")));
}

/* An older server would refuse a setting that it lacks, so push asks first. */
static int greet(struct clickhouse *server, struct failure *why)
{
    static const char QUESTION[] =
        "SELECT 'early', count() FROM system.settings WHERE name = 'wait_for_async_insert' AND value = '0'";
    char *rows = NULL;
    int err = clickhouse_ask(server, QUESTION, &rows, why);
    if (err)
        return err;
    server->answers_early = !strcmp(rows, "early\t1\n");
    return server->answers_early || !strcmp(rows, "early\t0\n") ? 0 : explain_refusal(server, why);
}

int clickhouse_connect(struct clickhouse *server, const struct address *address, struct failure *why)
{
    AUTO(free) char *user = read_credential("CLICKHOUSE_USER");
    *server = (struct clickhouse){ .address = address, .password = read_credential("CLICKHOUSE_PASSWORD") };
    const char *unnamed_user = *server->password ? "default" : NULL;
    return http_open(*user ? user : unnamed_user, server->password, &server->http, why) ?: greet(server, why);
}

void clickhouse_release(struct clickhouse *server)
{
    http_close(server->http);
    free(server->password);
    buffer_release(&server->answer.body);
}
