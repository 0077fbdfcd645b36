/* Copies and memsets: the program's calls say which are its own, and CUPTI's records say what they did. */
#pragma once

#include "injector/timeline/timeline.h"

int copies_start(struct failure *why);
void copies_stop(void);
struct hook_pair copies_hooks_for(CUpti_CallbackId id);
void copies_take_record(const CUpti_Activity *record);
