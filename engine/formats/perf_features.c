#include "engine/formats/perf_features.h"

#include <stdlib.h>

#include "engine/formats/perf_hybrid.h"
#include "engine/ingest/tracker.h"
#include "engine/model/generic.h"
#include "symbols/machine.h"

static struct recorded_event *event_at(const struct perf_features *features, size_t index)
{
    return &g_array_index(features->events, struct recorded_event, index);
}

static void clear_event(void *event)
{
    g_free(((struct recorded_event *)event)->name);
    g_bytes_unref(((struct recorded_event *)event)->ids);
}

void perf_features_init(struct perf_features *features)
{
    *features = (struct perf_features){
        .events = g_array_new(FALSE, FALSE, sizeof(struct recorded_event)),
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .tracepoints = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .machine = OWN_MACHINE};
    g_array_set_clear_func(features->events, clear_event);
}

void perf_features_destroy(struct perf_features *features)
{
    g_array_unref(features->events);
    g_hash_table_unref(features->build_ids);
    g_hash_table_unref(features->tracepoints);
    g_free(features->host);
}

bool perf_features_add_event(struct perf_features *features, struct cursor *in, struct cursor *ids)
{
    struct cursor peek = *in;
    cursor_u32(&peek);
    uint32_t size = cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0;
    const void *attr = cursor_take(in, size);
    if (!attr || features->events->len >= MAX_EVENTS - 1)
        return false;
    struct recorded_event event = {.ids = g_bytes_new(ids->at, ids->left)};
    memcpy(&event.attr, attr, MIN(size, sizeof event.attr));
    g_array_append_val(features->events, event);
    return true;
}

static char *read_text(struct cursor *in, uint64_t size)
{
    const char *text = cursor_take(in, size);
    return text ? g_strndup(text, strnlen(text, size)) : g_strdup("");
}

static void read_names(struct perf_features *features, struct cursor in)
{
    uint32_t count = cursor_u32(&in), attr_size = cursor_u32(&in);
    for (size_t i = 0; i < MIN(count, features->events->len) && cursor_take(&in, attr_size); i++) {
        uint32_t ids = cursor_u32(&in);
        g_free(event_at(features, i)->name);
        event_at(features, i)->name = read_text(&in, cursor_u32(&in));
        cursor_take_array(&in, ids, 8);
    }
}

static void read_build_ids(struct perf_features *features, struct cursor in)
{
    enum { HAS_SIZE = 1 << 15, FIXED_PART = 36 };
    while (in.left) {
        struct perf_event_header header;
        uint8_t bytes[24];
        cursor_copy(&in, &header, sizeof header);
        cursor_u32(&in); /* pid */
        cursor_copy(&in, bytes, sizeof bytes);
        struct build_id id = build_id_make(bytes, header.misc & HAS_SIZE ? bytes[20] : 20);
        g_hash_table_insert(features->build_ids, read_text(&in, (uint64_t)header.size - FIXED_PART),
                            g_memdup2(&id, sizeof id));
    }
}

static void read_formats(struct perf_features *features, struct cursor *in, const char *subsystem)
{
    for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
        g_autofree char *format = read_text(in, cursor_u64(in));
        const char *id = strstr(format, "\nID: ");
        if (id && strlen(subsystem) < NAME_MAX)
            g_hash_table_insert(features->tracepoints,
                                GSIZE_TO_POINTER(strtoul(id + strlen("\nID: "), NULL, 10)),
                                g_strconcat(subsystem, "\n", format, NULL));
    }
}

static void read_tracing_data(struct perf_features *features, struct cursor in)
{
    cursor_take(&in, strlen(TRACING_MAGIC));
    cursor_string(&in);  /* version */
    cursor_take(&in, 6); /* byte order, and the sizes of a long and a page */
    for (int headers = 2; headers; headers--) {
        cursor_string(&in);
        cursor_take(&in, cursor_u64(&in));
    }
    read_formats(features, &in, "ftrace");
    for (uint32_t count = cursor_u32(&in); count && !in.failed; count--)
        read_formats(features, &in, cursor_string(&in));
}

static unsigned machine_named(const char *name)
{
    if (g_str_equal(name, "x86_64"))
        return EM_X86_64;
    return g_str_equal(name, "aarch64") ? EM_AARCH64 : EM_NONE;
}

void perf_features_read(struct perf_features *features, uint64_t feature, struct cursor in)
{
    g_autofree char *text = feature == FEATURE_HOSTNAME || feature == FEATURE_ARCH
                                ? read_text(&in, cursor_u32(&in))
                                : NULL;
    if (feature == FEATURE_TRACING_DATA)
        read_tracing_data(features, in);
    else if (feature == FEATURE_BUILD_ID)
        read_build_ids(features, in);
    else if (feature == FEATURE_EVENT_DESC)
        read_names(features, in);
    else if (feature == FEATURE_HOSTNAME && !features->host)
        features->host = g_steal_pointer(&text);
    else if (feature == FEATURE_ARCH)
        features->machine = machine_named(text);
    else if (feature == FEATURE_CLOCK_DATA && in.left >= sizeof features->clock_data)
        cursor_copy(&in, &features->clock_data, sizeof features->clock_data);
}

uint64_t perf_features_wall_time(const struct perf_features *features, uint64_t time)
{
    const struct perf_clock_data *data = &features->clock_data;
    uint64_t wall = data->wall_time + time - data->record_time;
    return data->version == CLOCK_DATA_VERSION && time && wall < FOREVER ? wall : 0;
}

void perf_features_update_event(struct perf_features *features, struct cursor in)
{
    enum { UPDATE_NAME = 2 };
    uint64_t what = cursor_u64(&in), id = cursor_u64(&in);
    for (size_t i = 0; what == UPDATE_NAME && i < features->events->len; i++) {
        struct recorded_event *event = event_at(features, i);
        if (!event->name && g_bytes_get_size(event->ids) >= sizeof id &&
            memcmp(g_bytes_get_data(event->ids, NULL), &id, sizeof id) == 0)
            event->name = read_text(&in, in.left);
    }
}

/* A tracepoint's subsystem, a newline and its description; or NULL. */
static const char *tracepoint_of(const struct perf_features *features,
                                 const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT
               ? g_hash_table_lookup(features->tracepoints, GSIZE_TO_POINTER(attr->config))
               : NULL;
}

static char *name_of(const struct perf_features *features, const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    const char *subsystem = tracepoint_of(features, attr),
               *format = subsystem ? strchr(subsystem, '\n') + 1 : NULL;
    char *name = event->name && *event->name ? g_strdup(event->name)
                                             : generic_name(attr->type, attr->config);
    if (!name && format && g_str_has_prefix(format, "name: "))
        name = g_strdup_printf("%.*s:%.*s", (int)(format - subsystem - 1), subsystem,
                               (int)strcspn(format + 6, "\n"), format + 6);
    return name ?: g_strdup_printf("event %u:%#llx", attr->type, attr->config);
}

static bool only_tracks(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

bool perf_is_off_cpu(const struct perf_event_attr *attr, const char *name)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
           g_str_has_prefix(name, "offcpu-time");
}

static void add_kind(const struct perf_features *features, const struct perf_event_attr *attr,
                     const char *name, struct kinds *kinds)
{
    const char *tracepoint = tracepoint_of(features, attr);
    struct event_kind *kind =
        kinds_add(kinds, name, attr, tracepoint ? strchr(tracepoint, '\n') + 1 : NULL);
    bool is_read_by_leader = attr->sample_type & PERF_SAMPLE_READ && !attr->sample_period;
    kind->has_amounts = is_read_by_leader || perf_is_off_cpu(attr, name);
    kind->tracks_time |= kind->role == ROLE_CYCLES && attr->read_format == CPU_TIME_READ_FORMAT;
}

static uint32_t add_layout(const struct recorded_event *event, struct decoder *decoder)
{
    uint32_t layout = decoder_add_layout(decoder, &event->attr, NO_EVENT);
    struct cursor ids =
        cursor_over(g_bytes_get_data(event->ids, NULL), g_bytes_get_size(event->ids));
    while (ids.left >= 8)
        decoder_add_id(decoder, cursor_u64(&ids), layout);
    return layout;
}

bool perf_features_apply(const struct perf_features *features, const struct input_request *request,
                         struct kinds *kinds, struct decoder *decoder, struct error *error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < features->events->len; i++)
        if (!only_tracks(&event_at(features, i)->attr))
            g_ptr_array_add(names, name_of(features, event_at(features, i)));
    bool picked[MAX_EVENTS];
    if (!input_pick_events(request, (const char *const *)names->pdata, names->len, picked, error))
        return false;
    struct hybrid_part parts[MAX_EVENTS];
    uint32_t layouts[MAX_EVENTS];
    size_t count = 0;
    for (size_t i = 0, named = 0; i < features->events->len; i++) {
        const struct recorded_event *event = event_at(features, i);
        uint32_t layout = add_layout(event, decoder);
        if (only_tracks(&event->attr))
            continue;
        const char *name = names->pdata[named];
        decoder_layout(decoder, layout)->is_perfs_off_cpu = perf_is_off_cpu(&event->attr, name);
        if (picked[named++]) {
            layouts[count] = layout;
            parts[count++] = (struct hybrid_part){.name = name, .attr = &event->attr};
        }
    }
    hybrid_join(parts, count);
    for (size_t i = 0; i < count; i++) {
        struct layout *layout = decoder_layout(decoder, layouts[i]);
        if (parts[i].first == i) {
            layout->event = (uint16_t)kinds->events->len;
            g_autofree char *name = hybrid_name(parts, count, i);
            add_kind(features, parts[i].attr, name, kinds);
        } else {
            layout->event = decoder_layout(decoder, layouts[parts[i].first])->event;
        }
    }
    trackers_declare(kinds);
    return true;
}
