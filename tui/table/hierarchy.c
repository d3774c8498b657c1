#include "tui/table/hierarchy.h"

#include "engine/query/subtotals.h"
#include "tui/table/command_text.h"

enum { WIDEST_COMMAND = 48 };

/* Lines that follow each other in one listing. An open group is the last of its stretch. */
struct stretch {
    struct listing *listing;
    size_t level;
    size_t first_line, from, count;
    bool ends_open;
};

/* How far the rows within one group have been added. */
struct progress {
    struct listing *listing;
    size_t from; /* the first position that is not among the lines yet */
    bool has_open;
};

struct nesting {
    struct hierarchy *hierarchy;
    const struct hierarchy_request *request;
    bool *matches[MAX_KEYS]; /* with a search: by level and row, whether it holds a match */
};

static void free_listing(void *listing)
{
    listing_destroy(listing);
    g_free(listing);
}

/* The rows of the level below that are in a group. */
static const uint32_t *members_of(const struct hierarchy *hierarchy, size_t level, size_t group,
                                  size_t *count)
{
    const struct subtotals *subtotals = hierarchy->levels[level + 1]->subtotals;
    *count = subtotals->starts[group + 1] - subtotals->starts[group];
    return subtotals->members + subtotals->starts[group];
}

static void mark_matches(struct nesting *nesting, const char *search)
{
    struct hierarchy *hierarchy = nesting->hierarchy;
    size_t level = hierarchy->level_count - 1;
    const struct snapshot *innermost = hierarchy->levels[level];
    uint64_t misses[MAX_KEYS] = {0};
    nesting->matches[level] = g_new0(bool, innermost->row_count + 1);
    for (size_t row = 0; row < innermost->row_count; row++) {
        nesting->matches[level][row] = listing_matches(innermost, row, search, misses);
        if (nesting->matches[level][row])
            hierarchy->weight +=
                snapshot_measure(innermost, row, nesting->request->listing.event)->weight;
    }
    while (level-- > 0) {
        nesting->matches[level] = g_new0(bool, hierarchy->levels[level]->row_count + 1);
        for (size_t group = 0; group < hierarchy->levels[level]->row_count; group++) {
            size_t count;
            const uint32_t *members = members_of(hierarchy, level, group, &count);
            for (size_t i = 0; i < count; i++)
                nesting->matches[level][group] |= nesting->matches[level + 1][members[i]];
        }
    }
}

static bool is_open(const struct nesting *nesting, size_t level, size_t row)
{
    const struct hierarchy_request *request = nesting->request;
    if (level + 1 == nesting->hierarchy->level_count)
        return false;
    return !request->is_open ||
           request->is_open(request->context, nesting->hierarchy->levels[level]->rows[row].id);
}

static bool is_shown(const struct nesting *nesting, size_t level, size_t row)
{
    if (nesting->matches[level])
        return nesting->matches[level][row];
    size_t members = 1;
    if (level + 1 < nesting->hierarchy->level_count)
        members_of(nesting->hierarchy, level, row, &members);
    return members > 0;
}

static void add_stretch(struct hierarchy *hierarchy, struct stretch stretch)
{
    stretch.first_line = hierarchy->count;
    hierarchy->count += stretch.count;
    if (stretch.count)
        g_array_append_val(hierarchy->stretches, stretch);
}

/*
 * Lists `count` rows of a level, which with NULL `rows` are its first. Rows with no open group
 * among them stay unsorted until they are looked at.
 */
static struct progress list_rows(const struct nesting *nesting, size_t level, const uint32_t *rows,
                                 size_t count)
{
    struct hierarchy *hierarchy = nesting->hierarchy;
    g_autofree uint32_t *shown = g_new(uint32_t, count + 1);
    struct listing_request request = nesting->request->listing;
    request.search = NULL;
    const struct column *sort = &hierarchy->sorts[level];
    request.sort = sort->title || sort->key ? sort : NULL;
    request.among = shown;
    bool has_open = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows ? rows[i] : (uint32_t)i;
        if (is_shown(nesting, level, row)) {
            shown[request.among_count++] = row;
            has_open = has_open || is_open(nesting, level, row);
        }
    }
    struct listing *listing = g_new(struct listing, 1);
    listing_init(listing, hierarchy->levels[level], &request);
    g_ptr_array_add(hierarchy->listings, listing);
    if (has_open || nesting->request->medium != ON_SCREEN)
        listing_sort(listing, 0, listing->count);
    return (struct progress){.listing = listing, .has_open = has_open};
}

/* Adds the lines up to the next open group, and sets `group` to it. False if there is none. */
static bool add_until_open(const struct nesting *nesting, size_t level, struct progress *progress,
                           size_t *group)
{
    struct listing *listing = progress->listing;
    size_t end = progress->has_open ? progress->from : listing->count;
    bool has_found = false;
    while (!has_found && end < listing->count) {
        *group = listing_row(listing, end++);
        has_found = is_open(nesting, level, *group);
    }
    add_stretch(nesting->hierarchy,
                (struct stretch){listing, level, .from = progress->from,
                                 .count = end - progress->from, .ends_open = has_found});
    progress->from = end;
    return has_found;
}

static void add_lines(const struct nesting *nesting, size_t outermost_count)
{
    struct progress path[MAX_KEYS];
    path[0] = list_rows(nesting, 0, NULL, outermost_count);
    for (size_t depth = 1, group, count; depth > 0;) {
        if (add_until_open(nesting, depth - 1, &path[depth - 1], &group)) {
            const uint32_t *members = members_of(nesting->hierarchy, depth - 1, group, &count);
            path[depth] = list_rows(nesting, depth, members, count);
            depth++;
        } else {
            depth--;
        }
    }
}

/* The column of the last key of a level. */
static struct column key_column(const struct snapshot *level)
{
    size_t index = level->query.key_count - 1;
    const struct key *key = level->query.keys[index];
    return (struct column){key->title, .look = key->numeric ? LOOK_NUMBER : LOOK_NAME, .key = key,
                           .key_index = index};
}

void hierarchy_init(struct hierarchy *hierarchy, const struct snapshot *snapshot,
                    const struct hierarchy_request *request)
{
    *hierarchy = (struct hierarchy){
        .level_count = snapshot->subtotals ? snapshot->query.key_count : 1,
        .listings = g_ptr_array_new_with_free_func(free_listing),
        .stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch)),
    };
    const struct column *sort = request->listing.sort;
    for (size_t level = hierarchy->level_count; level-- > 0;) {
        hierarchy->levels[level] = snapshot;
        bool is_flat = hierarchy->level_count == 1;
        if (sort->key && !is_flat)
            hierarchy->sorts[level] = key_column(snapshot);
        else if (is_flat || hierarchy_has_figure(sort, snapshot, request->medium))
            hierarchy->sorts[level] = *sort;
        if (snapshot->subtotals)
            snapshot = snapshot->subtotals->groups;
    }
    struct nesting nesting = {.hierarchy = hierarchy, .request = request};
    if (request->listing.search && *request->listing.search)
        mark_matches(&nesting, request->listing.search);
    add_lines(&nesting, snapshot->row_count);
    for (size_t level = 0; level < MAX_KEYS; level++)
        g_free(nesting.matches[level]);
}

void hierarchy_destroy(struct hierarchy *hierarchy)
{
    g_clear_pointer(&hierarchy->listings, g_ptr_array_unref);
    g_clear_pointer(&hierarchy->stretches, g_array_unref);
    *hierarchy = (struct hierarchy){0};
}

static int compare_with_stretch(const void *position, const void *element)
{
    const struct stretch *stretch = element;
    size_t line = *(const size_t *)position;
    return line < stretch->first_line ? -1 : line >= stretch->first_line + stretch->count;
}

static const struct stretch *stretch_at(const struct hierarchy *hierarchy, size_t position)
{
    const struct stretch *stretch =
        bsearch(&position, hierarchy->stretches->data, hierarchy->stretches->len, sizeof *stretch,
                compare_with_stretch);
    g_assert(stretch);
    return stretch;
}

size_t hierarchy_group_of(const struct hierarchy *hierarchy, size_t position, size_t level)
{
    for (const struct stretch *stretch = stretch_at(hierarchy, position); stretch->level > level;
         stretch--)
        position = stretch->first_line - 1;
    return position;
}

struct hierarchy_line hierarchy_line(const struct hierarchy *hierarchy, size_t position)
{
    const struct stretch *stretch = stretch_at(hierarchy, position);
    size_t offset = position - stretch->first_line;
    return (struct hierarchy_line){
        .snapshot = hierarchy->levels[stretch->level],
        .row = listing_row(stretch->listing, stretch->from + offset),
        .level = stretch->level,
        .is_group = stretch->level + 1 < hierarchy->level_count,
        .is_open = stretch->ends_open && offset + 1 == stretch->count,
    };
}

bool hierarchy_find(const struct hierarchy *hierarchy, uint64_t id, size_t *position)
{
    const struct listing *holder = NULL;
    size_t at = 0;
    for (size_t i = 0; !holder && i < hierarchy->listings->len; i++)
        if (listing_find(hierarchy->listings->pdata[i], id, &at))
            holder = hierarchy->listings->pdata[i];
    for (size_t i = 0; holder && i < hierarchy->stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(hierarchy->stretches, struct stretch, i);
        if (stretch->listing == holder && at < stretch->from + stretch->count) {
            *position = stretch->first_line + at - stretch->from;
            return true;
        }
    }
    return false;
}

void hierarchy_lay_out(struct columns *columns, const struct query *query)
{
    g_autoptr(GString) title = g_string_new(NULL);
    for (size_t i = 0; i < query->key_count; i++)
        g_string_append_printf(title, i ? " / %s" : "%s", query->keys[i]->title);
    size_t figures = 0;
    while (!columns->at[figures].key)
        columns->at[figures++].bar_end = 100;
    g_assert(figures < columns->count);
    columns->at[figures] = (struct column){g_intern_string(title->str), .look = LOOK_NAME,
                                           .key = query->keys[query->key_count - 1],
                                           .key_index = query->key_count - 1};
    columns->count = figures + 1;
}

bool hierarchy_has_figure(const struct column *column, const struct snapshot *level,
                          enum medium medium)
{
    return !column->applies ||
           column->applies(&(struct layout_request){
               .snapshot = level, .medium = medium, .event = column->event, .show_samples = true});
}

char *hierarchy_name(const struct hierarchy_line *line)
{
    struct column column = key_column(line->snapshot);
    struct number_text room;
    const char *value = column_text(&column, line->snapshot, line->row, &room);
    if (column.key == &fixed_keys[KEY_CMDLINE])
        return shorten_command(value, WIDEST_COMMAND);
    if (!column.key->numeric || column_has_name(&column, line->snapshot, line->row))
        return g_strdup(value);
    if (column.key->label)
        return g_strconcat(value, " ", column_name(&column, line->snapshot, line->row), NULL);
    return g_strconcat(column.key->title, " ", value, NULL);
}
