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
    return (struct value){resolved->task->process_serial, resolved->task->pid,
                          resolved->task->process_name};
}

static struct value tid_of(const struct resolved_cell *resolved)
{
    return (struct value){resolved->task->thread_serial, resolved->task->tid, resolved->task->name};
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
    [KEY_SYMBOL] = {"symbol", "sym", "Symbol", .of = symbol_of, .of_code = true},
    [KEY_DSO] = {"dso", NULL, "Library", .of = dso_of, .of_code = true},
    [KEY_COMM] = {"comm", NULL, "Thread", .of = comm_of},
    [KEY_PROCESS] = {"process", NULL, "Process", .of = process_of},
    [KEY_PID] = {"pid", NULL, "PID", "process", "Process", pid_of, .numeric = true},
    [KEY_TID] = {"tid", NULL, "TID", "comm", "Thread", tid_of, .numeric = true},
    [KEY_CPU] = {"cpu", NULL, "CPU", .of = cpu_of, .numeric = true},
    [KEY_SRCLINE] = {"srcline", NULL, "Line", .of = srcline_of, .needs_lines = true,
                     .of_code = true},
    [KEY_CGROUP] = {"cgroup", NULL, "Cgroup", .of = cgroup_of},
    [KEY_CGROUP_UNIT] = {"unit", NULL, "Unit", .of = unit_of},
    [KEY_SOCKET] = {"socket", NULL, "Socket", .of_location = socket_of, .numeric = true},
    [KEY_NODE] = {"node", NULL, "Node", .of_location = node_of, .numeric = true},

    [KEY_INLINED] = {"symbol", NULL, "Symbol", .of = inlined_of, .needs_lines = true,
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
    return (struct key){name,
                        NULL,
                        name,
                        field->is_syscall ? "syscall" : NULL,
                        "System call",
                        .field = field,
                        .numeric = !field->is_text};
}

struct value field_value(const struct profile *profile, const struct field *field,
                         const struct cell *cell)
{
    struct value value = {0};
    uint32_t detail =
        profile->source->events[cell->event].detail == DETAIL_STATE ? 0 : detail_id(cell->detail);
    if (!details_look_up(&profile->details, detail, field, &value.id, &value.text))
        return (struct value){value.text->id, -1, value.text};
    value.number = field->is_text ? 0 : field->is_syscall ? (int32_t)value.id : (int64_t)value.id;
    return value;
}
