#include "engine/model/kinds.h"

#include <assert.h>

#include "engine/model/attr.h"
#include "engine/model/device_names.h"
#include "engine/model/generic.h"
#include "engine/model/probe_hit.h"
#include "engine/model/requests.h"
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
    kinds->devices = device_names_new();
}

void kinds_destroy(struct kinds *kinds)
{
    g_array_unref(kinds->events);
    g_ptr_array_unref(kinds->fields);
    g_array_unref(kinds->retired);
    g_clear_pointer(&kinds->tep, tep_free);
    g_clear_pointer(&kinds->devices, device_names_free);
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
    field->devices = kinds->devices;
    g_ptr_array_add(kinds->fields, field);
    return field;
}

const struct field *kinds_derive_field(struct kinds *kinds, size_t event, const char *name,
                                       bool is_text)
{
    struct field *field = kinds_field(kinds, name) ?: add_field(kinds, name, is_text);
    if (field && field->is_text != is_text) {
        g_autofree char *other_name = g_strconcat("viewer.", name, NULL);
        field = kinds_field(kinds, other_name) ?: add_field(kinds, other_name, is_text);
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

static bool is_device(const struct tep_format_field *described)
{
    return g_str_equal(described->type, "dev_t") && described->size == sizeof(uint32_t) &&
           !(described->flags & TEP_FIELD_IS_ARRAY);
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
        field->is_device = is_device(described);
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

/* The latest event's field of that name and type, or NULL. */
static struct field *field_of_latest(const struct kinds *kinds, const char *name, bool is_text)
{
    struct field *field = kinds_field(kinds, name);
    return field && field->is_text == is_text && field->places[kinds->events->len - 1].size ? field
                                                                                            : NULL;
}

/* The copy of the string that a system call's argument points to, or NULL. */
static const struct tep_format_field *find_string_of(const struct tep_format_field *argument)
{
    if (!tracepoint_argument_is_string(argument))
        return NULL;
    g_autofree char *name = g_strconcat("__", argument->name, "_val", NULL);
    const struct tep_format_field *copy = tep_find_field(argument->event, name);
    return copy && copy->flags & TEP_FIELD_IS_STRING ? copy : NULL;
}

/* The argument stands for the string. Returns false if its name is taken for a number. */
static bool add_string_argument(struct kinds *kinds, const char *name,
                                const struct tep_format_field *copy)
{
    add_place(kinds, name, copy, (unsigned)copy->offset, (unsigned)copy->size);
    return field_of_latest(kinds, name, true) != NULL;
}

static void mark_repeated_strings(const struct kinds *kinds, const struct tep_event *format)
{
    for (const struct tep_format_field *field = format->format.fields; field; field = field->next) {
        const struct tep_format_field *copy = find_string_of(field);
        struct field *repeat = copy ? field_of_latest(kinds, copy->name, true) : NULL;
        if (repeat && field_of_latest(kinds, field->name, true))
            repeat->places[kinds->events->len - 1].is_repeat = true;
    }
}

/* The first device is the event's `object` too. */
static void find_devices(struct kinds *kinds, struct event_kind *kind)
{
    size_t event = kinds->events->len - 1, count = 0;
    for (const struct tep_format_field *described = kind->tracepoint->format.fields;
         described && count < MAX_DEVICE_FIELDS; described = described->next) {
        const struct field *field = field_of_latest(kinds, described->name, false);
        if (field && is_device(described))
            kind->device_fields[count++] = field;
    }
    if (!count || tep_find_field(kind->tracepoint, "object"))
        return;
    struct field *object = kinds_field(kinds, "object") ?: add_field(kinds, "object", true);
    if (object && object->is_text) {
        object->places[event] = kind->device_fields[0]->places[event];
        object->places[event].is_device_name = object->places[event].is_repeat = true;
    }
}

static void find_request_step(const struct kinds *kinds, struct event_kind *kind)
{
    const struct request_fields fields = {.device = field_of_latest(kinds, "dev", false),
                                          .sector = field_of_latest(kinds, "sector", false),
                                          .sectors = field_of_latest(kinds, "nr_sector", false),
                                          .rwbs = field_of_latest(kinds, "rwbs", true),
                                          .error = field_of_latest(kinds, "error", false)};
    if (fields.device && fields.sector && fields.sectors && fields.rwbs) {
        kind->request_step = request_step_of(kind->name);
        kind->request_fields = fields;
    }
}

static void add_fields(struct kinds *kinds, const struct tep_event *format)
{
    for (const struct tep_format_field *field = format->format.fields; field; field = field->next) {
        const struct tep_format_field *copy = find_string_of(field);
        if (copy && add_string_argument(kinds, field->name, copy))
            continue;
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

static const struct tep_format_field *find_twin(struct tep_event *format, const char *name,
                                                const char *suffix)
{
    g_autofree char *whole = g_strconcat(name, suffix, NULL);
    const struct tep_format_field *twin = tep_find_field(format, whole);
    return twin && twin->flags & TEP_FIELD_IS_STRING && twin->flags & TEP_FIELD_IS_DYNAMIC ? twin
                                                                                           : NULL;
}

static void add_twin(struct kinds *kinds, struct tep_event *format, struct field *argument)
{
    const struct tep_format_field *text = find_twin(format, argument->name, SUFFIX_TEXT);
    const struct tep_format_field *described =
        text ?: find_twin(format, argument->name, SUFFIX_STRING);
    if (!described)
        return;
    g_autofree char *name = g_strconcat(argument->name, ":string", NULL);
    add_place(kinds, name, described, (unsigned)described->offset, (unsigned)described->size);
    struct field *twin = field_of_latest(kinds, name, true);
    if (!twin)
        return;
    twin->is_twin = true;
    twin->places[kinds->events->len - 1].is_repeat = true;
    twin->places[kinds->events->len - 1].must_read_as_text = text != NULL;
    argument->string = twin;
}

/* A probe's other fields are for viewer's own use. */
static void add_arguments(struct kinds *kinds, struct event_kind *kind)
{
    size_t matched = 0;
    for (size_t i = 0; i < ARGUMENTS; i++) {
        const char *name = argument_names[i];
        const struct tep_format_field *match = find_twin(kind->tracepoint, name, SUFFIX_MATCH);
        if (match)
            kind->matched_strings[matched++] = (uint16_t)match->offset;
        const struct tep_format_field *described = tep_find_field(kind->tracepoint, name);
        if (!described)
            continue;
        bool is_first_use = !kinds_field(kinds, name);
        add_place(kinds, name, described, (unsigned)described->offset, (unsigned)described->size);
        struct field *argument = field_of_latest(kinds, name, false);
        if (argument && is_first_use)
            argument->is_argument = true;
        if (argument)
            add_twin(kinds, kind->tracepoint, argument);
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
    if (kind->tracepoint && kind->is_probe)
        add_arguments(kinds, kind);
    if (!kind->tracepoint || kind->is_probe)
        return;
    add_fields(kinds, kind->tracepoint);
    mark_repeated_strings(kinds, kind->tracepoint);
    find_devices(kinds, kind);
    find_request_step(kinds, kind);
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
    if (g_str_has_prefix(text, "usdt:"))
        return true;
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
    const struct field *field = kinds_field(kinds, argument_field_name(name));
    if (!field || field->is_text || g_str_has_suffix(name, ":string")) {
        g_autoptr(GString) numbers = g_string_new(NULL);
        for (size_t i = 0; i < kinds->fields->len; i++) {
            field = kinds->fields->pdata[i];
            if (!field->is_text)
                g_string_append_printf(numbers, numbers->len ? ", %s" : "choose among %s",
                                       field->name);
        }
        error_usage(error, "no event has a number called '%s' to weigh by", name);
        return error_remedy(
            error, "%s", numbers->len ? numbers->str : "only tracepoints and probes have fields");
    }
    for (size_t event = 0; event < kinds->events->len; event++)
        kinds_at(kinds, event)->weight = field->places[event].size ? field : NULL;
    return true;
}
