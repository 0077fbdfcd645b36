/* Removes sessions from a user's database and shrinks the file, in steps between which traces are still stored. */
#pragma once

#include "daemon/accounts.h"
#include "daemon/ingest/purge.h"

struct removal {
    struct job job; /* Its `error` and `why` are the removal's. */
    struct purge purge;
    struct account *account;
    void (*done)(struct removal *removal);
    void *owner;
};

struct purge_rule removal_rule_of_retention(const struct account *account);

/* The account must have a writer. Unless this fails, `done` is called later, and the removal is freed after it. */
int removal_start(struct account *account, struct purge_rule rule, void (*done)(struct removal *removal), void *owner,
                  struct failure *why);
