/* The instructions at which a function is entered and left, found by reading its code. */
#pragma once

#include "symbols/debug_file.h"

enum site_kind {
    SITE_ENTRY,
    SITE_LOOP_ENTRY, /* an entry that the function's own loop comes back to */
    SITE_RETURN,
    SITE_JUMP, /* a tail call to code that this file does not tell */
};

/* At every site the stack pointer and the return address are those of the call. */
struct site {
    uint64_t offset; /* in the file */
    enum site_kind kind;
    bool is_shared; /* it is in a function reached by a tail call, which others may call too */
    bool is_go;     /* the stack can move between the entry and the exit */
    char *callee;   /* of a jump to another file's function, or NULL */
};

struct sites {
    GArray *list;         /* struct site; empty when no function has the name */
    const char *obstacle; /* why the exits cannot all be told, or NULL */
    bool has_resolver;    /* one of the functions only chooses among implementations */
};

/*
 * Finds the sites of every function that answers to `name` (see lookup_matches()), or of the one
 * at an address written as 0x1234. `path` and `search` lead to the file's debug file. NULL, with
 * the `trouble` of helper_call(), when the helper fails.
 */
struct sites *sites_find(const struct elf_file *file, const char *path,
                         const struct debug_search *search, const char *name, const char **trouble);
/* False only if it is certain that other files can call no function of that name in this one. */
bool sites_may_be_exported(const struct elf_file *file, const char *name);

struct sites *sites_new(void);
void sites_free(struct sites *sites);

static inline struct site *sites_at(const struct sites *sites, size_t index)
{
    return &g_array_index(sites->list, struct site, index);
}

static inline bool site_is_entry(const struct site *site)
{
    return site->kind == SITE_ENTRY || site->kind == SITE_LOOP_ENTRY;
}

typedef struct sites Sites;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sites, sites_free)
