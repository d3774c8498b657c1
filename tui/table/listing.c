#include "tui/table/listing.h"

#include "engine/base/number.h"
#include "engine/base/table.h"

enum {
    SORT_MARGIN = 256,
    SORTED_WHOLE = 64,
    TIES_BY_NAME_UP_TO =
        10000, /* rows; beyond that, ties are many and their order is merely stable */
};

struct listing_entry {
    double rank; /* the lowest comes first */
    uint64_t weight;
    uint32_t id, row;
};

static int compare_values(const struct snapshot *snapshot, size_t first, size_t second)
{
    const struct value *a = snapshot_values(snapshot, first),
                       *b = snapshot_values(snapshot, second);
    for (size_t i = 0; i < snapshot->query.key_count; i++, a++, b++) {
        if (a->id == b->id)
            continue;
        int order = COMPARE(a->number, b->number);
        if (!order && a->text && b->text)
            order = strcmp(a->text->chars, b->text->chars);
        return order ? order : COMPARE(a->id, b->id);
    }
    return COMPARE(first, second);
}

static bool has_any_samples(const struct snapshot *snapshot, size_t row)
{
    for (size_t event = 0; event < snapshot_measured_events(snapshot); event++)
        if (snapshot_measure(snapshot, row, event)->samples)
            return true;
    return false;
}

static int compare(const void *first, const void *second, void *context)
{
    const struct listing_entry *a = first, *b = second;
    const struct listing *listing = context;
    int order = COMPARE(a->rank, b->rank);
    if (listing->by_name)
        order = strcasecmp(column_name(listing->by_name, listing->snapshot, a->row),
                           column_name(listing->by_name, listing->snapshot, b->row));
    if (order)
        return listing->reversed ? -order : order;
    order = COMPARE(b->weight, a->weight);
    /* What holds bytes of one event comes before the mere callers of another's. */
    if (!order && !a->weight && source_holds_bytes(listing->snapshot->source))
        order = COMPARE(has_any_samples(listing->snapshot, b->row),
                        has_any_samples(listing->snapshot, a->row));
    if (!order && listing->snapshot->has_totals)
        order = COMPARE(snapshot_measure(listing->snapshot, b->row, listing->event)->total,
                        snapshot_measure(listing->snapshot, a->row, listing->event)->total);
    if (!order && listing->snapshot->row_count > TIES_BY_NAME_UP_TO)
        order = COMPARE(a->id, b->id);
    return order ? order : compare_values(listing->snapshot, a->row, b->row);
}

static void swap(struct listing_entry *a, struct listing_entry *b)
{
    struct listing_entry kept = *a;
    *a = *b;
    *b = kept;
}

/* Puts the entry that belongs at `position` there, with all that precede it before it. */
static void select_at(struct listing *listing, size_t low, size_t high, size_t position)
{
    struct listing_entry *entries = listing->entries;
    while (position < high && position > low && high - low > SORTED_WHOLE) {
        swap(&entries[low + (size_t)g_random_int() % (high - low)], &entries[high - 1]);
        size_t split = low;
        for (size_t i = low; i < high - 1; i++)
            if (compare(&entries[i], &entries[high - 1], listing) < 0)
                swap(&entries[i], &entries[split++]);
        swap(&entries[split], &entries[high - 1]);
        if (split < position)
            low = split + 1;
        else
            high = split;
    }
    if (position < high && position > low)
        qsort_r(entries + low, high - low, sizeof *entries, compare, listing);
}

void listing_sort(struct listing *listing, size_t from, size_t to)
{
    to = MIN(to, listing->count);
    if (from >= to || (from >= listing->sorted_from && to <= listing->sorted_to))
        return;
    from = listing->sorted_from = from - MIN(from, SORT_MARGIN);
    to = listing->sorted_to = MIN(to + SORT_MARGIN, listing->count);
    select_at(listing, 0, listing->count, to);
    select_at(listing, 0, to, from);
    qsort_r(listing->entries + from, to - from, sizeof *listing->entries, compare, listing);
}

/* Rows in a run often share a value, their library say, so the last miss is remembered. */
bool listing_matches(const struct snapshot *snapshot, size_t row, const char *search,
                     uint64_t misses[MAX_KEYS])
{
    const struct value *values = snapshot_values(snapshot, row);
    for (size_t i = 0; i < snapshot->query.key_count; i++) {
        if (row + 8 < snapshot->row_count)
            prefetch(snapshot_values(snapshot, row + 8)[i].text);
        if (misses[i] == values[i].id + 1)
            continue;
        if (values[i].text && strcasestr(values[i].text->chars, search))
            return true;
        if (snapshot->query.keys[i]->numeric && g_ascii_isdigit(*search) &&
            strstr(show_integer((double)values[i].number).chars, search))
            return true;
        misses[i] = values[i].id + 1;
    }
    return false;
}

/* A thread that only ran has no samples of time off the CPU, but its time is what is shown. */
static bool is_empty(const struct snapshot *snapshot, size_t row, size_t event)
{
    const struct measure *measure = snapshot_measure(snapshot, row, event);
    if (measure->samples || measure->weight || measure->total || snapshot->rows[row].before)
        return false;
    return !snapshot->splits_time || snapshot->source->events[event].detail != DETAIL_STATE;
}

/*
 * A row without a latency tells nothing when a block request was created with other flags than it
 * is issued with, or when a probe's entry lacks the result and its exit the arguments.
 */
static bool has_only_halves(const struct snapshot *snapshot, size_t row, size_t shown)
{
    const struct event_kind *events = snapshot->source->events;
    if (events[shown].detail != DETAIL_LATENCY || !is_empty(snapshot, row, shown))
        return false;
    bool has_halves = false;
    for (size_t event = 0; event < snapshot->source->event_count; event++) {
        if (is_empty(snapshot, row, event))
            continue;
        bool is_paired_probe = events[event].is_probe && events[event].role != ROLE_NONE;
        if (events[event].request_step != REQUEST_CREATED && !is_paired_probe)
            return false;
        has_halves = true;
    }
    return has_halves;
}

static bool matches_process(const struct snapshot *snapshot, size_t row, const char *search)
{
    const struct process_facts *facts = snapshot->processes ? &snapshot->processes[row] : NULL;
    return facts && ((facts->cmdline && strcasestr(facts->cmdline->chars, search)) ||
                     (facts->user && g_str_equal(facts->user->chars, search)));
}

static bool is_listed(const struct snapshot *snapshot, size_t row,
                      const struct listing_request *request, uint64_t misses[MAX_KEYS])
{
    const struct measure *measure = snapshot_measure(snapshot, row, request->event);
    bool hides_empty = request->hides_empty || (request->sampled_only && !snapshot->splits_time);
    if (hides_empty && is_empty(snapshot, row, request->event))
        return false;
    if (has_only_halves(snapshot, row, request->event))
        return false;
    if (request->search && *request->search &&
        !listing_matches(snapshot, row, request->search, misses) &&
        !matches_process(snapshot, row, request->search))
        return false;
    if (request->percent_limit <= 0)
        return true;
    const struct measure *all = &snapshot->totals[request->event];
    return percent_of(measure->weight, all->weight) >= request->percent_limit ||
           percent_of(measure->total, all->total) >= request->percent_limit;
}

static size_t candidate_count(const struct snapshot *snapshot,
                              const struct listing_request *request)
{
    return request->among ? request->among_count : snapshot->row_count;
}

/* A change ranks by its size, but of a host it is asked what it does more of. */
static double rank_of_change(const struct snapshot *snapshot, size_t row, uint64_t weight)
{
    if (!snapshot->comparison.unit)
        return 0;
    double change = comparison_change(&snapshot->comparison, weight, snapshot->rows[row].before);
    return snapshot->query.baseline.is_other_hosts ? -change : -fabs(change);
}

static void choose_rows(struct listing *listing, const struct listing_request *request)
{
    const struct snapshot *snapshot = listing->snapshot;
    uint64_t misses[MAX_KEYS] = {0};
    for (size_t i = 0, count = candidate_count(snapshot, request); i < count; i++) {
        size_t row = request->among ? request->among[i] : i;
        const struct measure *measure = snapshot_measure(snapshot, row, request->event);
        if (!is_listed(snapshot, row, request, misses))
            continue;
        listing->entries[listing->count++] =
            (struct listing_entry){.rank = rank_of_change(snapshot, row, measure->weight),
                                   .weight = measure->weight,
                                   .id = (uint32_t)snapshot->rows[row].id,
                                   .row = (uint32_t)row};
    }
    if (request->row_limit && request->row_limit < listing->count) {
        select_at(listing, 0, listing->count, request->row_limit);
        listing->count = request->row_limit;
    }
}

/* Rounds a weight between 0.1% and 1% of the whole as show_percent() does. */
static uint64_t as_shown(uint64_t weight, uint64_t whole)
{
    uint64_t step = whole / 1000;
    return step && weight >= step && weight < 10 * step ? (weight + step / 2) / step * step
                                                        : weight;
}

void listing_init(struct listing *listing, const struct snapshot *snapshot,
                  const struct listing_request *request)
{
    *listing = (struct listing){
        .snapshot = snapshot,
        .event = request->event,
        .entries = g_new(struct listing_entry, candidate_count(snapshot, request))};
    choose_rows(listing, request);
    const struct column *sort = request->sort;
    listing->reversed = request->reversed;
    listing->is_by_change = sort && sort->look == LOOK_CHANGE;
    listing->by_name = sort && sort->look == LOOK_NAME ? sort : NULL;
    for (size_t i = 0; i < listing->count; i++) {
        struct listing_entry *entry = &listing->entries[i];
        listing->weight += entry->weight;
        listing->heaviest = MAX(listing->heaviest, entry->weight);
        /* The heaviest are first anyway, which spares working out shares. */
        bool is_by_weight = sort && sort->number == figures_percent && !request->reversed &&
                            sort->event == request->event;
        listing->has_steady_ties = is_by_weight && request->keeps_ties_steady;
        if (listing->has_steady_ties)
            entry->weight = as_shown(entry->weight, snapshot->totals[request->event].weight);

        if (sort && sort->look != LOOK_CHANGE)
            entry->rank = listing->by_name || is_by_weight
                              ? 0
                              : column_number(sort, snapshot, entry->row) * (sort->key ? 1 : -1);
    }
}

void listing_destroy(struct listing *listing)
{
    g_free(listing->entries);
    *listing = (struct listing){0};
}

size_t listing_row(struct listing *listing, size_t position)
{
    listing_sort(listing, position, position + 1);
    return listing->entries[position].row;
}

static size_t place_of(const struct listing_places *places, uint64_t id)
{
    size_t place = 0;
    while (place < places->count && places->ids[place] != id)
        place++;
    return place < places->count ? place : SIZE_MAX;
}

/* As show_percent() rounds it. */
static long tenths_of_percent(const struct listing *listing, size_t position)
{
    const struct snapshot *snapshot = listing->snapshot;
    const struct measure *measure =
        snapshot_measure(snapshot, listing->entries[position].row, listing->event);
    return lround(10 * percent_of(measure->weight, snapshot->totals[listing->event].weight));
}

/*
 * Chooses among the entries that tie with the one at `position`: the one that had that place, or
 * else one that has no place to keep, so that no further row has to move.
 */
static size_t choose_for(const struct listing *listing, size_t position, const size_t had[],
                         size_t count)
{
    enum { LIGHT_TENTHS = 20 };
    long share = tenths_of_percent(listing, position);
    size_t chosen = SIZE_MAX;
    for (size_t i = position;
         share < LIGHT_TENTHS && i < count && tenths_of_percent(listing, i) == share; i++) {
        if (had[i] == position)
            return i;
        bool can_stay =
            had[i] > position && had[i] < count && tenths_of_percent(listing, had[i]) == share;
        if (chosen == SIZE_MAX && !can_stay)
            chosen = i;
    }
    return chosen == SIZE_MAX ? position : chosen;
}

void listing_keep_places(struct listing *listing, struct listing_places *places)
{
    size_t count = listing->has_steady_ties ? MIN(listing->count, KEPT_PLACES) : 0;
    struct listing_entry *entries = listing->entries;
    size_t had[KEPT_PLACES];
    listing_sort(listing, 0, count);
    for (size_t i = 0; i < count; i++)
        had[i] = place_of(places, listing->snapshot->rows[entries[i].row].id);
    for (size_t position = 0; position < count; position++) {
        for (size_t i = choose_for(listing, position, had, count); i > position; i--) {
            swap(&entries[i], &entries[i - 1]);
            had[i] = had[i - 1];
        }
        entries[position].rank = (double)position - (double)count; /* the rest have 0 */
        places->ids[position] = listing->snapshot->rows[entries[position].row].id;
    }
    places->count = count;
}

void listing_set_order(struct listing *listing, const uint32_t *rows, size_t count)
{
    g_assert(count <= listing->snapshot->row_count);
    for (size_t i = 0; i < count; i++)
        listing->entries[i] = (struct listing_entry){.rank = (double)i, .row = rows[i]};
    listing->count = listing->sorted_to = count;
    listing->sorted_from = 0;
    listing->by_name = NULL;
    listing->reversed = false;
}

bool listing_find(const struct listing *listing, uint64_t id, size_t *position)
{
    size_t found = 0;
    while (found < listing->count && listing->snapshot->rows[listing->entries[found].row].id != id)
        found++;
    if (found == listing->count)
        return false;
    *position = 0;
    for (size_t i = 0; i < listing->count; i++)
        *position += compare(&listing->entries[i], &listing->entries[found], (void *)listing) < 0;
    return true;
}
