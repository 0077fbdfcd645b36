/* What marks a SQLite file as a gputrace database. */
#pragma once

enum {
    FORMAT_APPLICATION_ID = 0x47505554, /* "GPUT" */
    FORMAT_VERSION = 1,                 /* PRAGMA user_version: how many migrations the file has been through. */
};
