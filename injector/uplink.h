/* The connection to the daemon: a queue of frames, and the thread that sends them. */
#pragma once

#include <stdbool.h>

#include "injector/descriptor.h"
#include "proto/envelope.h"

/* Takes over a connection on which the process has been announced. */
int uplink_start(struct descriptor socket, struct failure *why);

/* False before the start, after the end, and while the daemon is lost. Nothing should be instrumented then. */
bool uplink_is_open(void);

/*
 * Differs from one trace of the process to the next, and is 0 outside them. A whole program's trace lasts while a lost
 * daemon may come back.
 */
uint32_t uplink_number(void);

/* Differs from one connection to the next, and is 0 unless it is open. */
uint32_t uplink_connection(void);

/* Whether the daemon has said that the session is at its size cap. */
bool uplink_is_capped(void);

/* Queues the envelope, and never waits. A trace with a gap would mislead, so a failure here closes the uplink. */
void uplink_send(const Wire__Envelope *envelope);

/* The same, but only if that connection is still the open one. A launch must not go on in another. */
void uplink_send_on(uint32_t connection, const Wire__Envelope *envelope);

/* For what later messages name, such as a kernel. Each later connection of the trace begins with these. */
void uplink_declare(const Wire__Envelope *envelope);

/* Bounds the queue: our own threads call it before they send in bulk. It waits no longer than the daemon may stall. */
void uplink_wait_for_room(void);

/* Whether one of our threads is waiting for the daemon. A signal handler may ask. */
bool uplink_is_awaited(void);

/* Writes as much of the queue as the socket takes at once, so that it survives a kill that comes next. */
void uplink_push(void);

/* Waits until the socket has all of the queue, or the daemon has stalled. */
void uplink_flush(void);

/* Tells the daemon that the trace is whole if it ends here, by `signal` unless that is 0, and flushes. */
void uplink_checkpoint(int signal);

/* Ends the process's trace, and waits until the daemon has stored it or has stalled. */
void uplink_finish(void);

/* Breaks the connection, so that the daemon sees the trace as cut short. */
void uplink_abandon(const char *cause);

/* Finishes it, and makes way for another. Returns -EPIPE if the daemon did not get all of the trace. */
int uplink_close(struct failure *why);

/* Lets go of the connection without closing it. In the child of a fork, forks.c does that. */
void uplink_disown(void);
