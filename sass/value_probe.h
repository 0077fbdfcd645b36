/* The probe of `values`: a record for each register that an instruction reads, and then for each that it wrote. */
#pragma once

#include "sass/recorder.h"

void value_probe_init(struct caller *probe, const struct recorder *recorder);
