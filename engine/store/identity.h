/*
 * Who a process is, and when it ran. The process, its tasks and its children share this, so it
 * outlasts the process, and what is learnt late holds for earlier samples too. One thread owns it.
 */
#pragma once

#include "engine/base/text.h"
#include "engine/model/process_record.h"

enum { MAX_USERS = 4, MAX_GENERATIONS = 64 };

struct usage_reading {
    uint64_t time;
    struct usage_counters counters;
};

/* Its times are on the records' clock. */
struct identity {
    unsigned references;
    int32_t pid;
    uint64_t serial;  /* the process's; 0 for a parent that is outside the target */
    uint64_t started; /* its birth or exec, or 0 when that was before the run */
    uint64_t ended;   /* its exit or next exec, or 0 */
    uint64_t born;    /* as the first reading had it; or 0 */
    struct text *name;
    struct identity *parent; /* the one that forked it; or NULL */
    int32_t parent_pid;      /* or 0 */
    bool is_fork;            /* it has not called exec, and so began with its parent's arguments */

    bool is_user_read; /* rather than inherited */
    uint8_t user_changes;
    struct text *users[MAX_USERS]; /* in their order; the last is replaced again and again */

    /* A reading may turn out to be from after the end, and so of another program. */
    struct text *cmdline, *earlier_cmdline;
    uint64_t cmdline_read_at;

    uint64_t asked_at;   /* on clock_now(); 0 if /proc has not been asked */
    bool is_usage_asked; /* ever */
    GArray *usage;       /* struct usage_reading, the latest few, oldest first; or NULL */
};

/* Returns an identity with one reference, which is the caller's. It takes one to `name`. */
struct identity *identity_new(int32_t pid, uint64_t serial, uint64_t started, struct text *name);
/* Both accept NULL. */
struct identity *identity_ref(struct identity *identity);
void identity_unref(struct identity *identity);

/* Links it to its parent, unless that would make a loop. A very long line of ancestors is cut. */
void identity_set_parent(struct identity *identity, struct identity *parent);
/* Gives it the user that `from` has now, until its own is read. */
void identity_inherit_user(struct identity *identity, const struct identity *from);
/* Takes the user that it was found to have. Earlier samples keep theirs. */
void identity_set_user(struct identity *identity, const char *user);
/* Takes in a reading, unless that is of a later program or process with the same PID. */
void identity_take_reading(struct identity *identity, const struct process_record *reading);
/* Notes its first end, and takes back a command line that was read later than that. */
void identity_end(struct identity *identity, uint64_t time);

/* Its command line, or NULL. This and the next accept NULL. */
struct text *identity_cmdline(const struct identity *identity);
/* Its user after so many changes, or NULL. */
struct text *identity_user(const struct identity *identity, unsigned changes);
/* Its memory and its ancestors', divided among those that hold them. 0 for NULL. */
size_t identity_share(const struct identity *identity);

/*
 * Returns a copy, with copies of its ancestors, for another thread to own. `copies` maps originals
 * to those made so far. It has no usage, and command lines only `with_cmdlines`.
 */
struct identity *identity_copy(const struct identity *identity, GHashTable *copies,
                               bool with_cmdlines);
