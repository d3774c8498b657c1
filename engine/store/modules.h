/* A module is a body of code that offsets are counted in: a file, the kernel, or generated code. */
#pragma once

#include "engine/base/table.h"
#include "engine/base/text.h"
#include "engine/model/code.h"
#include "engine/model/record.h"
#include "engine/model/runtime_function.h"
#include "symbols/origin.h"
#include "symbols/source_owner.h"

/* Modules that are always there. */
enum {
    MODULE_KERNEL = 1,
    MODULE_UNKNOWN,
    MODULE_ANONYMOUS,
    MODULE_NAMED, /* frames that came with their names */
    FIXED_MODULES
};

struct module {
    /* These never change, so the loader may read them. */
    enum code_kind kind;
    struct text *name;
    struct origin origin;

    /* The engine's. */
    uint32_t id;
    struct process_ref process_ref; /* from its latest new frame */
    GArray *unnamed, *unlined;      /* ids of frames that wait to be sent to the loader */
    bool was_opened, was_missing;   /* its file, when last looked for */
    struct unwind_table *unwind_table;
    uint64_t unwind_tried_by; /* the serial of a process */
    struct fetch *fetch;      /* of its debug file, or NULL */
    struct jit *jit;          /* while code is being generated in it */
    /* For the file of a runtime; see struct runtime_type. Otherwise NULL. */
    bool (*is_machinery)(const char *symbol);
    const char *remedy; /* for its missing names, if there is a particular one */

    /* The loader's. */
    struct binary *binary;
    GList recency;
    struct source_owner owner; /* of a source file: the first process that named it */
};

struct modules {
    struct table table; /* a hash of the identity, to the module */
};

struct module_entry {
    uint64_t identity[2];
    struct module *module;
};

/* Starts with the fixed modules. */
void modules_init(struct modules *modules);
/* Returns the id of the module with this origin. If it is new, it gets a copy of the origin. */
uint32_t modules_add(struct modules *modules, enum code_kind kind, const struct origin *origin);
/* The same for the source file of a runtime's function. */
uint32_t modules_add_source(struct modules *modules, const struct runtime_function *function);
/*
 * Returns the id of the module that a record maps, and adds it if it is new. Memory that no file
 * describes is MODULE_ANONYMOUS.
 */
uint32_t modules_intern(struct modules *modules, const struct map_record *map);
/*
 * Takes out the modules that are not to be kept (all, without `keep`) and returns them. The caller
 * frees the array, and each module once the loader is done with it.
 */
GPtrArray *modules_sweep(struct modules *modules, const bool *keep);
/* Gives a module's identity. An id can be swept and used again, but an identity cannot. */
void modules_identity(const struct modules *modules, uint32_t id, uint64_t identity[2]);
/* The module with that identity, or NULL when it has been swept. */
struct module *modules_find(const struct modules *modules, const uint64_t identity[2]);
/* Frees a module that has been swept. Its binary is the loader's to close beforehand. */
void module_free(struct module *module);

/* The module with this id, or NULL for 0 and for an id that was swept. A module never moves. */
static inline struct module *modules_at(const struct modules *modules, uint32_t id)
{
    return ((struct module_entry *)table_at(&modules->table, id))->module;
}
