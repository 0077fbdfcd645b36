/* Where traces are kept: in the file that the user names, else with the service, else in ./gputrace.db. */
#pragma once

#include <argp.h>
#include <limits.h>
#include <stdbool.h>

#include "client/remote/options.h"
#include "schema/database.h"

/* Starts zeroed, and is filled by LOCATION_PARSER from --db, --socket, --host, --job and their variables. */
struct location {
    char database_path[PATH_MAX]; /* Once parsed, the file or folder to use if the service is not. */
    bool is_database_named;
    const char *database_option;
    struct nodes nodes;
    const char *socket_path;
    bool is_socket_an_option;
};

/* If the options name other machines, it runs the command there and exits, much as --help does. */
extern const struct argp LOCATION_PARSER;

/* A connection on which gputraced has answered Hello. */
struct greeted_daemon {
    int fd;
    char database_path[PATH_MAX];
};

/* Closes `fd` if it fails. */
int location_greet(int fd, struct greeted_daemon *out, struct failure *why);

/* Returns 1 if traces are kept with the service, 0 if in `database_path`, or a negative errno. */
int location_find_service(const struct location *location, struct greeted_daemon *out, struct failure *why);

/* Likewise, but it gives only the path of the one or the other. */
int location_find_path(const struct location *location, char path[static PATH_MAX], struct failure *why);

/* With no service, the job's folder to use in place of `database_path`, for the caller to free. Else NULL. */
char *location_guess_folder(const struct location *location);

/* A folder is opened as one database. With --job, the views show only that job's sessions. */
int location_open_database(const struct location *location, sqlite3 **out, struct failure *why);

/* The service's socket as a program in another folder must name it. The caller frees it. */
char *location_absolute_socket_path(const struct location *location);

/* The options, each after a space, that lead another command to the same place. The caller frees them. */
char *location_options_text(const struct location *location);
