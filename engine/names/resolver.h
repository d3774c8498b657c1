/* The loader's side of the modules: the files that are open, and what is found in them. */
#pragma once

#include "engine/store/stacks.h"
#include "symbols/binary.h"

/* A module, and what the engine knew about it when it asked. */
struct module_ref {
    struct module *module;
    struct process_ref process_ref;
    const char *const *debug_paths;
    uint64_t kernel_changes;
};

struct resolver;

struct resolver *resolver_new(const char *kallsyms_path);
/* Every module must have been forgotten. */
void resolver_free(struct resolver *resolver);
/* Closes the module's file. */
void resolver_forget(struct resolver *resolver, struct module *module);

/* Chooses the module that the next questions are about, and returns its binary if it has one. */
struct binary *resolver_select(struct resolver *resolver, const struct module_ref *module_ref);

/* These fill arrays of `count` answers, which the caller owns. Ask about many places at once. */
void resolver_name(struct resolver *resolver, const uint64_t *offsets, size_t count,
                   struct naming *namings);
/* The same for addresses as the file has them. `bounds`, unless NULL, get those of the functions.
 */
void resolver_name_addresses(struct resolver *resolver, const uint64_t *addresses, size_t count,
                             struct naming *namings, struct symbol *bounds);
/* An answer is NULL where there is no line. */
void resolver_lines(struct resolver *resolver, const uint64_t *offsets, size_t count,
                    struct frame_lines **lines);

struct frame_line frame_line_from(const struct source_place *place);
