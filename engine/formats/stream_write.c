#include <xxhash.h>
#include <zlib.h>

#include "engine/formats/manifest.h"
#include "engine/formats/pprof_processes.h"
#include "engine/formats/stream.h"
#include "engine/formats/stream_cells.h"
#include "engine/store/cell_detail.h"

struct stream_writer {
    FILE *out;
    z_stream packer;
    const struct source *described; /* whose events were sent last */
    uint64_t notes_hash, held_hash;
    /* What has been sent, by a hash of its contents. An entry's id tells its number. */
    struct table strings, frames, stacks, tasks, details;
    size_t string_bytes;
    GHashTable *processes; /* the serial numbers of those that have been described */
};

/* One part, while it is put together. The lists are the message's. */
struct draft {
    struct stream_writer *writer;
    GPtrArray *memory; /* all that the message points to */
    GPtrArray *strings, *frames, *tasks, *details, *cells;
    GArray *stacks;

    /* For the archive that is being added: by its ids, the numbers in the stream, or 0. */
    const struct snapshot *snapshot;
    uint32_t *frame_numbers, *stack_numbers, *task_numbers, *detail_numbers;
};

static void *keep(struct draft *draft, void *memory)
{
    g_ptr_array_add(draft->memory, memory);
    return memory;
}

#define KEEP_COPY(draft, value) keep(draft, g_memdup2(&(value), sizeof(value)))

/* Returns the entry's id, and whether it is new. */
static uint32_t number_of(struct table *table, uint64_t hash, bool *is_new)
{
    uint32_t known = table->count, id = table_intern(table, &hash, sizeof hash);
    *is_new = table->count > known;
    return id;
}

static uint32_t string_number(struct draft *draft, const char *string)
{
    if (!string || !*string)
        return 0;
    bool is_new;
    uint32_t number =
        number_of(&draft->writer->strings, XXH3_64bits(string, strlen(string)), &is_new);
    if (is_new) {
        g_ptr_array_add(draft->strings, keep(draft, g_strdup(string)));
        draft->writer->string_bytes += strlen(string);
    }
    return number;
}

static uint32_t text_number(struct draft *draft, const struct text *text)
{
    return text ? string_number(draft, text->chars) : 0;
}

/* The address is left out, since the code is not there to annotate. */
static uint32_t frame_number(struct draft *draft, uint32_t id)
{
    if (draft->frame_numbers[id])
        return draft->frame_numbers[id];
    const struct frame *frame = archive_frame(draft->snapshot->archive, id);
    uint32_t lines[3 * MAX_INLINE_DEPTH];
    Stream__Frame message = STREAM__FRAME__INIT;
    message.dso = text_number(draft, frame->naming.dso);
    message.symbol = text_number(draft, frame->naming.symbol);
    message.kind = string_number(draft, manifest_kind_name(frame->kind));
    message.failure = string_number(draft, manifest_failure_name(frame->naming.failure));
    message.is_machinery = frame->is_machinery;
    /* As the query of a profile on its own machine takes it. */
    message.is_idle = frame->naming.is_idle || (frame->kind == CODE_KERNEL && !frame->named);
    message.first_line = frame->kind == CODE_RUNTIME ? (uint32_t)frame->naming.address : 0;
    for (size_t i = 0; frame->lines && i < MIN(frame->lines->count, MAX_INLINE_DEPTH); i++) {
        lines[message.n_lines++] = text_number(draft, frame->lines->at[i].inlined);
        lines[message.n_lines++] = text_number(draft, frame->lines->at[i].path);
        lines[message.n_lines++] = (uint32_t)frame->lines->at[i].number;
    }
    const uint32_t facts[] = {message.dso,       message.symbol,      message.kind,
                              message.failure,   frame->is_machinery, (uint32_t)message.is_idle,
                              message.first_line};
    uint64_t hash = XXH3_64bits_withSeed(lines, message.n_lines * sizeof *lines,
                                         XXH3_64bits(facts, sizeof facts));
    bool is_new;
    draft->frame_numbers[id] = number_of(&draft->writer->frames, hash, &is_new);
    if (is_new) {
        message.lines = keep(draft, g_memdup2(lines, message.n_lines * sizeof *lines));
        g_ptr_array_add(draft->frames, KEEP_COPY(draft, message));
    }
    return draft->frame_numbers[id];
}

static uint32_t stack_number(struct draft *draft, uint32_t id)
{
    const struct stacks *stacks = &draft->snapshot->archive->stacks;
    if (id <= STACK_CUT || draft->stack_numbers[id])
        return id <= STACK_CUT ? id : draft->stack_numbers[id];
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof id);
    for (; id > STACK_CUT && !draft->stack_numbers[id]; id = stacks_at(stacks, id)->caller)
        g_array_append_val(path, id);
    uint32_t number = id <= STACK_CUT ? id : draft->stack_numbers[id];
    for (size_t i = path->len; i-- > 0;) {
        id = g_array_index(path, uint32_t, i);
        const uint32_t pair[] = {number, frame_number(draft, stacks_at(stacks, id)->frame)};
        bool is_new;
        number = draft->stack_numbers[id] =
            STACK_CUT +
            number_of(&draft->writer->stacks, (uint64_t)pair[0] << 32 | pair[1], &is_new);
        if (is_new)
            g_array_append_vals(draft->stacks, pair, 2);
    }
    return number;
}

static uint32_t task_number(struct draft *draft, uint32_t id)
{
    if (draft->task_numbers[id])
        return draft->task_numbers[id];
    const struct task *task = table_at(&draft->snapshot->archive->tasks, id);
    Stream__Task message = STREAM__TASK__INIT;
    message.thread_serial = task->thread_serial;
    message.process_serial = task->process_serial;
    message.pid = task->pid;
    message.tid = task->tid;
    message.name = text_number(draft, task->name);
    message.process = text_number(draft, task->process_name);
    message.cgroup = text_number(draft, task->cgroup);
    message.user = text_number(draft, identity_user(task->identity, task->user_changes));
    const uint64_t facts[] = {task->thread_serial, message.name, message.process, message.cgroup,
                              message.user};
    bool is_new;
    draft->task_numbers[id] =
        number_of(&draft->writer->tasks, hash_words(facts, sizeof facts), &is_new);
    if (is_new) {
        message.lineage = keep(draft, lineage_write(task->identity, draft->snapshot->source->start,
                                                    draft->writer->processes)
                                          ?: g_strdup(""));
        draft->writer->string_bytes += strlen(message.lineage);
        g_ptr_array_add(draft->tasks, KEEP_COPY(draft, message));
    }
    return draft->task_numbers[id];
}

static uint32_t detail_number(struct draft *draft, uint32_t id)
{
    const struct archive *archive = draft->snapshot->archive;
    if (id <= DETAIL_OTHER || draft->detail_numbers[id])
        return id <= DETAIL_OTHER ? id : draft->detail_numbers[id];
    const struct detail *detail = table_at(&archive->details, id);
    struct {
        uint64_t numbers[MAX_TRACKED_FIELDS];
        uint32_t fields[MAX_TRACKED_FIELDS], texts[MAX_TRACKED_FIELDS];
    } values = {0}, *kept;
    for (size_t i = 0; i < MAX_TRACKED_FIELDS; i++) {
        if (!detail->fields[i])
            continue;
        const struct field *field = draft->snapshot->source->fields->pdata[detail->fields[i] - 1];
        values.fields[i] = string_number(draft, field->name);
        values.numbers[i] = field->is_text ? 0 : detail->values[i];
        if (field->is_text || field->is_syscall)
            values.texts[i] = text_number(
                draft, g_hash_table_lookup(archive->texts, GSIZE_TO_POINTER(detail->values[i])));
    }
    bool is_new;
    draft->detail_numbers[id] =
        DETAIL_OTHER +
        number_of(&draft->writer->details, hash_words(&values, sizeof values), &is_new);
    if (is_new) {
        Stream__Detail message = STREAM__DETAIL__INIT;
        kept = KEEP_COPY(draft, values);
        message.n_fields = message.n_numbers = message.n_texts = MAX_TRACKED_FIELDS;
        message.fields = kept->fields;
        message.numbers = kept->numbers;
        message.texts = kept->texts;
        g_ptr_array_add(draft->details, KEEP_COPY(draft, message));
    }
    return draft->detail_numbers[id];
}

static void begin_archive(struct draft *draft, const struct snapshot *snapshot)
{
    const struct archive *archive = snapshot->archive;
    draft->snapshot = snapshot;
    draft->frame_numbers = keep(draft, g_new0(uint32_t, archive->stacks.frames.limit));
    draft->stack_numbers = keep(draft, g_new0(uint32_t, archive->stacks.stacks.limit));
    draft->task_numbers = keep(draft, g_new0(uint32_t, archive->tasks.limit));
    draft->detail_numbers = keep(draft, g_new0(uint32_t, archive->details.limit));
}

/* Adds the cells of some slices, of the events that hold bytes or of the others. */
static void add_cells(struct draft *draft, const struct slice *first, const struct slice *end,
                      bool are_held)
{
    const struct snapshot *snapshot = draft->snapshot;
    struct cell_sums sums;
    cells_init(&sums);
    for (const struct slice *slice = first; slice < end; slice++) {
        for (const struct cell *cell = slice->cells; cell < slice->cells + slice->cell_count;
             cell++) {
            if ((snapshot->source->events[cell->event].holds != HOLDS_NOTHING) != are_held)
                continue;
            uint32_t fields = detail_id(cell->detail);
            struct callchain callchain = {frame_number(draft, cell->frame),
                                          stack_number(draft, cell->callers)};
            struct cell numbered = cell_make(
                task_number(draft, cell->task), are_held ? CPU_UNKNOWN : cell->cpu, cell->event,
                callchain, (uint32_t)cell->detail - fields + detail_number(draft, fields));
            numbered.count = cell->count;
            cells_add(&sums, numbered, cell_samples(cell), cell->weight);
        }
    }
    size_t count;
    g_autofree struct cell *cells = cells_finish(&sums, &count);
    cells_destroy(&sums);
    uint64_t age = are_held ? snapshot->to - (first->start + end[-1].end) / 2 : 0;
    stream_cells_pack(snapshot->source, cells, count, age, draft->cells, draft->memory);
}

static uint64_t hash_held(const struct archive *archive)
{
    uint64_t hash = 1;
    for (const struct slice *slice = archive->slices;
         slice < archive->slices + archive->slice_count; slice++)
        for (size_t i = 0; i < slice->cell_count; i++)
            hash += slice->cells[i].weight;
    return hash;
}

/* Slices go together as they get older, each group twice as long as the last. */
static void add_held(struct draft *draft, const struct snapshot *held, Stream__Part *part)
{
    const struct archive *archive = held->archive;
    if (hash_held(archive) == draft->writer->held_hash)
        return;
    draft->writer->held_hash = hash_held(archive);
    begin_archive(draft, held);
    for (const struct slice *end = archive->slices + archive->slice_count, *first;
         end > archive->slices; end = first) {
        for (first = end - 1; first > archive->slices; first--)
            if (held->to - first[-1].start > 2 * (held->to - end[-1].start))
                break;
        add_cells(draft, first, end, true);
    }
    part->held_events = keep(draft, g_new(uint32_t, held->source->event_count));
    for (uint32_t event = 0; event < held->source->event_count; event++)
        if (held->source->events[event].holds)
            part->held_events[part->n_held_events++] = event;
}

/* Forgetting instructions is no loss here, so only the later steps of thinning count. */
static char *describe_slices(struct stream_writer *writer, const struct snapshot *snapshot)
{
    const struct archive *archive = snapshot->archive;
    struct slice all = {
        .machine = snapshot->machine, .loads = snapshot->loads, .load_count = snapshot->load_count};
    memcpy(all.tallies, snapshot->tallies, sizeof all.tallies);
    for (const struct slice *slice = archive->slices;
         slice < archive->slices + archive->slice_count; slice++)
        for (size_t i = 0; slice->tallies[TALLY_THINNED] && i < slice->cell_count; i++)
            all.tallies[TALLY_COARSE] +=
                slice->cells[i].cpu == CPU_UNKNOWN ? cell_samples(&slice->cells[i]) : 0;
    all.tallies[TALLY_THINNED] = 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < archive->notes->len; i++)
        hash = hash_pair(hash, notes_at(archive->notes, i)->text->id);
    bool has_new_notes = hash != writer->notes_hash;
    writer->notes_hash = hash;
    return manifest_write_slice(&all, has_new_notes ? archive->notes : NULL);
}

static size_t send_part(struct stream_writer *writer, const struct source *source,
                        Stream__Part *part)
{
    g_autofree char *events = NULL;
    if (!writer->described || source->event_count > writer->described->event_count) {
        events = manifest_write_source(source);
        part->events = events;
        writer->described = source;
    }
    uint32_t size = (uint32_t)stream__part__get_packed_size(part);
    g_autofree uint8_t *bytes = g_malloc(sizeof size + size);
    memcpy(bytes, &(uint32_t){GUINT32_TO_LE(size)}, sizeof size);
    stream__part__pack(part, bytes + sizeof size);
    z_stream *packer = &writer->packer;
    size_t before = packer->total_out;
    packer->next_in = bytes;
    packer->avail_in = (unsigned)sizeof size + size;
    do {
        uint8_t packed[16 * 1024];
        packer->next_out = packed;
        packer->avail_out = sizeof packed;
        deflate(packer, Z_SYNC_FLUSH);
        fwrite(packed, 1, sizeof packed - packer->avail_out, writer->out);
    } while (!packer->avail_out);
    fflush(writer->out);
    part->events = NULL;
    return packer->total_out - before;
}

#define TABLES(writer)                                                                             \
    {                                                                                              \
        &(writer)->strings, &(writer)->frames, &(writer)->stacks, &(writer)->tasks,                \
            &(writer)->details                                                                     \
    }

/* Returns whether it has forgotten all that it has sent, so that neither end grows without limit.
 */
static bool start_afresh_if_full(struct stream_writer *writer)
{
    if (MAX(writer->strings.count, MAX(writer->frames.count, writer->stacks.count)) < STREAM_IDS &&
        writer->tasks.count < STREAM_TASKS && writer->details.count < STREAM_DETAILS &&
        writer->string_bytes < STREAM_STRING_BYTES)
        return false;
    struct table *const tables[] = TABLES(writer);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        table_clear(tables[i]);
    g_hash_table_remove_all(writer->processes);
    writer->string_bytes = 0;
    return true;
}

#define GIVE_LIST(part, field, list)                                                               \
    ((part)->n_##field = (list)->len, (part)->field = (void *)(list)->pdata)

size_t stream_cell_count(const struct snapshot *samples)
{
    size_t count = 0;
    for (size_t i = 0; i < samples->archive->slice_count; i++)
        count += samples->archive->slices[i].cell_count;
    return count;
}

size_t stream_write_interval(struct stream_writer *writer, const struct stream_interval *interval)
{
    const struct snapshot *snapshot = interval->samples;
    const struct archive *archive = snapshot->archive;
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free),
                         strings = g_ptr_array_new(), frames = g_ptr_array_new(),
                         tasks = g_ptr_array_new(), details = g_ptr_array_new(),
                         cells = g_ptr_array_new();
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct draft draft = {writer, memory, strings, frames, tasks, details, cells, .stacks = stacks};
    Stream__Part part = STREAM__PART__INIT;
    part.end = MAX(snapshot->to, 1);
    part.has_stacks = interval->has_stacks;
    part.is_last = interval->is_last;
    part.starts_afresh = start_afresh_if_full(writer);
    part.slices = keep(&draft, describe_slices(writer, snapshot));
    begin_archive(&draft, snapshot);
    add_cells(&draft, archive->slices, archive->slices + archive->slice_count, false);
    if (interval->held)
        add_held(&draft, interval->held, &part);
    GIVE_LIST(&part, strings, strings);
    GIVE_LIST(&part, frames, frames);
    GIVE_LIST(&part, tasks, tasks);
    GIVE_LIST(&part, details, details);
    GIVE_LIST(&part, cells, cells);
    part.n_stacks = stacks->len;
    part.stacks = (void *)stacks->data;
    return send_part(writer, (interval->held ?: snapshot)->source, &part);
}

void stream_write_answer(struct stream_writer *writer, const struct source *source, uint64_t serial,
                         struct event_range numbers, const char *refusal)
{
    Stream__Answer answer = STREAM__ANSWER__INIT;
    Stream__Part part = STREAM__PART__INIT;
    answer.serial = serial;
    answer.first_event = (uint32_t)numbers.first;
    answer.event_count = (uint32_t)numbers.count;
    answer.refusal = (char *)(refusal ?: "");
    part.answer = &answer;
    send_part(writer, source, &part);
}

struct stream_writer *stream_writer_new(FILE *out, const struct source *source)
{
    struct stream_writer *writer = g_new(struct stream_writer, 1);
    *writer = (struct stream_writer){.out = out, .processes = g_hash_table_new(NULL, NULL)};
    struct table *const tables[] = TABLES(writer);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        table_init(tables[i], sizeof(uint64_t), sizeof(uint64_t));
    deflateInit(&writer->packer, Z_DEFAULT_COMPRESSION);
    Stream__Part first = STREAM__PART__INIT;
    send_part(writer, source, &first);
    return writer;
}

void stream_writer_free(struct stream_writer *writer)
{
    struct table *const tables[] = TABLES(writer);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        table_destroy(tables[i]);
    g_hash_table_unref(writer->processes);
    deflateEnd(&writer->packer);
    g_free(writer);
}
