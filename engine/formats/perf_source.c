#include "engine/formats/perf_source.h"

#include <poll.h>

#include "engine/capture/batch.h"
#include "engine/formats/perf_order.h"
#include "symbols/kallsyms.h"
#include "symbols/origin.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define MAX_OPENING ((size_t)512 << 20)

enum { RECORDS_PER_CHECK = 4096 };

struct perf_source {
    struct source source;
    struct perf_stream stream;
    struct perf_order order;
    struct decoder decoder;
    struct kinds kinds;
    GByteArray *opening; /* the records up to the first sample, whose time starts the run */
    char *name, *kallsyms;
    uint64_t written_at, last_time;
    bool has_lost_records;
};

/* Kernel addresses mean something only for the same kernel, at the place that one boot gave it. */
static void choose_kallsyms(struct perf_source *file, const struct map_record *kernel)
{
    const struct build_id *id = g_hash_table_lookup(file->stream.features.build_ids, KERNEL_PATH);
    const char *reference = kernel->path + strlen(KERNEL_PATH);
    struct build_id running = kallsyms_running_build_id();
    g_autofree char *cached = id ? origin_cached_path(id, "kallsyms") : NULL;
    id = id ?: kernel->build_id.size ? &kernel->build_id : NULL;
    if (file->kallsyms)
        return;
    if ((!id || build_id_equal(id, &running)) &&
        kallsyms_address_of("/proc/kallsyms", reference) == kernel->offset)
        file->kallsyms = g_strdup("/proc/kallsyms");
    else if (cached && kallsyms_address_of(cached, reference) == kernel->offset)
        file->kallsyms = g_steal_pointer(&cached);
}

static bool complete_map(struct perf_source *file, struct map_record *map)
{
    if (g_str_has_prefix(map->path, KERNEL_PATH) && !file->source.start)
        choose_kallsyms(file, map);
    const struct build_id *id = g_hash_table_lookup(file->stream.features.build_ids, map->path);
    if (id && !map->build_id.size)
        map->build_id = *id;
    map->mapped_at = file->written_at;
    return map->head.pid > 0;
}

/* False at the end of the file. */
static bool next_record(struct perf_source *file, struct record *record)
{
    for (const struct perf_event_header *raw;
         (raw = perf_order_next(&file->order, &file->stream, &file->decoder));) {
        enum decoded result = decoder_decode(&file->decoder, raw, CPU_UNKNOWN, record);
        if (result == DECODED_CORRUPT && raw->type == PERF_RECORD_SAMPLE) {
            record_count(record, (struct record){.type = RECORD_LOST}, 1, ANY_EVENT);
            return true;
        }
        /* perf closes a file with totals of the losses that it has reported already. */
        file->has_lost_records |= raw->type == PERF_RECORD_LOST;
        if (result != DECODED_RECORD ||
            (raw->type == PERF_RECORD_LOST_SAMPLES && file->has_lost_records) ||
            record->type == RECORD_SWITCH ||
            (record->type == RECORD_MAP && !complete_map(file, (void *)record)))
            continue;
        record->time = MIN(record->time, FOREVER / 2);
        if (record->type == RECORD_SAMPLE)
            file->last_time = record->time = MAX(record->time, file->last_time);
        return true;
    }
    return false;
}

static void run(struct source *source, struct queue *queue,
                const struct cadence *cadence G_GNUC_UNUSED, int stop_bell)
{
    struct perf_source *file = (struct perf_source *)source;
    for (size_t at = 0; at < file->opening->len; at += batch_at(file->opening, at)->size)
        source_send(queue, batch_at(file->opening, at));
    for (size_t count = 1; next_record(file, source_reserve(queue)); count++) {
        queue_commit(queue);
        if (count % RECORDS_PER_CHECK)
            continue;
        if (file->stream.size != UINT64_MAX)
            atomic_store(&source->percent_read,
                         (int)(100 - file->stream.left / (file->stream.size / 100 + 1)));
        if (poll(&(struct pollfd){.fd = stop_bell, .events = POLLIN}, 1, 0) > 0) {
            file->stream.trouble = "reading was interrupted";
            break;
        }
    }
    if (file->stream.trouble) {
        g_autofree char *text = g_strconcat(file->stream.trouble,
                                            "; the profile goes up to its last whole record", NULL);
        record_note(source_reserve(queue), "cut short", text, "");
        queue_commit(queue);
    }
    record_count(source_reserve(queue),
                 (struct record){.type = RECORD_END, .time = file->last_time + 1}, ENDING_STOPPED,
                 NO_EVENT);
    queue_commit(queue);
    queue_flush(queue);
}

static void destroy(struct source *source)
{
    struct perf_source *file = (struct perf_source *)source;
    perf_stream_close(&file->stream);
    perf_order_destroy(&file->order);
    decoder_destroy(&file->decoder);
    kinds_destroy(&file->kinds);
    g_byte_array_unref(file->opening);
    g_free(file->kallsyms);
    g_free(file->name);
    g_free(file);
}

/* In pipe mode the descriptions of the events are records too, among the first of the kernel's. */
static bool read_opening(struct perf_source *file, struct error *error)
{
    g_autoptr(GByteArray) early = g_byte_array_new();
    struct perf_event_header header = {0};
    for (const void *record; header.type != PERF_RECORD_SAMPLE && early->len < MAX_OPENING &&
                             (record = perf_stream_next(&file->stream, &header));)
        g_byte_array_append(early, record, header.type == TOOL_FINISHED_ROUND ? 0 : header.size);
    perf_features_apply(&file->stream.features, &file->kinds, &file->decoder);
    if (!file->kinds.events->len)
        return error_set(error, "it describes no event%s%s", file->stream.trouble ? ": " : "",
                         file->stream.trouble ?: "");
    file->order.ended = header.type != PERF_RECORD_SAMPLE && early->len < MAX_OPENING;
    for (size_t at = 0; at < early->len; at += header.size) {
        memcpy(&header, early->data + at, sizeof header);
        perf_order_add(&file->order, &file->decoder, early->data + at, &header);
    }
    struct record *record;
    for (bool sampled = false; !sampled && next_record(file, record = batch_reserve(file->opening));
         batch_commit(file->opening))
        sampled = record->type == RECORD_SAMPLE;
    return true;
}

struct source *perf_source_open(const char *path, gzFile stream, int fd, const char *weight,
                                struct error *error)
{
    struct perf_source *file = g_new0(struct perf_source, 1);
    struct stat status;
    file->written_at = fstat(fd, &status) == 0 && S_ISREG(status.st_mode)
                           ? (uint64_t)nanoseconds(status.st_mtim)
                           : 0;
    file->opening = g_byte_array_new();
    file->name = g_path_get_basename(path);
    perf_order_init(&file->order);
    decoder_init(&file->decoder);
    file->decoder.reads_a_file = true;
    kinds_init(&file->kinds);
    bool opened =
        (perf_stream_open(&file->stream, stream, fd, error) && read_opening(file, error)) ||
        error_within(error, "cannot open %s", path);
    if (!opened || (weight && !kinds_weigh_by(&file->kinds, weight, error))) {
        destroy(&file->source);
        return NULL;
    }
    file->source = (struct source){
        .host = file->stream.features.host = file->stream.features.host ?: g_strdup(""),
        .target = file->name,
        .kallsyms = file->kallsyms,
        .machine = file->stream.features.machine,
        .max_stack = LARGEST_MAX_STACK,
        .is_recorded = true,
        .start = file->last_time,
        .queue_size = 1 << 20,
        .run = run,
        .destroy = destroy,
    };
    source_set_kinds(&file->source, &file->kinds);
    return &file->source;
}
