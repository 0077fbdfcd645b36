/* A folder with a database for each rank, read as one. */
#pragma once

#include <glob.h>
#include <stdbool.h>

#include "schema/database.h"

#define RANK_FOLDER_PREFIX "gputrace-"
/* Of a link to the file that a rank is still recording, on its node's own disk. */
#define RANK_FOLDER_LIVE_EXTENSION ".live"

/* Whether `path` is a folder, or ends with a slash to ask for one. */
bool rank_folder_is_named(const char *path);

/* Gives the paths of its *.db files, oldest first and with a NULL after them. It fails if there are none. */
int rank_folder_list(const char *folder, char ***paths, struct failure *why);
void rank_folder_free_list(char **paths);
DEFINE_AUTO(char **, rank_folder_free_list)

/* Both open a private copy of all its sessions, numbered in the order of the list. */
int rank_folder_open_list(char *const *paths, sqlite3 **out, struct failure *why);
int rank_folder_open(const char *folder, sqlite3 **out, struct failure *why);

/* The job's folder here that was last written to, for the caller to free. NULL if none is newer than the database. */
char *rank_folder_find_newer(const char *database_path);

/* Finds the links of `folder`, or if that is NULL, of every job's folder here. `links` starts zeroed. */
void rank_folder_find_links(const char *folder, glob_t *links);
