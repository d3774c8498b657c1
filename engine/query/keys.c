#include "engine/query/keys.h"

#include "engine/query/resolved_cell.h"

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

static struct text *unknown_cgroup;

static void name_unknown_cgroup(void)
{
    unknown_cgroup = text_new("[unknown]");
}

static struct value cgroup_of(const struct resolved_cell *resolved)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_unknown_cgroup);
    struct text *text = resolved->task->cgroup ?: unknown_cgroup;
    return (struct value){.id = text->id, .text = text};
}

static struct value unit_of(const struct resolved_cell *resolved)
{
    struct text *unit = resolved->task->cgroup_unit;
    return unit ? (struct value){.id = unit->id, .text = unit} : cgroup_of(resolved);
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
    return (struct key){.name = name,
                        .title = name,
                        .label = field->is_syscall ? "syscall" : NULL,
                        .label_title = "System call",
                        .field = field,
                        .numeric = !field->is_text};
}

struct value field_value(const struct profile *profile, const struct field *field,
                         const struct cell *cell)
{
    struct value value = {0};
    uint32_t detail = cell_fields_id(&profile->source->events[cell->event], cell);
    if (!details_look_up(&profile->details, detail, field, &value.id, &value.text))
        return (struct value){.id = value.text->id, .number = -1, .text = value.text};
    if (!field->is_text)
        value.number = field->is_syscall ? (int32_t)value.id : (int64_t)value.id;
    return value;
}
