#include "engine/query/archive.h"

/* With room for one more. */
static struct table copy_entries(const struct table *table)
{
    struct table copy = {.entry_size = table->entry_size, .limit = table->limit};
    copy.entries = g_malloc_n(table->limit + 1, table->entry_size);
    memcpy(copy.entries, table->entries, table->limit * table->entry_size);
    return copy;
}

/* A file is to be read without the binaries, so it needs the lines of all its frames. */
static void want_lines(const struct selection *selection, struct resolved_cell resolved,
                       bool *visited)
{
    while (!selection->query->no_lines) {
        selection_value(selection, &fixed_keys[KEY_SRCLINE], &resolved);
        if (visited[resolved.callers])
            return;
        visited[resolved.callers] = true;
        if (!resolved_to_caller(&selection->profile->stacks, &resolved))
            return;
    }
}

static void copy_cells(struct archive *archive, const struct selection *selection)
{
    archive->slice_count = (size_t)(selection->end - selection->first);
    archive->slices = g_memdup2(selection->first, archive->slice_count * sizeof *archive->slices);
    for (struct slice *slice = archive->slices; slice < archive->slices + archive->slice_count;
         slice++) {
        slice->cells = g_new(struct cell, slice->cell_count);
        slice->cell_count = 0;
        slice->digest = (struct digest){0};
        slice->loads = g_memdup2(slice->loads, slice->load_count * sizeof *slice->loads);
    }
    bool *visited = g_new0(bool, selection->profile->stacks.stacks.limit);
    FOR_EACH_SELECTED (resolved, selection) {
        struct slice *slice = &archive->slices[resolved.slice - selection->first];
        slice->cells[slice->cell_count++] = *resolved.cell;
        want_lines(selection, resolved, visited);
    }
    g_free(visited);
}

static void copy_log(struct archive *archive, const struct selection *selection)
{
    const GArray *log = selection->profile->log;
    struct resolved_cell resolved;
    archive->log = log ? sample_log_new() : NULL;
    for (size_t i = 0; log && i < log->len; i++) {
        const struct logged_sample *sample = &g_array_index(log, struct logged_sample, i);
        if (sample->time >= selection->query->floor && sample->time < selection->query->end &&
            selection_admits(selection, &sample->cell, &resolved)) {
            text_ref(sample->fields);
            g_array_append_vals(archive->log, sample, 1);
        }
    }
}

static void hold_frame(struct frame *frame)
{
    text_ref(frame->naming.dso);
    text_ref(frame->naming.symbol);
    frame->lines = frame_lines_copy(frame->lines);
}

static void copy_text(void *hash, void *text, void *texts)
{
    g_hash_table_insert(texts, hash, text_ref(text));
}

static void add_cut_frame(struct archive *archive, const struct profile *profile)
{
    archive->cut_frame = archive->stacks.frames.limit++;
    struct frame *frame = table_at(&archive->stacks.frames, archive->cut_frame);
    *frame = (struct frame){.module = MODULE_NAMED, .kind = CODE_UNKNOWN, .named = true};
    struct text *label = profile->stacks.cut_label;
    frame_set_naming(
        frame, (struct naming){.dso = text_ref(modules_at(&profile->modules, MODULE_UNKNOWN)->name),
                               .symbol = text_ref(label),
                               .function = label->id});
}

/* Command lines can hold secrets, so a writer does not even get them unless they are asked for. */
static void copy_tasks(struct archive *archive, const struct selection *selection)
{
    bool with_cmdlines = query_key_index(selection->query, &fixed_keys[KEY_CMDLINE]) >= 0;
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    archive->tasks = copy_entries(&selection->profile->tasks.table);
    for (uint32_t id = 1; id < archive->tasks.limit; id++) {
        struct task *task = table_at(&archive->tasks, id);
        struct identity *original = g_steal_pointer(&task->identity);
        task_hold(task);
        task->identity = identity_copy(original, copies, with_cmdlines);
        if (original && !original->asked_at && !original->ended)
            wants_add_identity(selection->wants, original);
    }
}

static void copy_tables(struct archive *archive, const struct profile *profile)
{
    archive->stacks.frames = copy_entries(&profile->stacks.frames);
    archive->stacks.stacks = copy_entries(&profile->stacks.stacks);
    archive->stacks.has_runtime = profile->stacks.has_runtime;
    archive->details = copy_entries(&profile->details.table);
    for (uint32_t id = 1; id < archive->stacks.frames.limit; id++)
        hold_frame(table_at(&archive->stacks.frames, id));
    add_cut_frame(archive, profile);
    for (uint32_t id = STACK_CUT + 1; id < archive->stacks.stacks.limit; id++) {
        struct stack *stack = table_at(&archive->stacks.stacks, id);
        /* Whether a stack counts as cut is settled here, while the names that decide it are at
         * hand. */
        if (stack->outer != id || stacks_is_cut(&profile->stacks, id))
            continue;
        struct stack *outermost =
            stack->caller == STACK_CUT ? stack : table_at(&archive->stacks.stacks, stack->caller);
        outermost->caller = 0;
    }
    archive->texts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)text_unref);
    g_hash_table_foreach(profile->details.texts, copy_text, archive->texts);
}

void archive_build(struct snapshot *snapshot, const struct selection *selection)
{
    struct archive *archive = snapshot->archive = g_new0(struct archive, 1);
    copy_cells(archive, selection);
    copy_log(archive, selection);
    copy_tables(archive, selection->profile);
    copy_tasks(archive, selection);
    archive->notes = notes_new();
    notes_add_all(archive->notes, selection->profile->notes);
    host_states_add_notes(selection->profile->hosts, archive->notes);
}

struct callchain archive_caller(const struct archive *archive, enum stack_view view,
                                struct callchain callchain)
{
    if (stack_view_step_out(&archive->stacks, view, &callchain))
        return callchain;
    uint32_t outermost = callchain.callers;
    while (outermost > STACK_CUT)
        outermost = stacks_at(&archive->stacks, outermost)->caller;
    return (struct callchain){outermost == STACK_CUT ? archive->cut_frame : 0, 0};
}

void archive_free(struct archive *archive)
{
    if (!archive)
        return;
    for (size_t i = 0; i < archive->slice_count; i++)
        slice_clear(&archive->slices[i]);
    for (uint32_t id = 1; id < archive->stacks.frames.limit; id++)
        frame_release(table_at(&archive->stacks.frames, id));
    for (uint32_t id = 1; id < archive->tasks.limit; id++)
        task_release(table_at(&archive->tasks, id));
    table_destroy(&archive->stacks.frames);
    table_destroy(&archive->stacks.stacks);
    table_destroy(&archive->tasks);
    table_destroy(&archive->details);
    g_clear_pointer(&archive->log, g_array_unref);
    g_hash_table_unref(archive->texts);
    g_array_unref(archive->notes);
    g_free(archive->slices);
    g_free(archive);
}
