/* The service's log: lines on stderr, which systemd puts in the journal. A private daemon logs nothing. */
#pragma once

#include <syslog.h>

/* Until this is called, lines are dropped. */
void log_open(void);

/* One line, from any thread. `priority` is LOG_ERR, LOG_WARNING, LOG_NOTICE or LOG_INFO. Clients' text is safe in it.
 */
__attribute__((format(printf, 2, 3))) void log_line(int priority, const char *format, ...);
