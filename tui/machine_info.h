/* What viewer says about the machine without sampling it. */
#pragma once

#include "engine/base/error.h"

/* --list */
void list_events(const char *pattern);
/* --check. It fails when nothing at all can be sampled. */
bool list_abilities(struct error *error);
