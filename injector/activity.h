/* CUPTI's records of kernels that have run. They time launches, and tell us that a launch's slot can be read. */
#pragma once

#include <stdbool.h>

#include "common/failure.h"

int activity_start(struct failure *why);

/* Ends the launches whose records CUPTI is ready to give. `forced` also takes the records of those still running. */
void activity_poll(bool forced);
