/* Names frames on a thread of its own, so that reading a huge file stalls neither samples nor keys.
 */
#pragma once

#include "engine/profile/stacks.h"

struct loader;

struct loader *loader_new(struct stacks *stacks, const char *kallsyms_path);
/* False when it is stuck in a file: then it lives on, and the modules must too. */
bool loader_free(struct loader *loader);

/* Sends off new frames. The kernel's can wait: unlike a process, it will still be there. */
void loader_request(struct loader *loader, bool with_kernel);
/* Rings when there are answers for loader_collect(). */
int loader_bell(const struct loader *loader);
void loader_collect(struct loader *loader);
bool loader_is_busy(const struct loader *loader);
/* Takes over modules that nothing refers to any more, and frees them. */
void loader_discard(struct loader *loader, GPtrArray *modules);
