#include "engine/formats/perf_source.h"

#include <poll.h>

#include "engine/base/number.h"
#include "engine/formats/perf_counts.h"
#include "engine/formats/perf_deferred.h"
#include "engine/formats/perf_parts.h"
#include "engine/formats/relay.h"
#include "engine/model/batch.h"
#include "symbols/kallsyms.h"
#include "symbols/origin.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define MAX_DESCRIPTIONS ((size_t)16 << 20)
#define LONGEST_STANDSTILL                                                                         \
    ((size_t)8 << 20) /* after so many samples at one time there is no clock */
#define MAX_OPENING ((size_t)192 << 20)
/* perf gives a time past this to the sums that it writes as a recording ends. */
#define LATEST_TIME (FOREVER / 2)

enum {
    RECORDS_PER_CHECK = 4096,
    MOST_KERNEL_MODULES = 4096,
    MISC_DROPPED_BY_FILTER = 1 << 15 /* of PERF_RECORD_LOST_SAMPLES */
};

struct perf_source {
    struct source source;
    struct perf_parts parts;
    struct perf_features *features; /* the first part's */
    struct perf_counts counts;
    struct perf_deferred deferred;
    struct decoder decoder;
    struct kinds kinds;
    GByteArray *opening; /* the first records, which tell when the run starts */
    GArray *kernel_modules;
    GHashTable *pids; /* of the processes that were described; NULL without time off the CPU */
    struct kernel_info kernel;
    char *name, *kallsyms;
    uint64_t written_at;
    uint64_t last_time, last_interval; /* of the last sample: when, and the time it stands for */
    uint64_t lost, lost_in_all; /* as told along the way, and as perf sums it up at the end */
};

/* Kernel addresses mean something only for the same kernel, at the place that one boot gave it. */
static void choose_kallsyms(struct perf_source *file, const struct map_record *kernel)
{
    const struct build_id *id = g_hash_table_lookup(file->features->build_ids, KERNEL_PATH);
    const char *reference = kernel->path + strlen(KERNEL_PATH);
    struct build_id running = kallsyms_running_build_id();
    g_autofree char *cached = id ? origin_cached_path(id, "kallsyms") : NULL;
    if (!id && kernel->build_id.size)
        id = &kernel->build_id;
    if (file->kernel.reference)
        return;
    file->kernel = (struct kernel_info){.build_id = id ? *id : (struct build_id){0},
                                        .reference = g_intern_string(reference),
                                        .reference_address = kernel->offset};
    if ((!id || build_id_equal(id, &running)) &&
        kallsyms_address_of("/proc/kallsyms", reference) == kernel->offset)
        file->kallsyms = g_strdup("/proc/kallsyms");
    else if (cached && kallsyms_address_of(cached, reference) == kernel->offset)
        file->kallsyms = g_steal_pointer(&cached);
}

/* perf gives a module's file, or where it found none, the name in brackets. The kernel spells the
 * name with underscores. */
static void add_kernel_module(struct perf_source *file, const struct map_record *map)
{
    g_autofree char *name = g_path_get_basename(map->path);
    const char *extension = g_strrstr(name, ".ko");
    struct kernel_module module = {.start = map->start, .end = map->start + map->length};
    if (*name == '[')
        g_strlcpy(module.name, name, sizeof module.name);
    else if (extension)
        g_snprintf(module.name, sizeof module.name, "[%.*s]", (int)(extension - name), name);
    g_strdelimit(module.name, "-", '_');
    if (*module.name && file->kernel_modules->len < MOST_KERNEL_MODULES)
        g_array_append_val(file->kernel_modules, module);
}

/* Returns whether the engine needs it. The kernel's own mappings count only in the opening. */
static bool complete_map(struct perf_source *file, struct map_record *map)
{
    bool is_opening = !file->source.run;
    if (is_opening && g_str_has_prefix(map->path, KERNEL_PATH))
        choose_kallsyms(file, map);
    else if (is_opening && map->head.pid == -1)
        add_kernel_module(file, map);
    const struct build_id *id = g_hash_table_lookup(file->features->build_ids, map->path);
    if (id && !map->build_id.size)
        map->build_id = *id;
    map->mapped_at = file->written_at;
    return map->head.pid > 0;
}

/* Returns whether it is a loss at its own place in the run. perf closes a file with totals, which
 * have no time, and include the losses that it has reported already. */
static bool count_loss(struct perf_source *file, const struct perf_event_header *raw,
                       struct count_record *lost)
{
    if (raw->type == PERF_RECORD_LOST) {
        file->lost = saturating_add(file->lost, lost->count);
        return true;
    }
    if (!lost->count)
        lost->event = ANY_EVENT; /* the recorder's mark of a gap */
    if (raw->misc & MISC_DROPPED_BY_FILTER || lost->event == NO_EVENT)
        return false;
    if (!lost->head.time)
        file->lost_in_all = saturating_add(file->lost_in_all, lost->count);
    return lost->head.time != 0;
}

/* Returns whether `record` is one for the engine. */
static bool decode_side_band(struct perf_source *file, const struct perf_event_header *raw,
                             struct record *record)
{
    struct deferred_chain chain;
    if (raw->type == RECORD_TYPE_DEFERRED_CHAIN &&
        decoder_decode_chain(&file->decoder, raw, &chain))
        perf_deferred_complete(&file->deferred, &chain);
    if (decoder_decode(&file->decoder, raw, CPU_UNKNOWN, record) != DECODED_RECORD)
        return false;
    if (file->pids)
        g_hash_table_add(file->pids, GINT_TO_POINTER(record->pid));
    switch (record->type) {
    case RECORD_MAP:
        return complete_map(file, (struct map_record *)record);
    case RECORD_LOST:
        return count_loss(file, raw, (struct count_record *)record);
    case RECORD_EXIT:
        /* Time off the CPU is written at the end, and still needs names and mappings then. */
        return !file->pids;
    default:
        return record->type != RECORD_SWITCH;
    }
}

/* Some versions of perf write the two the other way round in a sample of time off the CPU. */
static void order_pid_and_tid(const struct perf_source *file, struct record *sample)
{
    int32_t first = sample->pid, second = sample->tid;
    if (file->pids && !g_hash_table_contains(file->pids, GINT_TO_POINTER(first)) &&
        g_hash_table_contains(file->pids, GINT_TO_POINTER(second))) {
        sample->pid = second;
        sample->tid = first;
    }
}

/* Returns whether `record` is one for the engine. */
static bool decode_sample(struct perf_source *file, const struct perf_event_header *raw,
                          struct record *record, uint64_t *cookie)
{
    struct sample_extras extras;
    enum decoded result = decoder_decode_sample(&file->decoder, raw, record, &extras);
    if (result == DECODED_CORRUPT) {
        record_count(record, (struct record){.type = RECORD_LOST}, 1, ANY_EVENT);
        return true;
    }
    if (extras.layout->is_perfs_off_cpu)
        order_pid_and_tid(file, record);
    *cookie = extras.cookie;
    return !perf_counts_begin(&file->counts, (struct sample_record *)record, &extras) &&
           result == DECODED_RECORD;
}

/* False at the end of the file. */
static bool next_decoded(struct perf_source *file, struct record *record, uint64_t *cookie)
{
    for (;;) {
        *cookie = file->counts.extras.cookie;
        if (perf_counts_next(&file->counts, &file->decoder, (struct sample_record *)record))
            return true;
        *cookie = 0;
        const struct perf_event_header *raw = perf_parts_next(&file->parts, &file->decoder);
        if (!raw)
            return false;
        if (raw->type == PERF_RECORD_SAMPLE ? decode_sample(file, raw, record, cookie)
                                            : decode_side_band(file, raw, record))
            return true;
    }
}

/* False at the end of the file. A record that does not say when it was written has the time 0. */
static bool next_record(struct perf_source *file, struct record *record)
{
    while (!perf_deferred_take(&file->deferred, false, record)) {
        uint64_t cookie;
        if (!next_decoded(file, record, &cookie))
            return perf_deferred_take(&file->deferred, true, record);
        if (record->time > LATEST_TIME)
            record->time = 0;
        if (!perf_deferred_hold(&file->deferred, record, cookie))
            break;
    }
    return true;
}

/* Sends the record that is reserved in the queue. A sample that is late, or has no time, is counted
 * with the one before it. */
static void commit(struct perf_source *file, struct queue *queue, struct record *record)
{
    if (record->type == RECORD_SAMPLE) {
        const struct sample_record *sample = (const void *)record;
        const struct event_kind *kind = &file->source.events[sample->event];
        if (record->time >= file->last_time && !file->source.is_timeless) {
            file->last_time = record->time;
            if (kind->is_clock)
                file->last_interval = sample->period;
            else
                file->last_interval = kind->frequency ? SECOND / kind->frequency : 0;
        }
        record->time = file->last_time;
    }
    queue_commit(queue);
}

static void send_note(struct queue *queue, const char *brief, char *text, const char *remedy)
{
    record_note(source_reserve(queue), brief, text, remedy);
    queue_commit(queue);
    g_free(text);
}

static void send_end(struct perf_source *file, struct queue *queue, const char *problem)
{
    if (problem)
        send_note(queue, "cut short",
                  g_strconcat(problem, "; the profile goes up to its last whole record", NULL), "");
    if (file->deferred.given_up)
        send_note(queue, "deferred",
                  g_strdup_printf("%lu samples lack their user stack, which was deferred for too "
                                  "long",
                                  file->deferred.given_up),
                  "record with --call-graph fp");
    if (file->lost_in_all > file->lost) {
        record_count(source_reserve(queue), (struct record){.type = RECORD_LOST},
                     file->lost_in_all - file->lost, ANY_EVENT);
        queue_commit(queue);
    }
    /* N samples stand for N intervals, one more than lie between them. */
    uint64_t rest = file->source.is_timeless ? SECOND : CLAMP(file->last_interval, 1, SECOND);
    record_count(source_reserve(queue),
                 (struct record){.type = RECORD_END, .time = file->last_time + rest},
                 ENDING_STOPPED, NO_EVENT);
    queue_commit(queue);
    queue_flush(queue);
}

static void run(struct source *source, struct queue *queue,
                const struct cadence *cadence G_GNUC_UNUSED, int stop_bell)
{
    struct perf_source *file = (struct perf_source *)source;
    for (size_t at = 0; at < file->opening->len; at += batch_at(file->opening, at)->size) {
        const struct record *early = batch_at(file->opening, at);
        commit(file, queue, memcpy(source_reserve(queue), early, early->size));
    }
    g_clear_pointer(&file->opening, g_byte_array_unref);
    struct relay *relay = relay_start(perf_part_at(&file->parts, 0)->stream.fd, stop_bell);
    bool is_stopped = false;
    for (size_t count = 1; !is_stopped; count++) {
        struct record *record = source_reserve(queue);
        if (!next_record(file, record))
            break;
        commit(file, queue, record);
        if (count % RECORDS_PER_CHECK)
            continue;
        atomic_store(&source->percent_read, perf_parts_percent(&file->parts));
        /* A pipe is read until its relay closes it, since what has arrived cannot be read again. */
        is_stopped = !relay && poll(&(struct pollfd){.fd = stop_bell, .events = POLLIN}, 1, 0) > 0;
    }
    is_stopped |= relay_finish(relay);
    send_end(file, queue,
             is_stopped ? "reading was interrupted" : perf_parts_problem(&file->parts));
}

static void destroy(struct source *source)
{
    struct perf_source *file = (struct perf_source *)source;
    perf_parts_close(&file->parts);
    perf_counts_destroy(&file->counts);
    perf_deferred_destroy(&file->deferred);
    decoder_destroy(&file->decoder);
    kinds_destroy(&file->kinds);
    g_clear_pointer(&file->opening, g_byte_array_unref);
    g_clear_pointer(&file->pids, g_hash_table_unref);
    g_array_unref(file->kernel_modules);
    g_free(file->kallsyms);
    g_free(file->name);
    g_free(file);
}

/* In pipe mode the descriptions of the events are records too, among the first of the kernel's. */
static bool read_events(struct perf_source *file, const struct input_request *request,
                        struct error *error)
{
    struct perf_part *first = perf_part_at(&file->parts, 0);
    g_autoptr(GByteArray) early = g_byte_array_new();
    struct perf_event_header header = {0};
    while (header.type != PERF_RECORD_SAMPLE && early->len < MAX_DESCRIPTIONS) {
        const void *record = perf_stream_next(&first->stream, &header);
        if (!record)
            break;
        if (header.type != TOOL_FINISHED_ROUND)
            g_byte_array_append(early, record, header.size);
    }
    if (!perf_features_apply(file->features, request, &file->kinds, &file->decoder, error))
        return false;
    if (!file->kinds.events->len)
        return error_set(error, "it describes no event%s%s", first->stream.problem ? ": " : "",
                         first->stream.problem ?: "");
    for (size_t at = 0; at < early->len; at += header.size) {
        memcpy(&header, early->data + at, sizeof header);
        perf_order_add(&first->order, &file->decoder, early->data + at, &header);
    }
    for (size_t i = 0; i < file->kinds.events->len && !file->pids; i++)
        if (perf_is_off_cpu(&kinds_at(&file->kinds, i)->attr, kinds_at(&file->kinds, i)->name))
            file->pids = g_hash_table_new(NULL, NULL);
    return true;
}

static bool samples_have_times(const struct perf_source *file)
{
    for (size_t i = 0; i < file->kinds.events->len; i++)
        if (kinds_at(&file->kinds, i)->attr.sample_type & PERF_SAMPLE_TIME)
            return true;
    return false;
}

/* The first sample's time starts the run. It has a length only if some sample has another. */
static bool read_opening(struct perf_source *file, bool *is_timeless, struct error *error)
{
    bool has_times = samples_have_times(file), has_samples = false;
    size_t sample_bytes = 0;
    *is_timeless = true;
    while (*is_timeless && (has_times || !has_samples)) {
        if (file->opening->len >= MAX_OPENING) {
            *is_timeless = !file->last_time;
            return has_samples ||
                   error_set(error, "it exceeds the limit of %zu MB before the first sample",
                             MAX_OPENING >> 20);
        }
        struct record *record = batch_reserve(file->opening);
        if (sample_bytes > LONGEST_STANDSTILL || !next_record(file, record))
            break;
        if (record->type == RECORD_SAMPLE) {
            sample_bytes += record->size;
            has_samples = true;
            file->last_time = file->last_time ?: record->time;
            *is_timeless = record->time <= file->last_time;
        }
        batch_commit(file->opening);
    }
    return true;
}

struct source *perf_source_open(const struct input_request *request, const char *path,
                                gzFile stream, int fd, struct error *error)
{
    struct perf_source *file = g_new0(struct perf_source, 1);
    struct stat status;
    file->written_at = fstat(fd, &status) == 0 && S_ISREG(status.st_mode)
                           ? (uint64_t)nanoseconds(status.st_mtim)
                           : 0;
    file->opening = g_byte_array_new();
    file->kernel_modules = g_array_new(FALSE, FALSE, sizeof(struct kernel_module));
    file->name = g_path_get_basename(request->path);
    perf_counts_init(&file->counts);
    perf_deferred_init(&file->deferred);
    decoder_init(&file->decoder);
    file->decoder.reads_a_file = true;
    kinds_init(&file->kinds);
    bool is_timeless = true, opened = perf_parts_open(&file->parts, path, stream, fd, error);
    file->features = &perf_part_at(&file->parts, 0)->stream.features;
    opened =
        (opened && read_events(file, request, error) && read_opening(file, &is_timeless, error)) ||
        error_within(error, "cannot open %s", request->path);
    if (!opened || (request->weight && !kinds_weigh_by(&file->kinds, request->weight, error))) {
        destroy(&file->source);
        return NULL;
    }
    if (!file->features->host)
        file->features->host = g_strdup("");
    file->source = (struct source){
        .host = file->features->host,
        .target = file->name,
        .kallsyms = file->kallsyms,
        .kernel = file->kernel,
        .kernel_modules = file->kernel_modules,
        .machine = file->features->machine,
        .max_stack = LARGEST_MAX_STACK,
        .is_recorded = true,
        .is_timeless = is_timeless,
        .start = file->last_time,
        .wall_start = perf_features_wall_time(file->features, file->last_time),
        .queue_size = 1 << 20,
        .run = run,
        .destroy = destroy,
    };
    source_set_kinds(&file->source, &file->kinds);
    return &file->source;
}
