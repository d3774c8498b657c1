/* Picks the target's records out of those in the rings. It must see them in time order. */
#pragma once

#include "engine/capture/target.h"
#include "engine/record.h"

struct scope;

/* `may_repeat`: some threads may have both an inherited and an opened copy of an event. */
struct scope *scope_new(const struct target *target, bool may_repeat);
void scope_free(struct scope *scope);
/* `id` is the kernel's id of the event that wrote the record. */
bool scope_admits(struct scope *scope, const struct record *record, uint64_t id);
/* Takes in a process that a scan of /proc found to be the target's. */
void scope_adopt(struct scope *scope, int32_t pid);
/* The target's processes, children included; NULL when the target is not a set of processes. */
GArray *scope_processes(const struct scope *scope);
