/* The loader's side of the modules: the files that are open, and the names found in them. */
#pragma once

#include "engine/profile/stacks.h"

struct resolver;

struct resolver *resolver_new(const char *kallsyms_path);
/* Every module must have been forgotten. */
void resolver_free(struct resolver *resolver);

/* Chooses the module that the next questions are about, opening its file if need be. */
void resolver_select(struct resolver *resolver, struct module *module,
                     const struct witness *witness);
/* The caller owns the answer's texts. */
struct naming resolver_name(struct resolver *resolver, uint64_t offset);
/* Closes the module's file. */
void resolver_forget(struct resolver *resolver, struct module *module);
