#include "engine/formats/manifest.h"
#include "engine/formats/pprof.h"
#include "engine/formats/pprof_emit.h"
#include "engine/formats/pprof_processes.h"
#include "engine/store/cell_detail.h"

enum { MAX_LABELS = 24 };

struct writer {
    struct pprof_emitter emitter;
    const struct snapshot *snapshot;
    const struct archive *archive;
    GHashTable *described; /* the identities that some sample has told of */
    bool *located;         /* by frame */
    GArray *path, *whole_path;
    int64_t *values;
};

static void add_location(struct writer *writer, GArray *path, uint64_t id)
{
    g_array_append_val(path, id);
    if (writer->located[id])
        return;
    writer->located[id] = true;
    pprof_emit_location(&writer->emitter, id, archive_frame(writer->archive, (uint32_t)id));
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
    labels->at[labels->count++] =
        *MESSAGE(Label, label, pprof_emit_string(&writer->emitter, key),
                 text ? pprof_emit_string(&writer->emitter, text->chars) : 0, number,
                 text ? 0 : pprof_emit_string(&writer->emitter, unit ?: key));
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
    labels->at[labels->count - 1].str = pprof_emit_string(&writer->emitter, lineage);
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

static void set_values(struct writer *writer, const struct cell *cell)
{
    writer->values[2 * cell->event] = (int64_t)cell_samples(cell);
    writer->values[2 * cell->event + 1] = (int64_t)MIN(cell->weight, INT64_MAX);
}

/* The sample also gets the values that have been set before. */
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
    else
        set_values(writer, cell);
    EMIT_ONE(&writer->emitter, sample,
             MESSAGE(Sample, sample, writer->path->len, (void *)writer->path->data,
                     2 * source->event_count, writer->values, labels.count, labels.pointers,
                     writer->whole_path->len, (void *)writer->whole_path->data, is_flat));
    memset(writer->values, 0, 2 * source->event_count * sizeof *writer->values);
}

/* Compares all that tells two cells apart but their events and what only latencies have. */
static int compare_places(const struct cell *a, const struct cell *b)
{
    return COMPARE(a->task, b->task) ?: COMPARE(a->callers, b->callers) ?: COMPARE(a->frame, b->frame) ?: COMPARE(a->cpu, b->cpu) ?: COMPARE(detail_id(a->detail), detail_id(b->detail));
}

static int by_place(const void *first, const void *second)
{
    const struct cell *a = first, *b = second;
    return compare_places(a, b) ?: COMPARE(a->detail, b->detail) ?: COMPARE(a->event, b->event);
}

/* Whether the sample of `next` has the labels of `cell`, and none that change its meaning. */
static bool can_join(const struct source *source, const struct cell *cell, const struct cell *next)
{
    bool is_plain = source->events[cell->event].detail == DETAIL_FIELDS && !cell_peak_bits(cell) &&
                    cell->detail == detail_id(cell->detail);
    enum detail_meaning detail = source->events[next->event].detail;
    return is_plain && compare_places(cell, next) == 0 && cell->event != next->event &&
           (detail == DETAIL_LATENCY || (detail == DETAIL_FIELDS && next->detail == cell->detail));
}

/* A timed call counts in up to five events, which then share a sample. */
static void write_slice(struct writer *writer, const struct slice *slice)
{
    const struct source *source = writer->snapshot->source;
    bool joins = source_has_detail(source, DETAIL_LATENCY) && slice->cell_count > 1;
    g_autofree struct cell *sorted =
        joins ? g_memdup2(slice->cells, slice->cell_count * sizeof *sorted) : NULL;
    if (sorted)
        qsort(sorted, slice->cell_count, sizeof *sorted, by_place);
    const struct cell *cells = sorted ?: slice->cells;
    for (size_t i = 0; i < slice->cell_count; i++) {
        if (joins && i + 1 < slice->cell_count && can_join(source, &cells[i], &cells[i + 1]))
            set_values(writer, &cells[i]);
        else
            write_cell(writer, slice, &cells[i]);
    }
}

static void write_heading(struct writer *writer)
{
    const struct snapshot *snapshot = writer->snapshot;
    const struct source *source = snapshot->source;
    for (const struct event_kind *kind = source->events;
         kind < source->events + source->event_count; kind++) {
        g_autofree char *samples = kind == source->events
                                       ? g_strdup("samples")
                                       : g_strconcat(kind->name, " samples", NULL);
        const char *unit = kind->has_bytes ? "bytes" : "count";
        if (kind->is_clock || kind->weighs_time)
            unit = "nanoseconds";
        EMIT_ONE(&writer->emitter, sample_type,
                 MESSAGE(ValueType, value_type, pprof_emit_string(&writer->emitter, samples),
                         pprof_emit_string(&writer->emitter, "count")));
        EMIT_ONE(&writer->emitter, sample_type,
                 MESSAGE(ValueType, value_type, pprof_emit_string(&writer->emitter, kind->name),
                         pprof_emit_string(&writer->emitter, unit)));
    }
    pprof_emit(&writer->emitter,
               MESSAGE(Profile, profile,
                       .time_nanos =
                           source->wall_start ? (int64_t)(source->wall_start + snapshot->from) : 0,
                       .duration_nanos = (int64_t)(snapshot->to - snapshot->from),
                       .default_sample_type = pprof_emit_string(
                           &writer->emitter, source->events[snapshot->query.event].name)));
}

void pprof_write(FILE *out, const struct snapshot *snapshot)
{
    const struct archive *archive = snapshot->archive;
    struct writer writer = {
        .snapshot = snapshot,
        .archive = archive,
        .described = g_hash_table_new(NULL, NULL),
        .located = g_new0(bool, archive->stacks.frames.limit),
        .path = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .whole_path = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .values = g_new0(int64_t, 2 * snapshot->source->event_count),
    };
    pprof_emitter_init(&writer.emitter, out);
    write_heading(&writer);
    for (const struct slice *slice = archive->slices;
         slice < archive->slices + archive->slice_count; slice++)
        write_slice(&writer, slice);
    g_autofree char *manifest = manifest_write(snapshot, writer.emitter.mapped);
    EMIT_ONE(&writer.emitter, comment, pprof_emit_string(&writer.emitter, manifest));
    pprof_emitter_finish(&writer.emitter);

    g_hash_table_unref(writer.described);
    g_array_unref(writer.path);
    g_array_unref(writer.whole_path);
    g_free(writer.located);
    g_free(writer.values);
}
