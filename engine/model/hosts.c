#include "engine/model/hosts.h"

#include "engine/base/clock.h"
#include "engine/model/notes.h"

static void clear_state(void *pointer)
{
    struct host_state *state = pointer;
    text_unref(state->name);
    text_unref(state->trouble);
    text_unref(state->remedy);
    g_array_unref(state->notes);
    g_array_unref(state->spans);
    g_array_unref(state->loads);
}

static GArray *no_spans(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct host_span));
}

static GArray *no_states(void)
{
    GArray *states = g_array_new(FALSE, FALSE, sizeof(struct host_state));
    g_array_set_clear_func(states, clear_state);
    return states;
}

GArray *host_states_new(char *const *names)
{
    GArray *states = no_states();
    for (; *names; names++) {
        struct host_state state = {.name = text_new(*names),
                                   .notes = notes_new(),
                                   .spans = no_spans(),
                                   .loads = g_array_new(FALSE, FALSE, sizeof(struct load))};
        g_array_append_val(states, state);
    }
    return states;
}

/* GLib's counts of references are hidden from the checkers of threads, so no array is shared. */
GArray *host_states_copy(const GArray *states)
{
    GArray *copy = states ? no_states() : NULL;
    for (size_t i = 0; states && i < states->len; i++) {
        struct host_state state = *host_states_at(states, i);
        text_ref(state.name);
        text_ref(state.trouble);
        text_ref(state.remedy);
        state.notes = notes_new();
        state.spans = no_spans();
        state.loads = g_array_copy(state.loads);
        g_array_append_val(copy, state);
    }
    return copy;
}

const struct host_state *host_states_find(const GArray *states, uint64_t id)
{
    for (size_t i = 0; states && i < states->len; i++)
        if (host_states_at(states, i)->name->id == id)
            return host_states_at(states, i);
    return NULL;
}

void host_extend_span(struct host_state *state, struct host_span span)
{
    enum { MOST_SPANS = 1024 };
    struct host_span *spans = (void *)state->spans->data;
    size_t count = state->spans->len;
    if (count && span.from <= spans[count - 1].to) {
        spans[count - 1].to = MAX(spans[count - 1].to, span.to);
        return;
    }
    if (count == MOST_SPANS) {
        spans[1].from = spans[0].from;
        g_array_remove_index(state->spans, 0);
    }
    g_array_append_val(state->spans, span);
}

uint64_t host_time_within(const struct host_state *state, struct host_span range)
{
    uint64_t time = 0;
    for (size_t i = 0; i < state->spans->len; i++) {
        struct host_span span = g_array_index(state->spans, struct host_span, i);
        time += clock_span(MAX(span.from, range.from), MIN(span.to, range.to));
    }
    return time;
}

double host_busy_percent(const struct host_state *state)
{
    double busy = 0, total = 0;
    for (size_t cpu = 0; cpu < state->loads->len; cpu++) {
        const struct load *load = &g_array_index(state->loads, struct load, cpu);
        busy += (double)(load_total(load) - load->idle);
        total += (double)load_total(load);
    }
    return total > 0 ? 100 * busy / total : 0;
}

/* The hosts that have a note of one kind. The first one's stands for them all. */
struct note_group {
    const struct note *note;
    const struct text *host;
    size_t others;
};

static void group_note(GArray *groups, const struct note *note, const struct text *host)
{
    enum { MOST_GROUPS = 32 };
    for (size_t i = 0; i < groups->len; i++) {
        struct note_group *group = &g_array_index(groups, struct note_group, i);
        if (group->note->brief->id == note->brief->id) {
            group->others += group->host != host;
            return;
        }
    }
    if (groups->len < MOST_GROUPS)
        g_array_append_vals(groups, &(struct note_group){note, host, 0}, 1);
}

static void add_own_notes(const GArray *states, GArray *notes)
{
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(struct note_group));
    for (size_t i = 0; i < states->len; i++) {
        const struct host_state *state = host_states_at(states, i);
        for (size_t j = 0; j < state->notes->len; j++)
            group_note(groups, notes_at(state->notes, j), state->name);
    }
    for (size_t i = 0; i < groups->len; i++) {
        const struct note_group *group = &g_array_index(groups, struct note_group, i);
        g_autofree char *others =
            group->others ? g_strdup_printf(" and %zu more", group->others) : g_strdup("");
        notes_add(notes, text_ref(group->note->brief),
                  text_format("%s%s: %s", group->host->chars, others, group->note->text->chars),
                  group->note->remedy->chars);
    }
}

void host_states_add_notes(const GArray *states, GArray *notes)
{
    if (!states)
        return;
    add_own_notes(states, notes);
    for (size_t i = 0; i < states->len; i++) {
        const struct host_state *state = host_states_at(states, i);
        const char *name = state->name->chars;
        if (state->trouble) {
            notes_add(notes, text_format("%s missing", name),
                      text_format("%s is missing: %s", name, state->trouble->chars),
                      state->remedy ? state->remedy->chars : "");
        } else if (state->missed) {
            notes_add(notes, text_format("%s joined", name),
                      text_format("%s was missing for %.0f s of the run, so its share of a range "
                                  "with that time is too low",
                                  name, clock_seconds(state->missed)),
                      "");
            g_array_index(notes, struct note, notes->len - 1).is_slight = true;
        }
    }
}
