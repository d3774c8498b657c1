/* The syntax of -e. */
#pragma once

#include "engine/events/wish.h"

/* Adds the events of a list such as "{cycles,instructions}:u,sched:*". `filter` may be NULL. */
bool spec_parse(struct wishes *wishes, const char *list, const char *filter, struct error *error);
