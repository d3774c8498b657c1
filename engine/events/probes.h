/* Probes on functions. The kernel makes one when its event is opened and removes it on closing. */
#pragma once

#include "engine/events/wish.h"

/* `kind` is uprobe, uretprobe, kprobe or kretprobe, and `place` what follows it and a colon. */
bool probes_add(struct wishes *wishes, const char *kind, const char *place, struct error *error);
