/* Puts planned events on the list, each on CPUs or on threads, and opens them. */
#pragma once

#include "engine/capture/capture.h"

/*
 * Opens the events of an addition, or with NULL those of the request, disabled and incoming. With
 * `only_replaces` it leaves out those that do not change with stacks. If it fails, some may be left
 * on the list.
 */
bool open_specs(struct capture *capture, const struct addition *addition, bool only_replaces,
                struct error *error);
