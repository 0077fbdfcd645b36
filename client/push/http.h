/* POST requests over one connection, through the machine's libcurl. */
#pragma once

#include "common/bytes.h"
#include "common/failure.h"

struct http;

struct http_answer {
    long status;
    struct buffer body; /* Ends in a zero byte, which `size` leaves out. The caller releases it. */
};

/* `user` may be NULL, for no credentials. */
int http_open(const char *user, const char *password, struct http **out, struct failure *why);

/*
 * Returns 0 if the whole of an answer came, whatever its status; -EAGAIN if the connection broke; else -EIO.
 * `why` gets only the cause, with nothing of the URL.
 */
int http_post(struct http *http, const char *url, struct bytes body, struct http_answer *answer, struct failure *why);

void http_close(struct http *http);
