#include "engine/formats/pyroscope_series.h"

#include <stdlib.h>

#include "engine/formats/pprof_emit.h"
#include "engine/store/cell_detail.h"

#define OTHER_SERVICES "[other]"
#define OTHER_STACKS "[other stacks]"

enum { MOST_SAMPLES = 16000, MOST_DEPTH = 1000, MOST_SERVICES = 256 };
/* More than a sample, a location or a line takes beside its strings. */
enum { MESSAGE_BYTES = 96 };

struct merged_stack {
    uint64_t hash; /* the key: of the process's name and the places of its frames */
    uint64_t weight;
    const struct cell *cell; /* any of those that it stands for */
};

/* The frames of a cell from the innermost, with room left for the name of its process. */
struct path {
    const struct frame *frames[MOST_DEPTH - 1];
    size_t depth;
};

/* Frames without lines are one place if they are in one function. */
static uint64_t place_of(const struct frame *frame)
{
    uint64_t place = hash_pair(frame->naming.dso_id, frame->naming.symbol_id);
    for (size_t i = 0; frame->lines && i < frame->lines->count; i++) {
        const struct frame_line *line = &frame->lines->at[i];
        place = hash_words((uint64_t[]){place, line->inlined ? line->inlined->id : 0,
                                        line->path ? line->path->id : 0, (uint64_t)line->number},
                           4 * sizeof(uint64_t));
    }
    return place;
}

static void list_path(struct path *path, const struct snapshot *snapshot, const struct cell *cell)
{
    const struct archive *archive = snapshot->archive;
    enum stack_view view = stack_view_choose(&archive->stacks, snapshot->query.is_native);
    struct callchain callchain = archive_callchain(archive, view, cell);
    for (path->depth = 0; callchain.frame && path->depth < G_N_ELEMENTS(path->frames);
         callchain = archive_caller(archive, view, callchain))
        path->frames[path->depth++] = archive_frame(archive, callchain.frame);
    if (callchain.frame)
        path->frames[path->depth - 1] = archive_frame(archive, archive->cut_frame);
}

static const struct task *task_of(const struct snapshot *snapshot, const struct cell *cell)
{
    return table_at(&snapshot->archive->tasks, cell->task);
}

/* A scope, such as that of a login, has a new name each time and says nothing of what runs in it.
 */
static bool names_a_service(const char *unit)
{
    return g_str_has_suffix(unit, ".service") || g_str_has_prefix(unit, "container:") ||
           g_str_has_prefix(unit, "pod:") || g_str_has_prefix(unit, "lxc:");
}

/* The kernel's threads have their CPU or their work after a slash, as in kworker/3:1. */
static char *service_of(const struct task *task)
{
    if (task->cgroup_unit && names_a_service(task->cgroup_unit->chars))
        return g_strdup(task->cgroup_unit->chars);
    const char *program = task->process_name->chars;
    return *program ? g_strndup(program, 1 + strcspn(program + 1, "/")) : g_strdup(OTHER_SERVICES);
}

static void series_free(void *pointer)
{
    struct series *series = pointer;
    table_destroy(&series->stacks);
    g_free(series->service);
    g_free(series);
}

static struct series *series_named(GPtrArray *all, GHashTable *by_name, const char *service)
{
    struct series *series = g_hash_table_lookup(by_name, service);
    if (series)
        return series;
    series = g_new0(struct series, 1);
    series->service = g_strdup(service);
    table_init(&series->stacks, sizeof(uint64_t), sizeof(struct merged_stack));
    g_ptr_array_add(all, series);
    g_hash_table_insert(by_name, series->service, series);
    return series;
}

static void add_stack(struct series *series, const struct merged_stack *stack)
{
    struct merged_stack *sum = table_entry(&series->stacks, &stack->hash, sizeof stack->hash);
    sum->cell = stack->cell;
    sum->weight += stack->weight;
    series->weight += stack->weight;
}

static void add_cell(struct series *series, const struct snapshot *snapshot,
                     const struct cell *cell)
{
    struct path path;
    list_path(&path, snapshot, cell);
    uint64_t hash = task_of(snapshot, cell)->process_name->id;
    for (size_t i = 0; i < path.depth; i++)
        hash = hash_pair(hash, place_of(path.frames[i]));
    add_stack(series, &(struct merged_stack){.hash = hash, .weight = cell->weight, .cell = cell});
}

static int heavier_first(uint64_t first, uint64_t second)
{
    return (first < second) - (first > second);
}

static int compare_series(const void *first, const void *second)
{
    return heavier_first((*(struct series *const *)first)->weight,
                         (*(struct series *const *)second)->weight);
}

/* Anybody can name processes, and each name costs the server a series. */
static void fold_light_services(GPtrArray *all, GHashTable *by_name)
{
    g_ptr_array_sort(all, compare_series);
    if (all->len <= MOST_SERVICES)
        return;
    struct series *other = series_named(all, by_name, OTHER_SERVICES);
    for (unsigned i = all->len; i-- > MOST_SERVICES - 1;) {
        const struct series *series = all->pdata[i];
        if (series == other)
            continue;
        for (uint32_t id = 1; id < series->stacks.limit; id++)
            add_stack(other, table_at(&series->stacks, id));
        g_hash_table_remove(by_name, series->service);
        g_ptr_array_remove_index(all, i);
    }
    g_ptr_array_sort(all, compare_series);
}

GPtrArray *series_collect(const struct snapshot *snapshot, size_t event)
{
    const struct archive *archive = snapshot->archive;
    GPtrArray *all = g_ptr_array_new_with_free_func(series_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    struct series **by_task = g_new0(struct series *, archive->tasks.limit);
    for (size_t i = 0; i < archive->slice_count; i++) {
        const struct slice *slice = &archive->slices[i];
        for (size_t j = 0; j < slice->cell_count; j++) {
            const struct cell *cell = &slice->cells[j];
            if (cell->event != event || !cell->weight ||
                cell_is_time_running(&snapshot->source->events[event], cell))
                continue;
            if (!by_task[cell->task]) {
                g_autofree char *service = service_of(task_of(snapshot, cell));
                by_task[cell->task] = series_named(all, by_name, service);
            }
            add_cell(by_task[cell->task], snapshot, cell);
        }
    }
    g_free(by_task);
    fold_light_services(all, by_name);
    return all;
}

struct series_writer {
    struct pprof_emitter emitter;
    struct table places; /* whose ids are those of the locations */
    GPtrArray *labels;   /* frames that are only a name; the emitter points to them */
};

static uint64_t location_of(struct series_writer *writer, const struct frame *frame)
{
    uint64_t place = place_of(frame);
    uint32_t known = writer->places.count, id = table_intern(&writer->places, &place, sizeof place);
    if (id > known)
        pprof_emit_location(&writer->emitter, id, frame);
    return id;
}

/* It borrows the name. */
static uint64_t location_of_label(struct series_writer *writer, struct text *name)
{
    const struct frame label = {
        .naming = {.dso = name, .symbol = name, .dso_id = name->id, .symbol_id = name->id}};
    uint64_t place = place_of(&label);
    uint32_t id = table_find(&writer->places, &place, sizeof place);
    if (id)
        return id;
    struct frame *kept = g_memdup2(&label, sizeof label);
    g_ptr_array_add(writer->labels, kept);
    return location_of(writer, kept);
}

/* The most that a sample with this path can add to the profile. */
static size_t most_bytes(const struct series_writer *writer, const struct path *path)
{
    size_t bytes = MESSAGE_BYTES + path->depth * sizeof(uint32_t);
    for (size_t i = 0; i < path->depth; i++) {
        const struct frame *frame = path->frames[i];
        uint64_t place = place_of(frame);
        if (table_find(&writer->places, &place, sizeof place))
            continue;
        bytes +=
            MESSAGE_BYTES + strlen(frame->naming.dso->chars) + strlen(frame->naming.symbol->chars);
        for (size_t level = 0; frame->lines && level < frame->lines->count; level++) {
            const struct frame_line *line = &frame->lines->at[level];
            bytes += MESSAGE_BYTES + (line->inlined ? strlen(line->inlined->chars) : 0) +
                     (line->path ? strlen(line->path->chars) : 0);
        }
    }
    return bytes;
}

static void write_sample(struct series_writer *writer, const struct path *path, struct text *root,
                         uint64_t weight)
{
    uint64_t locations[MOST_DEPTH];
    for (size_t i = 0; i < path->depth; i++)
        locations[i] = location_of(writer, path->frames[i]);
    locations[path->depth] = location_of_label(writer, root);
    int64_t value = (int64_t)MIN(weight, INT64_MAX);
    EMIT_ONE(&writer->emitter, sample,
             MESSAGE(Sample, sample, .n_location_id = path->depth + 1, .location_id = locations,
                     .n_value = 1, .value = &value));
}

static int compare_stacks(const void *first, const void *second)
{
    return heavier_first(((const struct merged_stack *)first)->weight,
                         ((const struct merged_stack *)second)->weight);
}

static void write_samples(struct series_writer *writer, const struct series *series,
                          const struct snapshot *snapshot)
{
    enum { SPARE_BYTES = 4096 }; /* for a process's name, and the sample of other stacks */
    size_t count = series->stacks.count, written = 0;
    g_autofree struct merged_stack *stacks =
        g_memdup2(table_at(&series->stacks, 1), count * sizeof *stacks);
    qsort(stacks, count, sizeof *stacks, compare_stacks);
    uint64_t left = series->weight;
    struct path path;
    for (size_t i = 0; i < count && written < MOST_SAMPLES - 1; i++) {
        list_path(&path, snapshot, stacks[i].cell);
        if (writer->emitter.size + most_bytes(writer, &path) + SPARE_BYTES > MOST_REQUEST_BYTES)
            continue;
        write_sample(writer, &path, task_of(snapshot, stacks[i].cell)->process_name,
                     stacks[i].weight);
        left -= stacks[i].weight;
        written++;
    }
    if (left) {
        g_autoptr(Text) other = text_new(OTHER_STACKS);
        path.depth = 0;
        write_sample(writer, &path, other, left);
    }
}

static void write_heading(struct pprof_emitter *emitter, const struct profile_heading *heading)
{
    int64_t unit = pprof_emit_string(emitter, heading->unit);
    EMIT_ONE(
        emitter, sample_type,
        MESSAGE(ValueType, value_type, pprof_emit_string(emitter, heading->sample_type), unit));
    pprof_emit(
        emitter,
        MESSAGE(Profile, profile, .time_nanos = (int64_t)heading->wall_time,
                .duration_nanos = (int64_t)heading->duration, .period = (int64_t)heading->period,
                .period_type = MESSAGE(ValueType, value_type,
                                       pprof_emit_string(emitter, heading->period_type ?: ""),
                                       heading->period_type ? unit : 0)));
}

GBytes *series_write(const struct series *series, const struct snapshot *snapshot,
                     const struct profile_heading *heading, size_t *size)
{
    char *packed = NULL;
    size_t packed_size = 0;
    FILE *out = open_memstream(&packed, &packed_size);
    struct series_writer writer = {.labels = g_ptr_array_new_with_free_func(g_free)};
    table_init(&writer.places, sizeof(uint64_t), sizeof(uint64_t));
    pprof_emitter_init(&writer.emitter, out);
    write_heading(&writer.emitter, heading);
    write_samples(&writer, series, snapshot);
    *size = writer.emitter.size;
    assert(*size <= MOST_REQUEST_BYTES);
    pprof_emitter_finish(&writer.emitter);
    table_destroy(&writer.places);
    g_ptr_array_unref(writer.labels);
    fclose(out);
    return g_bytes_new_with_free_func(packed, packed_size, free, packed);
}
