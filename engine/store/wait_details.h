/*
 * The fields of a wait: its reason, its object, and the name and number of the other thread. Where
 * there is no room for all of them, the reason is what stays.
 */
#pragma once

#include "engine/store/details.h"

/* Their places in a struct detail. */
enum wait_field { WAIT_REASON, WAIT_OBJECT, WAIT_THREAD, WAIT_TID, WAIT_FIELDS };

static_assert((int)WAIT_FIELDS <= (int)MAX_TRACKED_FIELDS, "a detail has room for them");

/* As details_add(). When details run low, it gives up the thread's number, and then the names. */
uint32_t wait_details_add(struct details *details, struct detail detail);
/* The id of a detail that has the same reason as that of `id`, and "[other]" for the names. */
uint32_t wait_details_thin(struct details *details, uint32_t id);
