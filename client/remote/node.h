/* The far end of --host and --job: `gputrace node`, which ssh or srun starts, and which runs one command. */
#pragma once

#include <sys/types.h>

#define NODE_COMMAND "node"

/* What a command needs to know about being run for another machine. It is zeroed if it is not. */
struct node_role {
    pid_t relay_pid;
    const char *trace_path; /* The database to record into, if the trace is to go home. */
};

const struct node_role *node_role(void);

/* Reads a request from stdin, has a child call `dispatch` as if it were main, and relays what it does to stdout. */
int node_main(int (*dispatch)(int argc, char **argv));
