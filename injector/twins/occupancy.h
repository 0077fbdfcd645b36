/* How many registers a twin may have without changing whether, or how, a launch can run. */
#pragma once

#include <stdbool.h>

#include "injector/catalogue/devices.h"
#include "injector/shape.h"

/*
 * A block must still fit an SM. A grid that the GPU could hold all at once must still fit the GPU, because its blocks
 * may wait for each other. A cooperative one keeps its occupancy, since it may have been given only some of the SMs.
 */
unsigned occupancy_register_limit(const struct device *device, unsigned registers, const struct shape *shape,
                                  bool is_cooperative);
