/* The syntax of -e. */
#pragma once

#include "engine/events/event_spec.h"

/* Adds the events of a list such as "{cycles,instructions}:u,sched:*". `filter` may be NULL. */
bool syntax_parse(struct event_specs *specs, const char *list, const char *filter,
                  struct error *error);
