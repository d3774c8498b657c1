#include "engine/formats/pyroscope.h"

#include <sys/random.h>

#include "engine/formats/pyroscope_series.h"
#include "push.pb-c.h"

/* Pyroscope calls a type NAME:SAMPLE_TYPE:UNIT:PERIOD_TYPE:UNIT. */
struct profile_type {
    const char *name;
    struct profile_heading heading;
    const char *held; /* a label that keeps two ways of counting the same bytes apart */
};

static const struct profile_type
    cpu = {.name = "process_cpu",
           .heading = {.sample_type = "cpu", .unit = "nanoseconds", .period_type = "cpu"}},
    off_cpu = {.name = "offcpu", .heading = {.sample_type = "offcpu", .unit = "nanoseconds"}},
    pages = {.name = "memory",
             .heading = {.sample_type = "inuse_space", .unit = "bytes", .period_type = "space"},
             .held = "memory"},
    blocks = {.name = "memory",
              .heading = {.sample_type = "inuse_space", .unit = "bytes", .period_type = "space"},
              .held = "allocations"};

static const struct profile_type *type_of(const struct event_kind *kind)
{
    if (kind->holds)
        return kind->holds == HOLDS_PAGES ? &pages : &blocks;
    if (kind->detail == DETAIL_STATE)
        return &off_cpu;
    return kind->is_clock && !kind->is_derived ? &cpu : NULL;
}

/* A second event of one type would count the same time again. */
bool pyroscope_takes(const struct source *source, size_t event)
{
    const struct profile_type *type = type_of(&source->events[event]);
    for (size_t earlier = 0; earlier < event; earlier++)
        if (type_of(&source->events[earlier]) == type)
            return false;
    return type != NULL;
}

/* Messages that follow one another merge into one, so a request grows a series at a time. */
struct requests {
    GPtrArray *bodies;
    GByteArray *open;
    size_t open_size; /* of its profiles and labels, before compression */
};

static void close_request(struct requests *requests)
{
    if (!requests->open->len)
        return;
    g_ptr_array_add(requests->bodies, g_bytes_new(requests->open->data, requests->open->len));
    g_byte_array_set_size(requests->open, 0);
    requests->open_size = 0;
}

/* GLib's own would take one of GLib's locks. */
static char *new_uuid(void)
{
    uint16_t words[8] = {0};
    if (getrandom(words, sizeof words, 0) < 0)
        return g_strdup("");
    return g_strdup_printf("%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x", words[0], words[1], words[2],
                           words[3] & 0xfff, words[4] & 0xfff, words[5], words[6], words[7]);
}

static void add_series(struct requests *requests, const struct profile_type *type,
                       const char *service, const char *host, GBytes *profile)
{
    const char *const pairs[][2] = {{"__delta__", "false"},
                                    {"__name__", type->name},
                                    {"event", type->held},
                                    {"host", host},
                                    {"service_name", service}};
    Push__Label labels[G_N_ELEMENTS(pairs)], *pointers[G_N_ELEMENTS(pairs)];
    Push__Series series = PUSH__SERIES__INIT;
    series.labels = pointers;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        push__label__init(&labels[i]);
        labels[i].name = (char *)pairs[i][0];
        labels[i].value = (char *)pairs[i][1];
        if (labels[i].value)
            pointers[series.n_labels++] = &labels[i];
    }
    g_autofree char *id = new_uuid();
    Push__Sample sample = PUSH__SAMPLE__INIT;
    sample.raw_profile.data = (uint8_t *)g_bytes_get_data(profile, &sample.raw_profile.len);
    sample.id = id;
    series.samples = (Push__Sample *[]){&sample};
    series.n_samples = 1;
    Push__Request request = PUSH__REQUEST__INIT;
    request.series = (Push__Series *[]){&series};
    request.n_series = 1;

    size_t start = requests->open->len;
    g_byte_array_set_size(requests->open,
                          (unsigned)(start + push__request__get_packed_size(&request)));
    push__request__pack(&request, requests->open->data + start);
}

static void add_event(struct requests *requests, const struct snapshot *snapshot, size_t event,
                      uint64_t wall_time, uint64_t duration)
{
    const struct event_kind *kind = &snapshot->source->events[event];
    const struct profile_type *type = type_of(kind);
    struct profile_heading heading = type->heading;
    heading.wall_time = wall_time;
    heading.duration = duration;
    if (type == &cpu)
        heading.period = kind->frequency ? SECOND / kind->frequency : kind->period;
    g_autoptr(Text) host = text_new(snapshot->source->host);
    g_autoptr(GPtrArray) all = series_collect(snapshot, event);
    for (size_t i = 0; i < all->len; i++) {
        const struct series *series = all->pdata[i];
        size_t size;
        g_autoptr(GBytes) profile = series_write(series, snapshot, &heading, &size);
        size += strlen(series->service) + strlen(host->chars);
        if (requests->open_size + size > MOST_REQUEST_BYTES)
            close_request(requests);
        add_series(requests, type, series->service, host->chars, profile);
        requests->open_size += size;
    }
}

GPtrArray *pyroscope_requests(const struct snapshot *interval, const struct snapshot *whole_run,
                              uint64_t wall_time)
{
    const struct source *source = interval->source;
    struct requests requests = {.bodies =
                                    g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                                .open = g_byte_array_new()};
    for (size_t event = 0; event < source->event_count; event++) {
        const struct snapshot *snapshot = source->events[event].holds ? whole_run : interval;
        if (snapshot && pyroscope_takes(source, event))
            add_event(&requests, snapshot, event, wall_time, interval->to - interval->from);
    }
    close_request(&requests);
    g_byte_array_unref(requests.open);
    return requests.bodies;
}
