/* Each host numbers its events in its own way. Those of one name are one event here. */
#pragma once

#include "engine/formats/manifest.h"

struct event_map {
    size_t count;                 /* of the host's events so far */
    uint16_t numbers[MAX_EVENTS]; /* here, for each of them */
};

/* Whether the host's manifest has events that `kinds` lacks. */
bool event_map_needs_kinds(const struct event_map *map, struct json_object *manifest,
                           const struct kinds *kinds);
/* Maps the manifest's further events, and adds those to `kinds`. False if there is no room. */
bool event_map_extend(struct event_map *map, struct json_object *manifest, struct kinds *kinds);
