/* The loader's side of the modules: the files that are open, and what is found in them. */
#pragma once

#include "engine/model/source.h"
#include "engine/store/stacks.h"
#include "symbols/vmlinux.h"

/* A module, and what the engine knew about it when it asked. */
struct module_ref {
    struct module *module;
    struct process_ref process_ref;
    const char *const *debug_paths;
    uint64_t kernel_changes;
};

struct resolver;

/* Takes what the source knows of its kernel. */
struct resolver *resolver_new(const struct source *source);
/* Every module must have been forgotten. */
void resolver_free(struct resolver *resolver);
/* Closes the module's file. */
void resolver_forget(struct resolver *resolver, struct module *module);

/* Chooses the module that the next questions are about, and returns its binary if it has one. */
struct binary *resolver_select(struct resolver *resolver, const struct module_ref *module_ref);
/* The file that answers for the module: its binary, or a vmlinux that is open; or NULL. */
struct binary *resolver_binary(const struct resolver *resolver);
/* The kernel's file, whose `binary` is NULL if there is none. The first call looks for it. */
const struct vmlinux *resolver_vmlinux(struct resolver *resolver);
/* Whether the user gave that file. */
bool resolver_has_given_vmlinux(const struct resolver *resolver);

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
