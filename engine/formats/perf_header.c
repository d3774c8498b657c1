#include "engine/formats/perf_header.h"

#include <assert.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "engine/capture/decode.h"
#include "engine/host/cpu_map.h"

/* perf 6.1 refuses anything longer. */
enum { ATTR_SIZE = 128 };

/* Derived events are left out, since a reader derives them again. */
static size_t count_written_events(const struct source *source)
{
    size_t count = 0;
    for (size_t event = 0; event < source->event_count; event++)
        count += !source->events[event].is_derived;
    return count;
}

static void put_bytes(GByteArray *out, const void *bytes, size_t size)
{
    g_byte_array_append(out, bytes, (unsigned)size);
}

void perf_put_padded(GByteArray *out, const char *string)
{
    put_bytes(out, string, strlen(string));
    put_bytes(out, &(uint64_t){0}, 8 - strlen(string) % 8);
}

static void put_attr(GByteArray *out, const struct source *source, size_t event)
{
    const struct event_kind *kind = &source->events[event];
    union {
        struct perf_event_attr attr;
        uint8_t bytes[ATTR_SIZE];
    } written = {.bytes = {0}};
    written.attr = (struct perf_event_attr){
        .type = kind->attr.type,
        .size = ATTR_SIZE,
        .config = kind->attr.config,
        .sample_period = kind->attr.sample_period,
        .freq = kind->attr.freq,
        .sample_type = WRITTEN_FIELDS | (kind->tracepoint ? PERF_SAMPLE_RAW : 0),
        .read_format = kind->tracks_time && !kind->is_clock ? CPU_TIME_READ_FORMAT : 0,
        .sample_id_all = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .enable_on_exec = source_is_whole_run(source),
        .build_id = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    put_bytes(out, written.bytes, ATTR_SIZE);
}

static bool has_tracepoints(const struct source *source)
{
    for (size_t i = 0; i < source->event_count; i++)
        if (source->events[i].tracepoint)
            return true;
    return false;
}

void perf_header_write(GByteArray *out, const struct source *source, uint64_t data_size)
{
    size_t count = count_written_events(source);
    struct perf_file_header header = {PERF_MAGIC, sizeof header,
                                      .attr_size = ATTR_SIZE + sizeof(struct perf_section)};
    size_t most = count_written_events(source->first ?: source) + MAX_ADDED_EVENTS;
    size_t size = sizeof header + most * (sizeof(uint64_t) + header.attr_size);
    assert(count <= most && !out->len);
    header.attrs = (struct perf_section){sizeof header + count * 8, count * header.attr_size};
    header.data = (struct perf_section){size, data_size};
    if (data_size)
        header.features[0] = (unsigned)has_tracepoints(source) << FEATURE_TRACING_DATA |
                             1U << FEATURE_HOSTNAME | 1U << FEATURE_ARCH |
                             1U << FEATURE_CPU_COUNTS | 1U << FEATURE_EVENT_DESC |
                             1U << FEATURE_CLOCK_DATA;
    put_bytes(out, &header, sizeof header);
    for (size_t event = 0; event < source->event_count; event++)
        if (!source->events[event].is_derived)
            PUT(out, uint64_t, event + 1);
    struct perf_section id = {.offset = sizeof header, .size = sizeof(uint64_t)};
    for (size_t event = 0; event < source->event_count; event++) {
        if (source->events[event].is_derived)
            continue;
        put_attr(out, source, event);
        put_bytes(out, &id, sizeof id);
        id.offset += id.size;
    }
    while (out->len < size)
        PUT(out, uint64_t, 0);
}

static void put_string(GByteArray *out, const char *string)
{
    PUT(out, uint32_t, record_align(strlen(string) + 1));
    perf_put_padded(out, string);
}

static void put_described(GByteArray *out, const char *name, const char *description)
{
    put_bytes(out, name, strlen(name) + 1);
    PUT(out, uint64_t, strlen(description));
    put_bytes(out, description, strlen(description));
}

static void put_tracing_data(GByteArray *out, const struct source *source)
{
    static const char opening[] = TRACING_MAGIC "0.6\0\0\010";
    /* Readers take the size of a long from the second field. */
    static const char page[] = "field: u64 timestamp; offset:0; size:8; signed:0;\n"
                               "field: local_t commit; offset:8; size:8; signed:1;\n"
                               "field: char data; offset:16; size:4080; signed:0;\n";
    put_bytes(out, opening, sizeof opening - 1);
    PUT(out, uint32_t, (uint32_t)getpagesize());
    put_described(out, "header_page", page);
    put_described(out, "header_event", "");
    uint32_t count = 0;
    for (size_t i = 0; i < source->event_count; i++)
        count += source->events[i].tracepoint != NULL;
    PUT(out, uint32_t, 0); /* ftrace's own events */
    PUT(out, uint32_t, count);
    for (const struct event_kind *kind = source->events;
         kind < source->events + source->event_count; kind++) {
        if (!kind->tracepoint)
            continue;
        put_bytes(out, kind->name, strcspn(kind->name, ":"));
        PUT(out, uint8_t, 0);
        PUT(out, uint32_t, 1);
        PUT(out, uint64_t, strlen(kind->tracepoint_text));
        put_bytes(out, kind->tracepoint_text, strlen(kind->tracepoint_text));
    }
    put_bytes(out, (uint64_t[2]){0}, 16); /* the sizes of three tables that are left out */
}

static void put_host(GByteArray *out, const struct source *source)
{
    put_string(out, source->host);
}

static void put_architecture(GByteArray *out, const struct source *source G_GNUC_UNUSED)
{
    struct utsname names;
    uname(&names);
    put_string(out, names.machine);
}

/* Readers take the first number for a bound on the CPUs' own numbers. */
static void put_cpu_counts(GByteArray *out, const struct source *source)
{
    long possible = sysconf(_SC_NPROCESSORS_CONF);
    for (int i = 0; i < source->cpus->count; i++)
        possible = MAX(possible, source->cpus->cpus[i] + 1);
    PUT(out, uint32_t, (uint32_t)possible);
    PUT(out, uint32_t, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
}

static void put_names(GByteArray *out, const struct source *source)
{
    PUT(out, uint32_t, (uint32_t)count_written_events(source));
    PUT(out, uint32_t, ATTR_SIZE);
    for (size_t i = 0; i < source->event_count; i++) {
        if (source->events[i].is_derived)
            continue;
        put_attr(out, source, i);
        PUT(out, uint32_t, 1);
        put_string(out, source->events[i].name);
        PUT(out, uint64_t, i + 1);
    }
}

static void put_clock_data(GByteArray *out, const struct source *source)
{
    struct perf_clock_data data = {.version = CLOCK_DATA_VERSION,
                                   .clock = CLOCK_MONOTONIC,
                                   .wall_time = source->wall_start,
                                   .record_time = source->start};
    put_bytes(out, &data, sizeof data);
}

void perf_header_write_features(GByteArray *out, const struct source *source, uint64_t offset)
{
    static void (*const writers[])(GByteArray *, const struct source *) = {
        put_tracing_data, put_host, put_architecture, put_cpu_counts, put_names, put_clock_data};
    size_t first = !has_tracepoints(source),
           table_size = (G_N_ELEMENTS(writers) - first) * sizeof(struct perf_section);
    g_autoptr(GByteArray) bodies = g_byte_array_new();
    for (size_t i = first; i < G_N_ELEMENTS(writers); i++) {
        size_t start = bodies->len;
        writers[i](bodies, source);
        put_bytes(out, &(struct perf_section){offset + table_size + start, bodies->len - start},
                  sizeof(struct perf_section));
    }
    put_bytes(out, bodies->data, bodies->len);
}
