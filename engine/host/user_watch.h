/*
 * Hears from the kernel's process connector whenever a process changes its effective user, and
 * rings at every change of identity.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct user_change {
    uint64_t time; /* on the records' clock */
    int32_t pid;
    uint32_t user;
};

struct user_watch;

/*
 * Starts to listen. Returns NULL where the kernel does not tell: in a container, and before Linux
 * 6.6 to others than root.
 */
struct user_watch *user_watch_new(bool rings_at_execs);
/* Stops listening, and drops the changes that were not taken. It accepts NULL. */
void user_watch_free(struct user_watch *watch);
/* Readable after a change of user or group, or an exec if asked, until user_watch_read(). */
int user_watch_bell(const struct user_watch *watch);

/* Takes in the changes up to now. False if some were dropped. */
bool user_watch_read(struct user_watch *watch);
/* Gives the oldest change that was taken in, if it is from `time` or before. */
bool user_watch_next(struct user_watch *watch, uint64_t time, struct user_change *change);
