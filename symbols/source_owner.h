/*
 * A process names its own source files, and may name any. So they are read inside its root and with
 * its user's rights, as root.h does for a binary.
 */
#pragma once

#include "symbols/origin.h"

/* What is needed of a process to read its sources. It starts as zeroes. */
struct source_owner {
    char *directory; /* its working directory; NULL while nothing is known */
    uid_t user;
    time_t started;
    bool shares_root; /* with viewer, so its files can be found after its end */
};

/* Looks the process up. False, and no change, if it has ended or may not be looked at. */
bool source_owner_find(struct source_owner *owner, const struct process_ref *process_ref);
/* Frees what it holds, and makes it zeroes. */
void source_owner_clear(struct source_owner *owner);
