#include "engine/model/kinds.h"

#include <assert.h>

#include "engine/model/attr.h"
#include "engine/model/generic.h"
#include "engine/model/probe_hit.h"
#include "engine/model/tracepoint_format.h"

enum { MAX_FIELDS = 4096, MAX_ELEMENTS = 8 };

struct retired {
    void *pointer;
    GDestroyNotify release;
};

static void clear_retired(void *pointer)
{
    const struct retired *retired = pointer;
    retired->release(retired->pointer);
}

static void retire(struct kinds *kinds, void *pointer, GDestroyNotify release)
{
    struct retired retired = {.pointer = pointer, .release = release};
    g_array_append_val(kinds->retired, retired);
}

static void clear_kind(void *kind)
{
    g_free(((struct event_kind *)kind)->name);
    g_free(((struct event_kind *)kind)->tracepoint_text);
}

static void free_field(void *field)
{
    g_free(((struct field *)field)->name);
    g_free(field);
}

void kinds_init(struct kinds *kinds)
{
    *kinds = (struct kinds){g_array_new(FALSE, FALSE, sizeof(struct event_kind)),
                            .fields = g_ptr_array_new_with_free_func(free_field)};
    g_array_set_clear_func(kinds->events, clear_kind);
    kinds->retired = g_array_new(FALSE, FALSE, sizeof(struct retired));
    g_array_set_clear_func(kinds->retired, clear_retired);
}

void kinds_destroy(struct kinds *kinds)
{
    g_array_unref(kinds->events);
    g_ptr_array_unref(kinds->fields);
    g_array_unref(kinds->retired);
    g_clear_pointer(&kinds->tep, tep_free);
}

/* The new arrays own the names and the fields from now on. */
void kinds_renew(struct kinds *kinds)
{
    GArray *old_events = kinds->events;
    kinds->events = g_array_new(FALSE, FALSE, sizeof(struct event_kind));
    g_array_append_vals(kinds->events, old_events->data, old_events->len);
    g_array_set_clear_func(kinds->events, clear_kind);
    g_array_set_clear_func(old_events, NULL);
    retire(kinds, old_events, (GDestroyNotify)g_array_unref);

    GPtrArray *old_fields = kinds->fields;
    kinds->fields = g_ptr_array_new_with_free_func(free_field);
    g_ptr_array_extend(kinds->fields, old_fields, NULL, NULL);
    g_ptr_array_set_free_func(old_fields, NULL);
    retire(kinds, old_fields, (GDestroyNotify)g_ptr_array_unref);
}

struct field *kinds_field(const struct kinds *kinds, const char *name)
{
    for (size_t i = 0; i < kinds->fields->len; i++)
        if (g_str_equal(((struct field *)kinds->fields->pdata[i])->name, name))
            return kinds->fields->pdata[i];
    return NULL;
}

/* NULL if there are too many. */
static struct field *add_field(struct kinds *kinds, const char *name, bool is_text)
{
    if (kinds->fields->len == MAX_FIELDS)
        return NULL;
    struct field *field = g_new0(struct field, 1);
    field->name = g_strdup(name);
    field->number = (uint16_t)(kinds->fields->len + 1);
    field->is_text = is_text;
    g_ptr_array_add(kinds->fields, field);
    return field;
}

const struct field *kinds_derive_field(struct kinds *kinds, size_t event, const char *name,
                                       bool is_text)
{
    struct field *field = kinds_field(kinds, name) ?: add_field(kinds, name, is_text);
    if (field && field->is_text != is_text) {
        g_autofree char *other_name = g_strconcat("viewer.", name, NULL);
        return kinds_derive_field(kinds, event, other_name, is_text);
    }
    if (field)
        field->places[event].is_derived = true;
    return field;
}

/*
 * The kernel describes each argument of a system call as the whole register, without a sign. Only
 * the name of its type tells how much of that counts.
 */
static void narrow_argument(const struct tep_format_field *described, struct field_place *place)
{
    static const struct {
        const char *types;
        uint16_t size;
        bool is_signed;
    } widths[] = {
        {" int __s32 pid_t clockid_t timer_t mqd_t key_t key_serial_t rwf_t ", 4, true},
        {" unsigned u32 __u32 uid_t gid_t qid_t ", 4, false},
        {" long off_t loff_t ", 8, true},
        {" umode_t ", 2, false},
    };
    const char *type = described->type;
    type += g_str_has_prefix(type, "const ") ? strlen("const ") : 0;
    /* Some calls declare a descriptor unsigned, but programs pass -1 all the same. */
    if (g_str_equal(described->name, "fd"))
        type = "int";
    else if (g_str_equal(type, "unsigned int"))
        type = "unsigned";
    g_autofree char *word = g_strconcat(" ", type, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++) {
        if (strstr(widths[i].types, word)) {
            place->size = MIN(place->size, widths[i].size);
            place->is_signed = widths[i].is_signed;
        }
    }
}

static void add_place(struct kinds *kinds, const char *name,
                      const struct tep_format_field *described, unsigned offset, unsigned size)
{
    bool is_text = described->flags & TEP_FIELD_IS_STRING;
    struct field *field = kinds_field(kinds, name);
    bool is_number = size == 1 || size == 2 || size == 4 || size == 8;
    if ((!is_text && !is_number) || offset > UINT16_MAX || size > UINT16_MAX)
        return;
    bool is_first_use = !field;
    if (is_first_use) {
        field = add_field(kinds, name, is_text);
        if (!field)
            return;
        field->is_address = described->flags & TEP_FIELD_IS_POINTER || strstr(name, "addr") ||
                            g_str_equal(name, "call_site") || g_str_equal(name, "ip");
        field->is_syscall =
            g_str_equal(name, "__syscall_nr") ||
            (g_str_equal(name, "id") && g_str_equal(described->event->system, "raw_syscalls"));
    }
    if (field->is_text != is_text)
        return;
    struct field_place *place = &field->places[kinds->events->len - 1];
    *place = (struct field_place){
        .offset = (uint16_t)offset,
        .size = (uint16_t)size,
        .is_dynamic = described->flags & TEP_FIELD_IS_DYNAMIC,
        .is_relative = described->flags & TEP_FIELD_IS_RELATIVE,
        .is_signed = described->flags & TEP_FIELD_IS_SIGNED,
    };
    if (!is_text && g_str_equal(described->event->system, "syscalls"))
        narrow_argument(described, place);
    /* Other threads may be reading a field that an earlier event has. */
    if (is_first_use || !kinds->retired->len)
        field->is_signed |= place->is_signed;
}

static void add_fields(struct kinds *kinds, const struct tep_event *format)
{
    for (const struct tep_format_field *field = format->format.fields; field; field = field->next) {
        if (field->flags & TEP_FIELD_IS_STRING || !(field->flags & TEP_FIELD_IS_ARRAY)) {
            add_place(kinds, field->name, field, (unsigned)field->offset, (unsigned)field->size);
            continue;
        }
        for (unsigned i = 0;
             !(field->flags & TEP_FIELD_IS_DYNAMIC) && i < MIN(field->arraylen, MAX_ELEMENTS);
             i++) {
            g_autofree char *name = g_strdup_printf("%s[%u]", field->name, i);
            add_place(kinds, name, field, (unsigned)field->offset + i * field->elementsize,
                      field->elementsize);
        }
    }
}

static void parse_format(struct kinds *kinds, struct event_kind *kind, const char *format)
{
    if (!kinds->tep) {
        tep_set_loglevel(TEP_LOG_NONE);
        kinds->tep = tep_alloc();
        tep_set_long_size(kinds->tep, sizeof(long));
    }
    g_autofree char *subsystem = g_strndup(kind->name, strcspn(kind->name, ":"));
    kind->tracepoint_text = g_strdup(format);
    kind->tracepoint = tracepoint_format_parse(kinds->tep, subsystem, format);
    kind->has_hits = kind->tracepoint && tep_find_field(kind->tracepoint, PROBE_HIT_FIELD);
    /* A probe's fields are for viewer's own use. */
    if (kind->tracepoint && !kind->is_probe)
        add_fields(kinds, kind->tracepoint);
}

static enum event_role role_of(const char *name, const struct perf_event_attr *attr)
{
    switch (generic_hardware_event(name, attr)) {
    case PERF_COUNT_HW_CPU_CYCLES:
        return ROLE_CYCLES;
    case PERF_COUNT_HW_INSTRUCTIONS:
        return ROLE_INSTRUCTIONS;
    default:
        return ROLE_NONE;
    }
}

bool is_probe_name(const char *text)
{
    return (*text == 'u' || *text == 'k') &&
           (g_str_has_prefix(text + 1, "probe:") || g_str_has_prefix(text + 1, "retprobe:"));
}

static struct event_kind kind_of(const char *name, const struct perf_event_attr *attr)
{
    g_autoptr(Text) clean = text_new(name);
    return (struct event_kind){
        .name = g_strdup(clean->chars),
        .frequency = attr->freq ? attr->sample_freq : 0,
        .period = attr->freq ? 0 : attr->sample_period,
        .is_clock = attr_is_clock(attr),
        .tracks_time = attr_is_clock(attr),
        .role = role_of(clean->chars, attr),
        .is_probe = is_probe_name(name),
        .attr = *attr,
    };
}

struct event_kind *kinds_add(struct kinds *kinds, const char *name,
                             const struct perf_event_attr *attr, const char *format)
{
    struct event_kind kind = kind_of(name, attr);
    g_array_append_val(kinds->events, kind);
    struct event_kind *added = kinds_at(kinds, kinds->events->len - 1);
    if (format)
        parse_format(kinds, added, format);
    return added;
}

void kinds_replace(struct kinds *kinds, size_t index, const char *name,
                   const struct perf_event_attr *attr)
{
    assert(index < kinds->events->len);
    struct event_kind *kind = kinds_at(kinds, index);
    assert(!kind->tracepoint_text);
    retire(kinds, kind->name, g_free);
    *kind = kind_of(name, attr);
}

bool kinds_weigh_by(struct kinds *kinds, const char *name, struct error *error)
{
    const struct field *field = kinds_field(kinds, name);
    if (!field || field->is_text) {
        g_autoptr(GString) numbers = g_string_new(NULL);
        for (size_t i = 0; i < kinds->fields->len; i++) {
            field = kinds->fields->pdata[i];
            if (!field->is_text)
                g_string_append_printf(numbers, numbers->len ? ", %s" : "choose among %s",
                                       field->name);
        }
        error_usage(error, "no event has a number called '%s' to weigh by", name);
        return error_remedy(error, "%s",
                            numbers->len ? numbers->str : "only tracepoints have fields");
    }
    for (size_t event = 0; event < kinds->events->len; event++)
        kinds_at(kinds, event)->weight = field->places[event].size ? field : NULL;
    return true;
}
