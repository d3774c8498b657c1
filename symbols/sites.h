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
    /* Of a cheap site: the kernel must single-step it all the same, and for x86, one more than
     * the code of the condition under which a return follows; 0 if one always does. */
    bool is_stepped;
    uint8_t condition;
    uint8_t result_register; /* of a cheap return on x86-64, in the order of its encoding */
    char *callee;            /* of a jump to another file's function, or NULL */
};

enum { SITE_CONDITIONS = 16, SITE_REGISTERS = 16 };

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
/*
 * The same for the function at an address, but each site is moved to an instruction nearby that the
 * kernel need not single-step, if there is one. At an entry the first four arguments are still
 * in their registers. At a return the result is known. The stack pointer can be any.
 */
struct sites *sites_find_cheap(const struct elf_file *file, uint64_t address, const char **trouble);
/* Whether a cheap site's condition holds for these flags. */
bool site_condition_holds(uint8_t condition, uint64_t flags);
/* The name that tracefs has for a cheap site's `result_register` on x86-64. */
const char *site_register_name(uint8_t number);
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
