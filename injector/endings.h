/* The ways in which a process ends. Before each that we can see coming, the collector sends all that it has. */
#pragma once

/* Call each time the collector has started. No signal handler is installed, since a program could tell. */
void endings_watch(void);

/* Only the handler of exit, which waits for an attach that is under way. */
void endings_watch_exit(void);

/* Exit handlers run newest first, and ours must run before those that the driver and the runtime have set by now. */
void endings_renew_exit_handler(void);
