/* How many registers a twin may have without changing whether, or how, a launch can run. */
#pragma once

#include <stdbool.h>

#include "injector/catalogue/devices.h"
#include "injector/shape.h"

/*
 * A block must still fit an SM. A grid that the GPU could hold all at once must still fit the GPU, because its blocks
 * may wait for each other. With `keeps_occupancy`, the twin takes no more of an SM than its original would.
 */
unsigned occupancy_register_limit(const struct device *device, unsigned registers, const struct shape *shape,
                                  bool keeps_occupancy);

/* Whether the GPU has the threads to hold the whole grid at once. */
bool occupancy_is_one_wave(const struct device *device, const struct shape *shape);
