/* The course of one attach: from a launcher's request, through the process's answers, to its end. */
#pragma once

#include "daemon/control/registry.h"

/* The process must be free. Its answer is passed on to the launcher. */
void attachment_begin(struct registrant *registrant, struct peer *launcher, const Wire__AttachRequest *request);

/* Asks once, however often it is called. `reason` is for the log. */
void attachment_ask_to_end(struct registrant *registrant, const char *reason);

/* These take the process's answers, and refuse one that is out of place. */
int attachment_take_attached(struct registrant *registrant, const Wire__Outcome *outcome, struct failure *why);
int attachment_take_detached(struct registrant *registrant, const Wire__Outcome *outcome, struct failure *why);

/* Ends any attach of a process whose control connection has closed. */
void attachment_abandon(struct registrant *registrant);

/* `kind` is `outcome`, `attached` or `detached`. `failure` is NULL for a success. */
void attachment_send_outcome(struct peer *peer, Wire__Envelope__BodyCase kind, pid_t pid, const char *failure);
