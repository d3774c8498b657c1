#include "engine/query/events.h"

enum { MOST_ROWS = 500 };

static const struct key event_keys[EVENT_KEYS];

static struct text *describe_stack(const struct stacks *stacks, struct resolved_cell resolved)
{
    g_autoptr(GString) names = g_string_new(resolved.frame->naming.symbol->chars);
    bool is_cut = stacks_is_cut(stacks, resolved.callers);
    while (resolved_to_caller(stacks, &resolved))
        g_string_append(g_string_append(names, STACK_SEPARATOR),
                        resolved.frame->naming.symbol->chars);
    return text_format("%s%s", names->str, is_cut ? STACK_SEPARATOR "[cut]" : "");
}

static void add_row(struct snapshot *snapshot, const struct selection *selection,
                    const struct resolved_cell *resolved, const struct sample_record *sample,
                    const char *fields)
{
    struct value *values = &snapshot->values[snapshot->row_count++ * EVENT_KEYS];
    values[EVENT_KEY_TIME].number = (int64_t)(sample->head.time - snapshot->source->start);
    values[EVENT_KEY_CPU].number = sample->head.cpu;
    values[EVENT_KEY_THREAD] = (struct value){.id = resolved->task->thread_serial,
                                              .number = resolved->task->tid,
                                              .text = text_ref(resolved->task->name)};
    values[EVENT_KEY_NAME].text = text_new(snapshot->source->events[sample->event].name);
    values[EVENT_KEY_FIELDS].text =
        *fields ? text_new(fields) : text_ref(resolved->frame->naming.symbol);
    values[EVENT_KEY_STACK].text = describe_stack(&selection->profile->stacks, *resolved);
}

void events_build(struct snapshot *snapshot, const struct selection *selection)
{
    const struct source *source = snapshot->source;
    const struct event_ring *ring = selection->input->events;
    const char *search = selection->query->search;
    snapshot->query.key_count = EVENT_KEYS;
    for (size_t i = 0; i < EVENT_KEYS; i++)
        snapshot->query.keys[i] = &event_keys[i];
    snapshot->rows = g_new0(struct row, MOST_ROWS);
    snapshot->values = g_new0(struct value, (size_t)MOST_ROWS * EVENT_KEYS);
    g_autoptr(GString) fields = g_string_new(NULL);
    for (uint64_t back = 0; snapshot->row_count < MOST_ROWS; back++) {
        const struct kept_event *event = event_ring_back(ring, back);
        if (!event)
            break;
        const struct sample_record *sample = event_ring_record(ring, event);
        struct resolved_cell resolved;
        if (!selection_admits(selection, &event->cell, &resolved))
            continue;
        fields_describe(g_string_truncate(fields, 0), source->fields, sample, source->machine,
                        event->is_32_bit);
        if (!strcasestr(fields->str, search) && !strcasestr(resolved.task->name->chars, search) &&
            !strcasestr(source->events[sample->event].name, search))
            continue;
        snapshot->rows[snapshot->row_count].id = ring->count - back;
        add_row(snapshot, selection, &resolved, sample, fields->str);
    }
}
