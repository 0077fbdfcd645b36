/* Checks the URL, keeps credentials out of it, and fills in the scheme and the database. */
#include "client/push/address.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "client/cli.h"

#define EXAMPLE "as in http://HOST:8123"

static bool has_parameter(const char *parameters, const char *name)
{
    for (const char *next = parameters; next && *next; next = strchr(next + 1, '&'))
        if (!strncasecmp(next + 1, name, strlen(name)) && next[1 + strlen(name)] == '=')
            return true;
    return false;
}

static char *trimmed(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t size = strlen(text);
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    return cli_allocated(strndup(text, size));
}

static int check(const char *host, struct failure *why)
{
    const char *parameters = strchr(host, '?');
    if (strchr(host, '@') || has_parameter(parameters, "user") || has_parameter(parameters, "password"))
        return FAIL(why, -EINVAL,
                    "other users can see a command line, so the URL may hold no credentials; set CLICKHOUSE_USER and "
                    "CLICKHOUSE_PASSWORD instead");
    for (const char *next = host; *next; next++)
        if ((unsigned char)*next <= ' ' || *next == '#')
            return FAIL(why, -EINVAL, "the URL has a space, a control character or a '#'; write it " EXAMPLE);
    if (!strcspn(host, "/?:"))
        return FAIL(why, -EINVAL, "the URL names no host; write it " EXAMPLE);
    return 0;
}

int address_parse(const char *text, struct address *address, struct failure *why)
{
    AUTO(free) char *url = trimmed(text);
    if (strlen(url) > MOST_URL_BYTES)
        return FAIL(why, -EINVAL, "a URL can be at most %d bytes long", MOST_URL_BYTES);
    bool is_secure = !strncasecmp(url, "https://", strlen("https://"));
    const char *separator = strstr(url, "://");
    if (separator && !is_secure && strncasecmp(url, "http://", strlen("http://")) != 0)
        return FAIL(why, -EINVAL, "push speaks only http and https; give the server's HTTP port, " EXAMPLE);
    const char *host = separator ? separator + strlen("://") : url;
    int err = check(host, why);
    if (err)
        return err;
    const char *scheme = is_secure ? "https" : "http", *parameters = strchr(host, '?');
    const char *database = parameters ? "&database=gputrace" : "?database=gputrace";
    snprintf(address->server, sizeof address->server, "%s://%.*s", scheme, (int)strcspn(host, "/?"), host);
    snprintf(address->url, sizeof address->url, "%s://%s%s", scheme, host,
             has_parameter(parameters, "database") ? "" : database);
    return 0;
}
