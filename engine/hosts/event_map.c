#include "engine/hosts/event_map.h"

/* A topic is known by its first event, which has its own number for a topic. */
static size_t topic_here(const struct event_map *map, struct json_object *manifest, size_t event,
                         size_t own_number)
{
    size_t topic = manifest_event_topic(manifest, event);
    if (!topic || topic > event)
        return 0;
    return topic == event ? own_number : map->numbers[topic];
}

/* Returns the number of the next event to be added if there is none. */
static size_t find(const struct event_map *map, struct json_object *manifest, const char *name,
                   const struct kinds *kinds)
{
    size_t number = 0;
    while (number < kinds->events->len &&
           !(g_str_equal(kinds_at(kinds, number)->name, name) &&
             kinds_at(kinds, number)->topic == topic_here(map, manifest, map->count, number)))
        number++;
    return number;
}

bool event_map_needs_kinds(const struct event_map *map, struct json_object *manifest,
                           const struct kinds *kinds)
{
    const char *names[MAX_EVENTS];
    size_t count = manifest_event_names(manifest, names);
    for (struct event_map trial = *map; trial.count < count; trial.count++) {
        trial.numbers[trial.count] = (uint16_t)find(&trial, manifest, names[trial.count], kinds);
        if (trial.numbers[trial.count] == kinds->events->len)
            return true;
    }
    return false;
}

bool event_map_extend(struct event_map *map, struct json_object *manifest, struct kinds *kinds)
{
    const char *names[MAX_EVENTS];
    for (size_t count = manifest_event_names(manifest, names); map->count < count; map->count++) {
        size_t number = find(map, manifest, names[map->count], kinds);
        if (number == MAX_EVENTS)
            return false;
        if (number == kinds->events->len) {
            bool picked[MAX_EVENTS] = {0};
            picked[map->count] = true;
            manifest_add_events(manifest, picked, kinds);
            kinds_at(kinds, number)->topic =
                (uint16_t)topic_here(map, manifest, map->count, number);
        }
        map->numbers[map->count] = (uint16_t)number;
    }
    return true;
}
