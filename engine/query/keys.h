/* The things that samples can be grouped and filtered by. A new one is an entry in keys.c. */
#pragma once

#include "engine/host/topology.h"
#include "engine/model/kinds.h"

struct resolved_cell;
struct selection;

struct value {
    uint64_t id;       /* the same for the same thing in every snapshot */
    int64_t number;    /* of a numeric key */
    struct text *text; /* the value itself, or what a number stands for; may be NULL */
};

enum key_id {
    KEY_SYMBOL,
    KEY_DSO,
    KEY_COMM,
    KEY_PROCESS,
    KEY_PID,
    KEY_TID,
    KEY_CPU,
    KEY_SRCLINE,
    KEY_SRCFILE,
    KEY_CGROUP,
    KEY_CGROUP_UNIT,
    KEY_SOCKET,
    KEY_NODE,
    KEY_CMDLINE,
    KEY_USER,
    KEY_PARENT,
    KEY_HOST,
    NAMED_KEYS,
    KEY_INLINED =
        NAMED_KEYS, /* stands in for the symbol where inlined functions count as their own */
    FIXED_KEYS,
};

struct key {
    const char *name, *alias; /* for -s, JSON and CSV */
    const char *title;
    const char *label, *label_title; /* the same for the text beside a number */
    struct value (*of)(const struct resolved_cell *resolved);
    const struct field *field;                        /* in place of `of` */
    int (*of_location)(struct cpu_location location); /* likewise */
    /* Likewise, where the value depends on what the stack of a wait tells. */
    struct value (*of_wait)(const struct selection *selection,
                            const struct resolved_cell *resolved);
    bool numeric; /* but a value with a text and no label is that text: it has no number */
    bool needs_lines;
    bool needs_identity; /* of each sampled process, from /proc */
    bool of_code;        /* depends on the frame alone */
};

extern const struct key fixed_keys[FIXED_KEYS];

/* The keys of the Waits view. The first five are also the places of a row's values there. */
enum wait_key_id {
    WAIT_KEY_THREAD, /* its id is its number, as a waker's is */
    WAIT_KEY_REASON,
    WAIT_KEY_OBJECT,
    WAIT_KEY_WAKER,
    WAIT_KEY_IDLE,
    WAIT_KEY_POOL, /* the threads whose names differ at most in a number at the end */
    WAIT_KEY_WAKING_POOL,
    WAIT_KEYS,
};

extern const struct key wait_keys[WAIT_KEYS];

/* How much of a thread's name is that of its pool. */
static inline size_t pool_name_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 1 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

/* Whether it tells a row of the Waits view's waiters. */
static inline bool key_is_of_waiters(const struct key *key)
{
    return key == &wait_keys[WAIT_KEY_THREAD] || key == &wait_keys[WAIT_KEY_POOL];
}

/* The key that groups by a tracepoint's field, which must outlive it. */
struct key key_for_field(const struct field *field);

/* The fixed key with this name or alias, in any case; or NULL. */
const struct key *key_named(const char *name);
/* Whether any of these keys is a source line or a source file. */
bool keys_show_source(const struct key *const keys[], size_t count);
/* Takes a reference to the text of each value, or with a `change` of -1 drops one. */
void values_hold(const struct value *values, size_t count, int change);

/* Whether its values are functions, with or without the inlined ones. `key` may be NULL. */
static inline bool key_is_symbol(const struct key *key)
{
    return key == &fixed_keys[KEY_SYMBOL] || key == &fixed_keys[KEY_INLINED];
}
