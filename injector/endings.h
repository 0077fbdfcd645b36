/* The ways in which a process ends. Before each that we can see coming, the collector sends all that it has. */
#pragma once

/* Call once the collector runs. No signal handler is installed, since a program could tell. */
void endings_watch(void);

/* Exit handlers run newest first, and ours must run before those that the driver and the runtime have set by now. */
void endings_renew_exit_handler(void);
