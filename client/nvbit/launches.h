/* The walk over a session's launches that hands each to the tool. */
#pragma once

#include "client/export/gaps.h"
#include "client/nvbit/tool.h"

/* Prints each process as the tool would have, one after another. Launches with flaws are added to `gaps`. */
int nvbit_print_processes(struct nvbit_job *job, struct export_gaps *gaps);
