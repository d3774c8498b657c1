#include "engine/store/revision.h"

#include "engine/store/cell_detail.h"

/* The first two members are the key. A cell without a task stands for none. */
struct change {
    uint64_t thread_serial, event;
    struct cell ended, added;
};

enum { CHANGE_KEY_SIZE = offsetof(struct change, ended) };

void revision_init(struct revision *revision)
{
    *revision = (struct revision){.earliest = FOREVER};
    table_init(&revision->threads, CHANGE_KEY_SIZE, sizeof(struct change));
}

void revision_destroy(struct revision *revision)
{
    table_destroy(&revision->threads);
}

static struct change key_of(const struct profile *profile, const struct cell *cell)
{
    return (struct change){.thread_serial = tasks_at(&profile->tasks, cell->task)->thread_serial,
                           .event = cell->event};
}

static struct change *make_change(struct revision *revision, const struct profile *profile,
                                  const struct cell *cell)
{
    struct change key = key_of(profile, cell);
    return table_entry(&revision->threads, &key, CHANGE_KEY_SIZE);
}

static struct change *find_change(const struct revision *revision, const struct profile *profile,
                                  const struct cell *cell)
{
    struct change key = key_of(profile, cell);
    uint32_t id = table_find(&revision->threads, &key, CHANGE_KEY_SIZE);
    return id ? table_at(&revision->threads, id) : NULL;
}

void revision_end_wait(struct revision *revision, const struct profile *profile, struct cell ended,
                       uint64_t since)
{
    make_change(revision, profile, &ended)->ended = ended;
    revision->earliest = MIN(revision->earliest, since);
}

void revision_add_wait(struct revision *revision, const struct profile *profile, struct cell wait,
                       uint64_t since)
{
    make_change(revision, profile, &wait)->added = wait;
    revision->has_moves = true;
    revision->earliest = MIN(revision->earliest, since);
}

static void add_waits(const struct revision *revision, struct profile *profile, struct slice *slice)
{
    g_autoptr(GArray) waits = g_array_new(FALSE, FALSE, sizeof(struct cell));
    for (size_t i = 0; i < slice->cell_count; i++) {
        struct cell *cell = &slice->cells[i];
        struct change *change =
            cell_state(cell) == STATE_RUNNING ? find_change(revision, profile, cell) : NULL;
        if (!change || !change->added.weight)
            continue;
        struct cell wait = change->added;
        wait.weight = MIN(wait.weight, cell->weight);
        cell->weight -= wait.weight;
        change->added.weight -= wait.weight;
        change->added.count = cell_count_of(0, cell_peak_bits(&wait));
        g_array_append_val(waits, wait);
    }
    if (waits->len)
        store_add_cells(&profile->store, slice, (const void *)waits->data, waits->len);
}

static void end_waits(const struct revision *revision, struct profile *profile, struct slice *slice)
{
    bool changes = false;
    for (size_t i = 0; i < slice->cell_count; i++) {
        struct cell *cell = &slice->cells[i];
        const struct change *change =
            cell_is_ongoing(cell) ? find_change(revision, profile, cell) : NULL;
        if (!change || !change->ended.task)
            continue;
        const struct cell *ended = &change->ended;
        cell_rekey(cell,
                   cell_make(cell->task, cell->cpu, cell->event,
                             (struct callchain){ended->frame, ended->callers}, ended->detail));
        cell->count = cell_count_of(cell_samples(cell), cell_peak_bits(ended));
        changes = true;
    }
    if (changes)
        store_unify(&profile->store, slice);
}

static void revise(const struct revision *revision, struct profile *profile, struct slice *slice)
{
    if (revision->has_moves)
        add_waits(revision, profile, slice);
    end_waits(revision, profile, slice);
}

void revision_apply(struct revision *revision, struct profile *profile)
{
    struct store *store = &profile->store;
    if (!revision->threads.count)
        return;
    if (store->holds_back) {
        store_pause(store);
        revise(revision, profile, &store->open);
        store_resume(store);
    }
    for (size_t i = store->slices->len; i && store_slice(store, i - 1)->end > revision->earliest;
         i--)
        revise(revision, profile, store_slice(store, i - 1));
    revision_destroy(revision);
    revision_init(revision);
}

void revision_visit_cells(struct revision *revision, void (*visit)(void *context, struct cell *),
                          void *context)
{
    for (uint32_t id = 1; id < revision->threads.limit; id++) {
        struct change *change = table_at(&revision->threads, id);
        visit(context, &change->ended);
        visit(context, &change->added);
    }
}
