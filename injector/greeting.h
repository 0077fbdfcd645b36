/* Tells the daemon who this process is. */
#pragma once

#include <stdbool.h>

#include "common/failure.h"
#include "injector/descriptor.h"

/* Connects, and joins the launcher's session or starts one. */
int greeting_connect(struct descriptor *out, struct failure *why);

/* The same, on a connection that the caller has made. */
int greeting_send(struct descriptor socket, struct failure *why);

/*
 * After the daemon was lost for this `cause`, says so on a new connection. A restarted daemon gets a new session.
 * The same one is joined again only if it `had_stalled`: otherwise it has ended the trace, and the result is -EALREADY.
 * It waits for as long as the connection lasts.
 */
int greeting_resume(struct descriptor socket, bool had_stalled, const char *cause);

/* Opens a control connection, on which the process waits to be attached. */
int greeting_register(struct descriptor socket);
