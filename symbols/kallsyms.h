/* Names for the running kernel and its modules. */
#pragma once

#include "symbols/kernel_info.h"
#include "symbols/symbol.h"

struct kallsyms;

/* `path` is /proc/kallsyms or a copy of it, or NULL for a kernel whose list is not to be had.
 * Nothing is read before the first lookup. */
struct kallsyms *kallsyms_new(const char *path);
/*
 * The list that the user gave for the kernel, or else the one at `own`. If the user's is of another
 * boot, it is moved to where the kernel lay in this one, and names nothing in modules.
 */
struct kallsyms *kallsyms_of_kernel(const struct kernel_info *kernel, const char *own);
void kallsyms_free(struct kallsyms *kallsyms);
enum name_failure kallsyms_find(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol);
/* Whether the list has a function with an address. It reads no further than the first. */
bool kallsyms_has_code(struct kallsyms *kallsyms);
/* Says that modules have come or gone. The list is read again only if an address needs that. */
void kallsyms_outdate(struct kallsyms *kallsyms);

/* The address of one of the first symbols in such a list, such as _text; or 0. */
uint64_t kallsyms_address_of(const char *path, const char *name);
struct build_id kallsyms_running_build_id(void);

struct kernel_place {
    const char *symbol;
    uint64_t address; /* 0 when nothing tells */
};

/* Where one symbol lay: by the recording, or else the list at `own`, or else the user's list. */
struct kernel_place kallsyms_place(const struct kernel_info *kernel, const char *own);
/* Whether the symbol only marks where a section of code begins or ends. */
bool kallsyms_is_edge_of_section(const char *name);
