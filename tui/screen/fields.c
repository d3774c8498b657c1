#include "tui/screen/fields.h"

#include "tui/screen/places.h"

static size_t field_count(const struct screen *screen)
{
    return screen_source(screen)->fields ? screen_source(screen)->fields->len : 0;
}

static const struct key *key_at(const struct screen *screen, size_t index)
{
    return first_query_key_for(&screen->run->first_query,
                               screen_source(screen)->fields->pdata[index]);
}

static bool is_in_topic(const struct screen *screen, const struct field *field, bool only_entries)
{
    const struct source *source = screen_source(screen);
    for (size_t event = 0; event < source->event_count; event++) {
        const struct event_kind *kind = &source->events[event];
        const struct field_place *place = &field->places[event];
        if (kind->topic == source->events[screen->query.event].topic &&
            (!only_entries || kind->role == ROLE_ENTRY) && (place->size || place->is_derived))
            return true;
    }
    return false;
}

const struct key *fields_next_key(const struct screen *screen, const struct key *key)
{
    size_t count = field_count(screen), first = key ? key->field->number : 0;
    for (size_t i = 0; i < count; i++) {
        const struct key *next = key_at(screen, (first + i) % count);
        if (!next->field->is_twin && is_in_topic(screen, next->field, false))
            return next;
    }
    return NULL;
}

/* A latency is counted under the fields of its entry. */
static bool event_has(const struct screen *screen, const struct key *key)
{
    if (screen_source(screen)->events[screen->query.event].detail == DETAIL_LATENCY)
        return is_in_topic(screen, key->field, true);
    const struct field_place *place = &key->field->places[screen->query.event];
    return place->size || place->is_derived;
}

/* Who calls a function says more than its registers, most of which hold no argument. */
static bool is_of_probes(const struct field *field)
{
    return field->is_argument || field->is_twin;
}

const struct key *fields_first_open_key(const struct screen *screen)
{
    for (size_t i = 0; i < field_count(screen); i++)
        if (event_has(screen, key_at(screen, i)) && !is_of_probes(key_at(screen, i)->field) &&
            !place_zoomed_on(screen, key_at(screen, i)))
            return key_at(screen, i);
    return NULL;
}

static const struct key *key_of_field(const struct screen *screen, const char *name)
{
    for (size_t i = 0; i < field_count(screen); i++)
        if (g_str_equal(key_at(screen, i)->field->name, name))
            return key_at(screen, i);
    return NULL;
}

const struct key *fields_syscall_key(const struct screen *screen)
{
    return key_of_field(screen, "id");
}

bool fields_have_call_objects(const struct screen *screen)
{
    const struct key *call = fields_syscall_key(screen), *object = key_of_field(screen, "object");
    return call && object && call->field->places[screen->query.event].is_derived;
}

const struct key *fields_object_key(const struct screen *screen)
{
    return key_of_field(screen, fields_have_call_objects(screen) ? "object" : "args[0]");
}
