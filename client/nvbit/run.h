/* What --nvbit adds to `gputrace run`. Without the option, `settings` stay zeroed and these do nothing. */
#pragma once

#include "client/nvbit/settings.h"

/* Adds what the tool needs to the user's selection, before that is settled. Fails if nvdisasm will be missed. */
int nvbit_run_select(const struct nvbit_settings *settings, struct selection *selection, struct failure *why);

/* As selection_options_text, with the tool and its variables for a later export. The caller frees it. */
char *nvbit_run_selection_text(const struct nvbit_settings *settings, const struct selection *selection);

/* Prints the tool's lines on stdout. A failure is only said, since the exit status is the program's. */
void nvbit_run_export(const struct nvbit_settings *settings, const char *database_path, int64_t session_id);
