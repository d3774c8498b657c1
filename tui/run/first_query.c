#include "tui/run/first_query.h"

#include "engine/base/nearest.h"
#include "engine/base/number.h"
#include "engine/base/wall_time.h"
#include "engine/model/waits.h"

/* What perf's -s takes beside keys. The first that is named orders the rows. */
static const struct figure_name {
    const char *name;
    enum row_order order;
    bool shows_weights;
} figure_names[] = {
    {"overhead", ORDER_SELF, false},
    {"overhead_children", ORDER_TOTAL, false},
    {"sample", ORDER_SAMPLES, false},
    {"period", ORDER_SELF, true},
};

/* perf's keys that viewer has in another way. */
static const char *const keys_instead[][2] = {
    {"overhead_sys", "use -U, which leaves only the time in the kernel"},
    {"overhead_us", "use -K, which leaves only the time in user code"},
    {"cgroup_id", "use cgroup or unit"},
    {"trace", "name the tracepoint's fields, or press e for single events"},
    {"time", "use -d SECONDS for a report of each interval"},
    {"symoff", "use srcline, or --annotate SYMBOL"},
};

/* The fields that viewer derives, what has them, and how to get that. */
static const char *const keys_of_waits[][3] = {
    {"reason", "waits with reasons", "profile with --off-cpu"},
    {"waker", "waits with wakers", "profile with --off-cpu"},
    {"waker_tid", "waits with wakers", "profile with --off-cpu"},
    {"object", "waits and system calls with objects", "profile with --off-cpu or --syscalls"},
    {"kind", "kinds of page", "profile with --memory"},
    {"woken", "wake-ups", "profile with --off-cpu, as root"},
    {"woken_tid", "wake-ups", "profile with --off-cpu, as root"},
};

static bool reject_key(const struct first_query *first_query, const char *name, struct error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(keys_of_waits); i++) {
        if (g_str_equal(name, keys_of_waits[i][0])) {
            error_usage(error, "the sort key '%s' is for %s, and this profile has none", name,
                        keys_of_waits[i][1]);
            return error_remedy(error, "%s", keys_of_waits[i][2]);
        }
    }
    if (argument_parse(name, &(struct argument_mention){0})) {
        error_usage(error, "no event of this profile has '%s'", argument_field_name(name));
        return error_remedy(error, "uprobe: and kprobe: have arg1 to arg6, their returns have ret, "
                                   "and usdt: has the arguments that its program passes");
    }
    error_usage(error, "unknown sort key '%s'", name);
    for (size_t i = 0; i < G_N_ELEMENTS(keys_instead); i++)
        if (g_str_equal(name, keys_instead[i][0]))
            return error_remedy(error, "%s", keys_instead[i][1]);
    g_autoptr(GString) known = g_string_new(NULL);
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < NAMED_KEYS + first_query->field_count; i++) {
        const struct key *key =
            i < NAMED_KEYS ? &fixed_keys[i] : &first_query->field_keys[i - NAMED_KEYS];
        if (key->field && key->field->is_twin)
            continue;
        g_string_append_printf(known, i ? ", %s" : "%s", key->name);
        nearest_offer(&nearest, key->name);
        nearest_offer(&nearest, key->alias ?: key->name);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(figure_names); i++)
        nearest_offer(&nearest, figure_names[i].name);
    if (nearest_if_close(&nearest))
        return error_remedy(error, "the nearest is %s; choose among %s", nearest.name, known->str);
    return error_remedy(error, "choose among %s", known->str);
}

static bool add_figure(struct query *query, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(figure_names); i++) {
        const struct figure_name *figure = &figure_names[i];
        if (g_ascii_strcasecmp(name, figure->name) != 0)
            continue;
        query->order = query->order ?: figure->order;
        query->shows_samples |= figure->order == ORDER_SAMPLES;
        query->shows_weights |= figure->shows_weights;
        return true;
    }
    return false;
}

static const struct key *find_key(const struct first_query *first_query, const char *name)
{
    name = argument_field_name(name);
    for (const struct key *key = first_query->field_keys;
         key < first_query->field_keys + first_query->field_count; key++)
        if (g_str_equal(name, key->name) || (key->label && g_str_equal(name, key->label)))
            return key;
    return g_ascii_strcasecmp(name, "tgid") == 0 ? &fixed_keys[KEY_PID] : key_named(name);
}

static bool add_keys(struct first_query *first_query, const char *list, struct error *error)
{
    struct query *query = &first_query->query;
    g_auto(GStrv) names = list_split(list);
    if (!*names)
        return reject_key(first_query, list, error);
    size_t fields = 0;
    for (char **name = names; *name; name++) {
        const struct key *key = find_key(first_query, *name);
        if (!key && add_figure(query, *name))
            continue;
        if (!key)
            return reject_key(first_query, *name, error);
        if (key->field && ++fields > MAX_TRACKED_FIELDS)
            return error_usage(error, "-s takes at most %d fields", MAX_TRACKED_FIELDS);
        if (query_key_index(query, key) >= 0)
            continue;
        if (query->key_count == MAX_KEYS)
            return error_usage(error, "-s takes at most %d keys", MAX_KEYS);
        query->keys[query->key_count++] = key;
    }
    return true;
}

/* As in perf, a list that begins with + adds to the usual keys. One of figures alone keeps them. */
static bool choose_keys(struct first_query *first_query, const struct options *options,
                        struct error *error)
{
    struct query *query = &first_query->query;
    const char *usual = options->syscalls ? "id" : "dso,symbol", *list = options->sort ?: usual;
    bool adds = *list == '+';
    if ((adds && !add_keys(first_query, usual, error)) ||
        !add_keys(first_query, list + adds, error))
        return false;
    if (!query->order && options->totals == TOTALS_FIRST)
        query->order = ORDER_TOTAL;
    return query->key_count || add_keys(first_query, usual, error);
}

/* The name of the other thread of a wait brings its number along, where there is room. */
static void add_tid_after(struct first_query *first_query, const char *name, const char *tid_name)
{
    struct query *query = &first_query->query;
    const struct key *key = find_key(first_query, name), *tid = find_key(first_query, tid_name);
    int index = key && tid ? query_key_index(query, key) : -1;
    if (index < 0 || query_key_index(query, tid) >= 0 || query->key_count == MAX_KEYS)
        return;
    for (size_t i = query->key_count++; i > (size_t)index + 1; i--)
        query->keys[i] = query->keys[i - 1];
    query->keys[index + 1] = tid;
}

/* Wake-ups are shown only to those who sort by a field of their own. */
static void choose_wakeups(struct query *query, const struct source *source)
{
    for (size_t event = 0; event < source->event_count; event++) {
        for (size_t i = 0; kind_is_wakeups(&source->events[event]) && i < query->key_count; i++) {
            const struct field *field = query->keys[i]->field;
            if (field && field->places[event].is_derived && g_str_has_prefix(field->name, "woken"))
                query->event = event;
        }
    }
}

static void add_name(GArray *ids, const char *name)
{
    g_autoptr(Text) text = text_new(name);
    g_array_append_val(ids, text->id);
}

/* A comma between brackets is part of a C++ name. */
static GArray *ids_of_names(const char *list, const struct key *key)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    int depth = 0;
    for (const char *start = list, *at = list;; at++) {
        if (*at == '(' || *at == '<')
            depth++;
        else if (*at == ')' || *at == '>')
            depth--;
        if (*at && (*at != ',' || depth > 0))
            continue;
        g_autofree char *name = g_strstrip(g_strndup(start, (size_t)(at - start)));
        const char *slash = key == &fixed_keys[KEY_DSO] ? strrchr(name, '/') : NULL;
        add_name(ids, slash ? slash + 1 : name);
        /* The kernel keeps 15 bytes of a thread's name. */
        if (key == &fixed_keys[KEY_COMM] && strlen(name) > 15) {
            name[15] = '\0';
            add_name(ids, name);
        }
        if (!*at)
            return ids;
        start = at + 1;
    }
}

/* A derived event is what the others were asked for, unless it is only another clock. */
static size_t first_event(const struct source *source)
{
    for (size_t event = source->event_count; event-- > 0;)
        if (source->events[event].is_derived && !source->events[event].is_clock &&
            !source->events[event].topic && !kind_is_auxiliary(&source->events[event]))
            return event;
    return source->default_event;
}

static bool place_range(const char *option, const struct typed_range *typed,
                        const struct source *source, struct time_range *range, struct error *error)
{
    if (typed_range_has_clock(typed) && !source->wall_start) {
        error_set(error, "%s has a clock time, but this profile does not say when it began",
                  option);
        return error_remedy(error,
                            "give seconds from its start, as in 10,20; perf record notes the "
                            "time of day only with -k mono");
    }
    enum placement placement = typed_range_place(typed, source->wall_start, range);
    if (placement == PLACED_BACKWARDS) {
        error_usage(error, "%s %s does not end after it starts", option, typed->text);
        return error_remedy(error, "give the earlier time first, and dates for more than 12 hours");
    }
    if (placement == PLACED_BEFORE_START && !source->is_recorded)
        return error_set(error, "%s %s is before this run, which began at %s %s", option,
                         typed->text, show_date_and_time(source->wall_start, 0).chars,
                         show_zone(source->wall_start).chars);
    /* It is refused like one that is too late, once the file's end is known and can be told. */
    if (placement == PLACED_BEFORE_START)
        *range = (struct time_range){FOREVER / 2, FOREVER};
    return true;
}

static bool add_ranges(struct first_query *first_query, const struct options *options,
                       const struct source *source, struct error *error)
{
    struct query *query = &first_query->query;
    struct time_range *range = &first_query->range, baseline;
    if (!place_range("--time", &options->range, source, range, error) ||
        !place_range("--baseline", &options->baseline.range, source, &baseline, error))
        return false;
    if (options->baseline.path)
        query->baseline = (struct baseline){.to = FOREVER};
    else
        query->baseline = (struct baseline){baseline.from, baseline.to, .is_a_range = true};
    if (range->to) {
        query->end = range->to;
        query->span = range->to - range->from;
    }
    first_query->spike = *source->spike.condition ? &source->spike : NULL;
    return true;
}

bool first_query_init(struct first_query *first_query, const struct options *options,
                      const struct source *source, struct error *error)
{
    struct query *query = &first_query->query;
    first_query->field_count = source->fields ? source->fields->len : 0;
    first_query->field_keys = g_new(struct key, first_query->field_count + 1);
    for (size_t i = 0; i < first_query->field_count; i++)
        first_query->field_keys[i] = key_for_field(source->fields->pdata[i]);
    static const enum key_id listed[NAME_LISTS] = {KEY_COMM, KEY_DSO, KEY_SYMBOL};
    *query = (struct query){.span = options_window(options),
                            .hide_kernel = options->hide_kernel,
                            .hide_user = options->hide_user,
                            .is_native = options->native,
                            .no_totals = options->totals == TOTALS_NONE,
                            .is_hierarchy = options->is_hierarchy,
                            .shows_weights = options->show_weights,
                            .no_lines = options->not_inlined,
                            .may_download = options->debuginfod,
                            .marks_idle = source_has_detail(source, DETAIL_STATE),
                            .event = first_event(source)};
    const struct event_kind *kind = &source->events[query->event];
    /* A clock that viewer derives has a runtime's frames alone, and so no native view. */
    query->lets_event_change =
        source->is_live ? query->event == 0 : kind->is_derived && kind->is_clock;
    for (size_t i = 0; i < NAME_LISTS; i++) {
        const struct key *key = &fixed_keys[listed[i]];
        if (options->name_lists[i])
            query->filters[query->filter_count++] =
                (struct filter){key, .any_of = ids_of_names(options->name_lists[i], key)};
    }
    if (!choose_keys(first_query, options, error))
        return false;
    /* Another run's threads have other numbers, and rows with those could not be compared. */
    if (!options->baseline.path) {
        add_tid_after(first_query, "waker", "waker_tid");
        add_tid_after(first_query, "woken", "woken_tid");
    }
    choose_wakeups(query, source);
    if (options->inlined || keys_show_source(query->keys, query->key_count))
        query_count_inlined(query);
    if (!add_ranges(first_query, options, source, error))
        return false;
    query->function_name = options->annotate;
    query->shape = options->annotate ? SHAPE_CODE : SHAPE_ROWS;
    return true;
}

const struct key *first_query_key_for(struct first_query *first_query, const struct field *field)
{
    if (field->number <= first_query->field_count)
        return &first_query->field_keys[field->number - 1];
    if (!first_query->added_keys)
        first_query->added_keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct key *key = g_hash_table_lookup(first_query->added_keys, field);
    if (!key) {
        key = g_new(struct key, 1);
        *key = key_for_field(field);
        g_hash_table_insert(first_query->added_keys, (void *)field, key);
    }
    return key;
}

void first_query_destroy(struct first_query *first_query)
{
    const struct query *query = &first_query->query;
    g_free(first_query->field_keys);
    g_clear_pointer(&first_query->added_keys, g_hash_table_unref);
    for (size_t i = 0; i < query->filter_count; i++)
        g_array_unref((GArray *)query->filters[i].any_of);
}
