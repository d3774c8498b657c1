#include <zlib.h>

#include "engine/formats/manifest.h"
#include "engine/formats/pprof.h"
#include "engine/formats/pprof_processes.h"
#include "engine/store/cell_detail.h"
#include "pprof.pb-c.h"

enum { MAX_LABELS = 24, BUFFERED = 64 * 1024 };

/* Messages that follow one another merge into one, so the profile is written a piece at a time. */
struct writer {
    ProtobufCBuffer sink;
    z_stream gzip;
    GByteArray *pending;
    FILE *out;
    const struct snapshot *snapshot;
    const struct archive *archive;
    GHashTable *strings;    /* to their index */
    struct table functions; /* by name, file and first line */
    struct table mappings;  /* by name, kind, name failure and whether it is machinery */
    GPtrArray *mapped;      /* a frame of each mapping */
    GHashTable *described;  /* the identities that some sample has told of */
    bool *located;          /* by frame */
    GArray *path, *whole_path;
    int64_t *values;
};

static void compress_pending(struct writer *writer, int flush)
{
    writer->gzip.next_in = writer->pending->data;
    writer->gzip.avail_in = writer->pending->len;
    do {
        uint8_t packed[BUFFERED];
        writer->gzip.next_out = packed;
        writer->gzip.avail_out = sizeof packed;
        deflate(&writer->gzip, flush);
        fwrite(packed, 1, sizeof packed - writer->gzip.avail_out, writer->out);
    } while (!writer->gzip.avail_out);
    g_byte_array_set_size(writer->pending, 0);
}

static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
    g_byte_array_append(((struct writer *)sink)->pending, bytes, (unsigned)size);
}

#define MESSAGE(type, name, ...)                                                                   \
    (&(Pprof__##type){PROTOBUF_C_MESSAGE_INIT(&pprof__##name##__descriptor), __VA_ARGS__})

static void emit(struct writer *writer, const Pprof__Profile *piece)
{
    pprof__profile__pack_to_buffer(piece, &writer->sink);
    if (writer->pending->len >= BUFFERED)
        compress_pending(writer, Z_NO_FLUSH);
}

#define EMIT_ONE(writer, field, item)                                                              \
    emit(writer, MESSAGE(Profile, profile, .n_##field = 1, .field = (__typeof__(item)[]){item}))

static int64_t string_index(struct writer *writer, const char *string)
{
    void *index;
    if (!g_hash_table_lookup_extended(writer->strings, string, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
        g_hash_table_insert(writer->strings, g_strdup(string), index);
        EMIT_ONE(writer, string_table, ((ProtobufCBinaryData){strlen(string), (uint8_t *)string}));
    }
    return GPOINTER_TO_UINT(index);
}

static uint64_t function_id(struct writer *writer, const struct text *name, const struct text *file,
                            uint64_t first_line)
{
    uint64_t key[] = {name->id, hash_pair(file ? file->id : 0, first_line)};
    uint32_t known = writer->functions.count,
             id = table_intern(&writer->functions, key, sizeof key);
    if (id > known)
        EMIT_ONE(writer, function,
                 MESSAGE(Function, function, id, string_index(writer, name->chars),
                         .filename = string_index(writer, file ? file->chars : ""),
                         .start_line = (int64_t)first_line));
    return id;
}

static uint64_t mapping_id(struct writer *writer, const struct frame *frame)
{
    uint32_t id = table_intern(
        &writer->mappings,
        (uint64_t[]){frame->naming.dso_id, (uint64_t)frame->is_machinery << 16 |
                                               (uint64_t)frame->kind << 8 | frame->naming.failure},
        2 * sizeof(uint64_t));
    if (id > writer->mapped->len) {
        g_ptr_array_add(writer->mapped, (void *)frame);
        EMIT_ONE(writer, mapping,
                 MESSAGE(Mapping, mapping, id, string_index(writer, frame->naming.dso->chars),
                         .has_functions = true));
    }
    return id;
}

static void add_location(struct writer *writer, GArray *path, uint64_t id)
{
    g_array_append_val(path, id);
    if (writer->located[id])
        return;
    writer->located[id] = true;
    const struct frame *frame = archive_frame(writer->archive, (uint32_t)id);
    Pprof__Line lines[MAX_INLINE_DEPTH], *pointers[MAX_INLINE_DEPTH];
    size_t count = frame_level_count(frame);
    uint64_t first_line = frame->kind == CODE_RUNTIME ? frame->naming.address : 0;
    for (size_t i = 0; i < count; i++) {
        const struct frame_line *line =
            frame->lines ? &frame->lines->at[i] : &(struct frame_line){0};
        lines[i] = *MESSAGE(
            Line, line,
            function_id(writer, line->inlined ?: frame->naming.symbol, line->path, first_line),
            line->number);
        pointers[i] = &lines[i];
    }
    EMIT_ONE(writer, location,
             MESSAGE(Location, location, id, mapping_id(writer, frame),
                     first_line ? 0 : frame->naming.address, count, pointers));
}

struct labels {
    Pprof__Label at[MAX_LABELS], *pointers[MAX_LABELS];
    size_t count;
};

/* pprof drops a number that is 0 unless it has a unit. */
static void add_label(struct writer *writer, struct labels *labels, const char *key,
                      const struct text *text, int64_t number, const char *unit)
{
    labels->pointers[labels->count] = &labels->at[labels->count];
    labels->at[labels->count++] = *MESSAGE(Label, label, string_index(writer, key),
                                           text ? string_index(writer, text->chars) : 0, number,
                                           text ? 0 : string_index(writer, unit ?: key));
}

static void label_fields(struct writer *writer, struct labels *labels, uint32_t id)
{
    const struct archive *archive = writer->archive;
    const struct detail *detail = table_at(&archive->details, id);
    if (id == DETAIL_OTHER)
        add_label(writer, labels, "other_fields", NULL, 1, NULL);
    for (size_t i = 0; i < MAX_TRACKED_FIELDS; i++) {
        const struct field *field =
            detail->fields[i] ? writer->snapshot->source->fields->pdata[detail->fields[i] - 1]
                              : NULL;
        g_autofree char *key = field ? g_strconcat("field.", field->name, NULL) : NULL;
        if (field)
            add_label(writer, labels, key,
                      field->is_text
                          ? g_hash_table_lookup(archive->texts, GSIZE_TO_POINTER(detail->values[i]))
                          : NULL,
                      field->is_text ? 0 : (int64_t)detail->values[i], NULL);
    }
}

static void label_identity(struct writer *writer, struct labels *labels, const struct task *task)
{
    const struct text *user = identity_user(task->identity, task->user_changes),
                      *cmdline = identity_cmdline(task->identity);
    if (user)
        add_label(writer, labels, "user", user, 0, NULL);
    if (cmdline)
        add_label(writer, labels, "cmdline", cmdline, 0, NULL);
    const struct snapshot *snapshot = writer->snapshot;
    g_autofree char *lineage =
        lineage_write(task->identity, snapshot->source->start + snapshot->from, writer->described);
    if (!lineage)
        return;
    add_label(writer, labels, "lineage", task->name, 0, NULL);
    labels->at[labels->count - 1].str = string_index(writer, lineage);
}

static void label_wait(struct writer *writer, struct labels *labels, const struct cell *cell)
{
    add_label(writer, labels, "state", NULL, cell_state(cell), NULL);
    if (cell_is_idle(cell))
        add_label(writer, labels, "idle", NULL, 1, NULL);
    if (cell_is_ongoing(cell))
        add_label(writer, labels, "ongoing", NULL, 1, NULL);
}

static void label_cell(struct writer *writer, struct labels *labels, const struct slice *slice,
                       const struct cell *cell)
{
    const struct task *task = table_at(&writer->archive->tasks, cell->task);
    const struct event_kind *kind = &writer->snapshot->source->events[cell->event];
    add_label(writer, labels, "time", NULL, (int64_t)(slice->start - writer->snapshot->from),
              "nanoseconds");
    add_label(writer, labels, "comm", task->name, 0, NULL);
    add_label(writer, labels, "process", task->process_name, 0, NULL);
    if (writer->snapshot->source->hosts && task->host)
        add_label(writer, labels, "host", task->host, 0, NULL);
    if (task->cgroup)
        add_label(writer, labels, "cgroup", task->cgroup, 0, NULL);
    label_identity(writer, labels, task);
    add_label(writer, labels, "pid", NULL, task->pid, NULL);
    add_label(writer, labels, "tid", NULL, task->tid, NULL);
    add_label(writer, labels, "thread_serial", NULL, (int64_t)task->thread_serial, NULL);
    add_label(writer, labels, "process_serial", NULL, (int64_t)task->process_serial, NULL);
    if (cell->cpu != CPU_UNKNOWN)
        add_label(writer, labels, "cpu", NULL, cell->cpu, NULL);
    if (kind->detail == DETAIL_STATE)
        label_wait(writer, labels, cell);
    label_fields(writer, labels, detail_id(cell->detail));
    if (kind->role == ROLE_CYCLES && cpu_time_decode(cell->detail))
        add_label(writer, labels, "cpu_time", NULL, (int64_t)cpu_time_decode(cell->detail),
                  "nanoseconds");
    if (cell_peak_bits(cell))
        add_label(writer, labels, "longest", NULL, (int64_t)cell_peak(cell), "nanoseconds");
}

static void list_path(struct writer *writer, GArray *path, enum stack_view view,
                      const struct cell *cell)
{
    for (struct callchain callchain = archive_callchain(writer->archive, view, cell);
         callchain.frame; callchain = archive_caller(writer->archive, view, callchain))
        add_location(writer, path, callchain.frame);
}

/* Returns whether the whole path is that of a sample without a stack. */
static bool list_paths(struct writer *writer, const struct cell *cell)
{
    const struct stacks *stacks = &writer->archive->stacks;
    g_array_set_size(writer->path, 0);
    g_array_set_size(writer->whole_path, 0);
    list_path(writer, writer->path, stack_view_choose(stacks, writer->snapshot->query.is_native),
              cell);
    if (!stacks_at(stacks, cell->callers)->has_runtime)
        return false;
    list_path(writer, writer->whole_path, STACK_VIEW_WHOLE, cell);
    return stacks_is_flat(stacks, cell->callers);
}

static void write_cell(struct writer *writer, const struct slice *slice, const struct cell *cell)
{
    const struct source *source = writer->snapshot->source;
    struct labels labels;
    labels.count = 0;
    label_cell(writer, &labels, slice, cell);
    bool is_flat = list_paths(writer, cell);
    /* Time on the CPU only completes a thread's split, and must not add to pprof's total of time
     * off it. */
    bool is_running = cell_is_time_running(&source->events[cell->event], cell);
    if (is_running)
        add_label(writer, &labels, "running", NULL, (int64_t)cell->weight, "nanoseconds");
    int64_t *values = &writer->values[2 * cell->event];
    values[0] = is_running ? 0 : (int64_t)cell_samples(cell);
    values[1] = is_running ? 0 : (int64_t)MIN(cell->weight, INT64_MAX);
    EMIT_ONE(writer, sample,
             MESSAGE(Sample, sample, writer->path->len, (void *)writer->path->data,
                     2 * source->event_count, writer->values, labels.count, labels.pointers,
                     writer->whole_path->len, (void *)writer->whole_path->data, is_flat));
    values[0] = values[1] = 0;
}

static void write_heading(struct writer *writer)
{
    const struct snapshot *snapshot = writer->snapshot;
    const struct source *source = snapshot->source;
    string_index(writer, "");
    for (const struct event_kind *kind = source->events;
         kind < source->events + source->event_count; kind++) {
        g_autofree char *samples = kind == source->events
                                       ? g_strdup("samples")
                                       : g_strconcat(kind->name, " samples", NULL);
        const char *unit = kind->has_bytes ? "bytes" : "count";
        if (kind->is_clock || kind->weighs_time)
            unit = "nanoseconds";
        EMIT_ONE(writer, sample_type,
                 MESSAGE(ValueType, value_type, string_index(writer, samples),
                         string_index(writer, "count")));
        EMIT_ONE(writer, sample_type,
                 MESSAGE(ValueType, value_type, string_index(writer, kind->name),
                         string_index(writer, unit)));
    }
    emit(writer,
         MESSAGE(Profile, profile,
                 .time_nanos =
                     source->wall_start ? (int64_t)(source->wall_start + snapshot->from) : 0,
                 .duration_nanos = (int64_t)(snapshot->to - snapshot->from),
                 .default_sample_type =
                     string_index(writer, source->events[snapshot->query.event].name)));
}

void pprof_write(FILE *out, const struct snapshot *snapshot)
{
    const struct archive *archive = snapshot->archive;
    struct writer writer = {
        .sink = {append},
        .pending = g_byte_array_new(),
        .out = out,
        .snapshot = snapshot,
        .archive = archive,
        .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .mapped = g_ptr_array_new(),
        .described = g_hash_table_new(NULL, NULL),
        .located = g_new0(bool, archive->stacks.frames.limit),
        .path = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .whole_path = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .values = g_new0(int64_t, 2 * snapshot->source->event_count),
    };
    deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    table_init(&writer.functions, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
    table_init(&writer.mappings, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
    write_heading(&writer);
    for (const struct slice *slice = archive->slices;
         slice < archive->slices + archive->slice_count; slice++)
        for (size_t i = 0; i < slice->cell_count; i++)
            write_cell(&writer, slice, &slice->cells[i]);
    g_autofree char *manifest = manifest_write(snapshot, writer.mapped);
    EMIT_ONE(&writer, comment, string_index(&writer, manifest));
    compress_pending(&writer, Z_FINISH);

    deflateEnd(&writer.gzip);
    table_destroy(&writer.functions);
    table_destroy(&writer.mappings);
    g_byte_array_unref(writer.pending);
    g_hash_table_unref(writer.strings);
    g_ptr_array_unref(writer.mapped);
    g_hash_table_unref(writer.described);
    g_array_unref(writer.path);
    g_array_unref(writer.whole_path);
    g_free(writer.located);
    g_free(writer.values);
}
