/* Reads what ended launches left in their slots. Only the collector's thread calls these. */
#pragma once

#include "injector/launches.h"

/* Gives each instrumented launch in the list its counts, or leaves it uncounted, and returns its slot. */
void harvest_launches(struct launch *list);

/* Notices a fault in the context, which ends its kernels without a word from CUPTI. */
void harvest_check_context(struct context *context);

/* Reports all that is missing from a launch that has been sent as finished. */
void harvest_report_losses(const struct launch *launch);

/* Sends where the warps of its running launches are. */
void harvest_positions(struct context *context);
