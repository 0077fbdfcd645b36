/* CUPTI serves one tool at a time. This tells the user when another in the process is turned away on our account. */
#pragma once

/* Call once we have subscribed. */
void rivals_watch(void);

/* Call once we have let CUPTI go. */
void rivals_admit(void);
