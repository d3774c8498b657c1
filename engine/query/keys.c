#include "engine/query/keys.h"

static struct value text_value(struct text *text)
{
    return (struct value){.id = text->id, .text = text};
}

static struct value symbol_of(const struct subject *subject)
{
    return text_value(subject->frame->naming.symbol);
}

static struct value dso_of(const struct subject *subject)
{
    return text_value(subject->frame->naming.dso);
}

static struct value comm_of(const struct subject *subject)
{
    return text_value(subject->task->name);
}

static struct value pid_of(const struct subject *subject)
{
    return (struct value){subject->task->process_serial, subject->task->pid,
                          subject->task->process_name};
}

static struct value tid_of(const struct subject *subject)
{
    return (struct value){subject->task->thread_serial, subject->task->tid, subject->task->name};
}

static struct value cpu_of(const struct subject *subject)
{
    return (struct value){.id = subject->cell->cpu, .number = subject->cell->cpu};
}

const struct key keys[FIXED_KEYS] = {
    [KEY_SYMBOL] = {"symbol", "sym", "Symbol", .of = symbol_of, .of_code = true},
    [KEY_DSO] = {"dso", NULL, "Library", .of = dso_of, .of_code = true},
    [KEY_COMM] = {"comm", NULL, "Thread", .of = comm_of},
    [KEY_PID] = {"pid", NULL, "PID", "process", "Process", pid_of, .numeric = true},
    [KEY_TID] = {"tid", NULL, "TID", "comm", "Thread", tid_of, .numeric = true},
    [KEY_CPU] = {"cpu", NULL, "CPU", .of = cpu_of, .numeric = true},
};

const struct key *key_named(const char *name)
{
    for (const struct key *key = keys; key < keys + FIXED_KEYS; key++)
        if (!g_ascii_strcasecmp(name, key->name) ||
            (key->alias && !g_ascii_strcasecmp(name, key->alias)))
            return key;
    return NULL;
}
