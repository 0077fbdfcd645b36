/* Applies retention to every user's database, and closes those that nobody uses. */
#pragma once

#include "daemon/accounts.h"

/* Makes a sweep due for each database in the state folder. */
void housekeeping_sweep_all(struct accounts *accounts);

/* Starts a little of what is due. It is called a few times a second. */
void housekeeping_advance(struct accounts *accounts);
