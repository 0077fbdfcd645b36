/* Reads process ids between commas and blanks. */
#include "client/attach/pids.h"

#include <limits.h>
#include <string.h>

#include "client/cli.h"
#include "common/option_value.h"

#define SEPARATORS ", \t\r\n"

static void add(struct pid_list *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->pids[i] == pid)
            return;
    list->pids = cli_allocated(reallocarray(list->pids, list->count + 1, sizeof *list->pids));
    list->pids[list->count++] = pid;
}

void pid_list_add_word(struct pid_list *list, const char *word)
{
    AUTO(free) char *copy = cli_format("%s", word);
    char *rest = NULL;
    for (char *text = strtok_r(copy, SEPARATORS, &rest); text; text = strtok_r(NULL, SEPARATORS, &rest)) {
        uint64_t pid;
        if (number_parse(&pid, text, 1, NULL) != 0 || pid > INT_MAX)
            cli_misuse("'%s' is no process id; `gputrace ps` lists the GPU processes", text);
        add(list, (pid_t)pid);
    }
}
