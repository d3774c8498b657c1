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
/* The caller owns the answers. */
struct naming resolver_name(struct resolver *resolver, uint64_t offset);
/* The same for an address as the file has it. Sets the function's bounds too. */
struct naming resolver_name_address(struct resolver *resolver, uint64_t address,
                                    struct symbol *bounds);
/* NULL when there is no line. */
struct frame_lines *resolver_lines(struct resolver *resolver, uint64_t offset);

struct frame_line frame_line_from(const struct source_place *place);
