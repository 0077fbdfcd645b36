/* Where in the program a call came from. The program's thread only unwinds; the collector finds the names. */
#pragma once

#include <stdint.h>

struct call_site;

void call_sites_start(void);

/* The calling thread's stack, which is kept for good. Returns NULL, with a diagnostic, if there are too many. */
struct call_site *call_site_here(void);

/* The collector's. Describes the site to the daemon the first time. Returns its id, or 0 if it has no frames. */
uint32_t call_site_send(struct call_site *site);
