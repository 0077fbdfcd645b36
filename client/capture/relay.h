/* Stands between a session's processes and the daemon, and copies what they send into a capture. */
#pragma once

#include "client/capture/capture.h"

struct relay;

/* The arguments must outlive it. */
int relay_start(const char *daemon_socket_path, const char *session_token, struct capture_writer *writer,
                struct relay **out, struct failure *why);

const char *relay_socket_path(const struct relay *relay);

/* Once it returns, every process that has connected is known to the daemon, so the session may end. */
void relay_stop_accepting(struct relay *relay);

/* Hangs up on whoever is left. Once it returns, nothing more is added to the capture. */
void relay_free(struct relay *relay);
DEFINE_AUTO(struct relay *, relay_free)
