/* Puts planned events on the list, each on CPUs or on threads, and opens them. */
#pragma once

#include "engine/capture/capture.h"

enum wanted_specs {
    SPECS_ALL,       /* but for those that the capture does not watch now */
    SPECS_REPLACING, /* those that change with stacks */
    SPECS_UNWATCHED, /* those that the capture does not watch now */
};

/*
 * Opens the events of an addition, or with NULL those of the request, disabled and incoming. If it
 * fails, some may be left on the list.
 */
bool open_specs(struct capture *capture, const struct addition *addition, enum wanted_specs wanted,
                struct error *error);
