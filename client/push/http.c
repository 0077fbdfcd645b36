/* Loads libcurl only now, so that no other command needs it or its many dependencies. */
#include "client/push/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>

#include "client/cli.h"

enum {
    CONNECT_TIMEOUT_S = 10,
    SILENCE_TIMEOUT_S = 300,
    MOST_ANSWER_BYTES = 1 << 20,
};

#define CURL_FUNCTIONS(X) \
    X(easy_init)          \
    X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror) X(easy_cleanup) X(slist_append) X(slist_free_all)

struct http {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(DECLARE)
    CURL *curl;
    struct curl_slist *headers;
};

static int load_library(struct http *http, struct failure *why)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW) ?: dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    if (!library)
        return FAIL(why, -ENOENT, "push needs libcurl.so.4, which cannot be loaded; install libcurl4 or libcurl");
#define LOAD(name) (http->name = dlsym(library, "curl_" #name)) &&
    return CURL_FUNCTIONS(LOAD) 1 ? 0 : FAIL(why, -ENOENT, "%s; reinstall libcurl", dlerror());
}

static size_t keep_answer(char *data, size_t unit, size_t count, void *context)
{
    struct buffer *body = context;
    size_t size = unit * count;
    return body->size + size <= MOST_ANSWER_BYTES && buffer_append(body, data, size) == 0 ? size : 0;
}

/* Redirects stay off, so the credentials go nowhere else. */
static void configure(struct http *http, const char *user, const char *password)
{
    http->headers = cli_allocated(http->slist_append(NULL, "Content-Type: application/octet-stream"));
    /* Otherwise each large request first waits for leave to send its body. */
    http->headers = cli_allocated(http->slist_append(http->headers, "Expect:"));
    http->easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->headers);
    http->easy_setopt(http->curl, CURLOPT_USERAGENT, "gputrace/" GPUTRACE_VERSION);
    http->easy_setopt(http->curl, CURLOPT_WRITEFUNCTION, keep_answer);
    http->easy_setopt(http->curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    http->easy_setopt(http->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    http->easy_setopt(http->curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_S);
    const char *authorities = getenv("CURL_CA_BUNDLE");
    if (authorities && *authorities)
        http->easy_setopt(http->curl, CURLOPT_CAINFO, authorities);
    if (user) {
        http->easy_setopt(http->curl, CURLOPT_USERNAME, user);
        http->easy_setopt(http->curl, CURLOPT_PASSWORD, password);
    }
}

int http_open(const char *user, const char *password, struct http **out, struct failure *why)
{
    AUTO(free) struct http *http = cli_allocated(calloc(1, sizeof *http));
    int err = load_library(http, why);
    if (err)
        return err;
    http->curl = cli_allocated(http->easy_init());
    configure(http, user, password);
    *out = TAKE(http);
    return 0;
}

static int classify(CURLcode result)
{
    switch (result) {
    case CURLE_COULDNT_CONNECT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
        return -EAGAIN;
    default:
        return -EIO;
    }
}

int http_post(struct http *http, const char *url, struct bytes body, struct http_answer *answer, struct failure *why)
{
    answer->body.size = 0;
    http->easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    http->easy_setopt(http->curl, CURLOPT_POSTFIELDS, body.data);
    http->easy_setopt(http->curl, CURLOPT_WRITEDATA, &answer->body);
    CURLcode result = http->easy_setopt(http->curl, CURLOPT_URL, url) ?: http->easy_perform(http->curl);
    if (result != CURLE_OK)
        return FAIL(why, classify(result), "%s",
                    result == CURLE_WRITE_ERROR ? "Its answer is too long" : http->easy_strerror(result));
    http->easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &answer->status);
    *(uint8_t *)cli_allocated(buffer_reserve(&answer->body, 1)) = 0;
    return 0;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    http->easy_cleanup(http->curl);
    http->slist_free_all(http->headers);
    free(http);
}
