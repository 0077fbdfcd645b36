/* The parts that describe Hopper. */
#pragma once

#include "sass/arch.h"

extern const struct sass_arch sm90_arch;
extern const struct sass_decoder_tables sm90_decoder_tables;
extern const struct sass_encodings sm90_encodings;
