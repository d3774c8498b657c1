#include "engine/query/keys.h"

#include "engine/query/waits.h"

#include <pthread.h>

static struct value symbol_of(const struct resolved_cell *resolved)
{
    const struct naming *naming = &resolved->frame->naming;
    return (struct value){.id = naming->symbol_id, .text = naming->symbol};
}

static struct value dso_of(const struct resolved_cell *resolved)
{
    const struct naming *naming = &resolved->frame->naming;
    return (struct value){.id = naming->dso_id, .text = naming->dso};
}

static struct value inlined_of(const struct resolved_cell *resolved)
{
    struct text *inlined =
        resolved->frame->lines ? resolved->frame->lines->at[resolved->level].inlined : NULL;
    return inlined ? (struct value){.id = inlined->id, .text = inlined} : symbol_of(resolved);
}

/* Code without a line goes by its function, which is the next best place. */
static struct value srcline_of(const struct resolved_cell *resolved)
{
    const struct frame_line *line =
        resolved->frame->lines ? &resolved->frame->lines->at[resolved->level] : NULL;
    return line && line->srcline ? (struct value){.id = line->id, .text = line->srcline}
                                 : symbol_of(resolved);
}

/* Code without a line goes by its library. */
static struct value srcfile_of(const struct resolved_cell *resolved)
{
    const struct frame_line *line =
        resolved->frame->lines ? &resolved->frame->lines->at[resolved->level] : NULL;
    return line && line->srcfile ? (struct value){.id = line->path->id, .text = line->srcfile}
                                 : dso_of(resolved);
}

static struct value comm_of(const struct resolved_cell *resolved)
{
    return (struct value){.id = resolved->task->name_id, .text = resolved->task->name};
}

static struct value process_of(const struct resolved_cell *resolved)
{
    return (struct value){.id = resolved->task->process_name_id,
                          .text = resolved->task->process_name};
}

static struct value pid_of(const struct resolved_cell *resolved)
{
    return (struct value){.id = resolved->task->process_serial,
                          .number = resolved->task->pid,
                          .text = resolved->task->process_name};
}

static struct value tid_of(const struct resolved_cell *resolved)
{
    return (struct value){.id = resolved->task->thread_serial,
                          .number = resolved->task->tid,
                          .text = resolved->task->name};
}

static struct value cpu_of(const struct resolved_cell *resolved)
{
    return (struct value){.id = resolved->cell->cpu,
                          .number = resolved->cell->cpu == CPU_UNKNOWN ? -1 : resolved->cell->cpu};
}

static struct text *unknown_text;

static void make_unknown_text(void)
{
    unknown_text = text_new("[unknown]");
}

static struct value text_or_unknown(struct text *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_unknown_text);
    text = text ?: unknown_text;
    return (struct value){.id = text->id, .text = text};
}

/* A process whose arguments are not known goes by its name. */
static struct value cmdline_of(const struct resolved_cell *resolved)
{
    struct text *cmdline = identity_cmdline(resolved->task->identity);
    return cmdline ? (struct value){.id = cmdline->id, .text = cmdline} : process_of(resolved);
}

static struct value user_of(const struct resolved_cell *resolved)
{
    return text_or_unknown(identity_user(resolved->task->identity, resolved->task->user_changes));
}

/* Its id is not its serial number, so that it is the same in a baseline from another run. */
static struct value parent_of(const struct resolved_cell *resolved)
{
    const struct identity *identity = resolved->task->identity;
    struct value value =
        text_or_unknown(identity && identity->parent ? identity->parent->name : NULL);
    value.number = identity ? identity->parent_pid : 0;
    value.id = hash_pair(value.id, (uint64_t)value.number);
    return value;
}

static struct value cgroup_of(const struct resolved_cell *resolved)
{
    return text_or_unknown(resolved->task->cgroup);
}

static struct value unit_of(const struct resolved_cell *resolved)
{
    struct text *unit = resolved->task->cgroup_unit;
    return unit ? (struct value){.id = unit->id, .text = unit} : cgroup_of(resolved);
}

static struct value host_of(const struct resolved_cell *resolved)
{
    return text_or_unknown(resolved->task->host);
}

static int socket_of(struct cpu_location location)
{
    return location.socket;
}

static int node_of(struct cpu_location location)
{
    return location.node;
}

const struct key fixed_keys[FIXED_KEYS] = {
    [KEY_SYMBOL] =
        {.name = "symbol", .alias = "sym", .title = "Symbol", .of = symbol_of, .of_code = true},
    [KEY_DSO] = {.name = "dso", .title = "Library", .of = dso_of, .of_code = true},
    [KEY_COMM] = {.name = "comm", .title = "Thread", .of = comm_of},
    [KEY_PROCESS] = {.name = "process", .title = "Process", .of = process_of},
    [KEY_PID] = {.name = "pid",
                 .title = "PID",
                 .label = "process",
                 .label_title = "Process",
                 .of = pid_of,
                 .numeric = true},
    [KEY_TID] = {.name = "tid",
                 .title = "TID",
                 .label = "comm",
                 .label_title = "Thread",
                 .of = tid_of,
                 .numeric = true},
    [KEY_CPU] = {.name = "cpu", .title = "CPU", .of = cpu_of, .numeric = true},
    [KEY_SRCLINE] = {.name = "srcline",
                     .title = "Line",
                     .of = srcline_of,
                     .needs_lines = true,
                     .of_code = true},
    [KEY_SRCFILE] = {.name = "srcfile",
                     .title = "File",
                     .of = srcfile_of,
                     .needs_lines = true,
                     .of_code = true},
    [KEY_CGROUP] = {.name = "cgroup", .title = "Cgroup", .of = cgroup_of},
    [KEY_CGROUP_UNIT] = {.name = "unit", .title = "Unit", .of = unit_of},
    [KEY_SOCKET] = {.name = "socket", .title = "Socket", .of_location = socket_of, .numeric = true},
    [KEY_NODE] = {.name = "node", .title = "Node", .of_location = node_of, .numeric = true},
    [KEY_CMDLINE] = {.name = "cmdline",
                     .title = "Command",
                     .of = cmdline_of,
                     .needs_identity = true},
    [KEY_USER] = {.name = "user", .title = "User", .of = user_of, .needs_identity = true},
    [KEY_PARENT] = {.name = "parent",
                    .title = "PPID",
                    .label = "parent_name",
                    .label_title = "Parent",
                    .of = parent_of,
                    .numeric = true,
                    .needs_identity = true},
    [KEY_HOST] = {.name = "host", .title = "Host", .of = host_of},

    [KEY_INLINED] = {.name = "symbol",
                     .title = "Symbol",
                     .of = inlined_of,
                     .needs_lines = true,
                     .of_code = true},
};

const struct key *key_named(const char *name)
{
    for (const struct key *key = fixed_keys; key < fixed_keys + NAMED_KEYS; key++)
        if (!g_ascii_strcasecmp(name, key->name) ||
            (key->alias && !g_ascii_strcasecmp(name, key->alias)))
            return key;
    return NULL;
}

bool keys_show_source(const struct key *const keys[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keys[i] == &fixed_keys[KEY_SRCLINE] || keys[i] == &fixed_keys[KEY_SRCFILE])
            return true;
    return false;
}

void values_hold(const struct value *values, size_t count, int change)
{
    enum { AHEAD = 32 };
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            prefetch(values[i + AHEAD].text);
        if (change > 0)
            text_ref(values[i].text);
        else
            text_unref(values[i].text);
    }
}

/* A field that is named like a key is reached as field.NAME. */
struct key key_for_field(const struct field *field)
{
    g_autofree char *prefixed = g_strconcat("field.", field->name, NULL);
    const char *name = key_named(field->name) ? g_intern_string(prefixed) : field->name;
    struct key key = {.name = name, .title = name, .field = field, .numeric = !field->is_text};
    if (field->is_syscall) {
        key.label = "syscall";
        key.label_title = "System call";
    } else if (field->is_device) {
        g_autofree char *label = g_strconcat(field->name, "_name", NULL);
        key.label = g_str_equal(field->name, "dev") ? "device" : g_intern_string(label);
        key.label_title = "Device";
    }
    if (g_str_equal(field->name, "reason") || g_str_equal(field->name, "viewer.reason"))
        key.of_wait = waits_reason_of;
    if (g_str_equal(field->name, "object") || g_str_equal(field->name, "viewer.object"))
        key.of_wait = waits_object_of;
    return key;
}

/* A baseline from another file numbers its fields in its own way. NULL if it has no such field. */
static const struct field *own_field(const struct source *source, const struct field *field)
{
    const GPtrArray *fields = source->fields;
    if (fields && field->number <= fields->len && fields->pdata[field->number - 1] == field)
        return field;
    for (size_t i = 0; fields && i < fields->len; i++) {
        const struct field *own = fields->pdata[i];
        if (own->is_text == field->is_text && g_str_equal(own->name, field->name))
            return own;
    }
    return NULL;
}

struct value field_value(const struct profile *profile, const struct field *field,
                         const struct cell *cell)
{
    struct value value = {0};
    uint32_t detail = cell_fields_id(&profile->source->events[cell->event], cell);
    field = own_field(profile->source, field);
    value.text = profile->details.absent;
    if (!field || !details_look_up(&profile->details, detail, field, &value.id, &value.text))
        return (struct value){.id = value.text->id, .number = -1, .text = value.text};
    /* A text may have been replaced by a better one, which other values have too. */
    if ((field->is_text || field->string) && value.text)
        value.id = value.text->id;
    else if (!field->is_text)
        value.number = field->is_syscall ? (int32_t)value.id : (int64_t)value.id;
    return value;
}
