/* What viewer says about the machine without sampling it. */
#pragma once

#include "engine/base/error.h"
#include "tui/options.h"

/*
 * For --list: prints the events whose names contain its pattern, or match it as a glob. With a
 * target, or a pattern such as usdt:FILE, those are the static probes of that.
 */
bool list_events(const struct options *options, struct error *error);
/* For --check: prints what works here and what does not. It fails when nothing can be sampled. */
bool list_abilities(struct error *error);
