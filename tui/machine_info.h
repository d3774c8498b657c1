/* What viewer says about the machine without sampling it. */
#pragma once

#include "engine/base/error.h"

/* For --list: prints the events whose names contain `pattern`, or match it as a glob. */
void list_events(const char *pattern);
/* For --check: prints what works here and what does not. It fails when nothing can be sampled. */
bool list_abilities(struct error *error);
