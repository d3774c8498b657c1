#include "tui/screen/questions.h"

#include <inttypes.h>

#include "engine/model/requests.h"
#include "tui/screen/asked.h"
#include "tui/screen/fields.h"
#include "tui/screen/places.h"

static const char *needs_privileges(const struct screen *screen,
                                    const struct subject *subject G_GNUC_UNUSED)
{
    return screen->snapshot->source->follows_threads ? "needs privileges: run viewer as root"
                                                     : NULL;
}

static const char *obstacle_to_probe(const struct screen *screen, const struct subject *subject)
{
    if (!subject->function)
        return "select a function first";
    if (subject->kind == CODE_KERNEL)
        return "a kernel function is not one process's: use -e kprobe:";
    if (subject->kind == CODE_RUNTIME || subject->kind == CODE_JIT)
        return "a runtime's function has no place in a file to probe";
    const char *name = subject->function->chars;
    if (subject->kind != CODE_USER || *name == '[' || *subject->dso->chars == '[' ||
        g_str_has_prefix(name, "0x") || strstr(name, "+0x") || g_str_has_suffix(name, "@plt"))
        return "this code is no named function of a file";
    return needs_privileges(screen, subject);
}

static bool has_stacks_of_time(const struct screen *screen, const struct event_kind *kind)
{
    return screen->has_stacks && kind->tracks_time && !kind->is_derived;
}

static bool is_off_cpu(const struct screen *screen G_GNUC_UNUSED, const struct event_kind *kind)
{
    return kind->detail == DETAIL_STATE;
}

static bool times_syscalls(const struct screen *screen, const struct event_kind *kind)
{
    return screen->run->options->syscalls && kind->detail == DETAIL_LATENCY;
}

static bool times_requests(const struct screen *screen, const struct event_kind *kind)
{
    return kind->detail == DETAIL_LATENCY && source_timed_requests(screen->snapshot->source, 0);
}

static bool holds_pages(const struct screen *screen G_GNUC_UNUSED, const struct event_kind *kind)
{
    return kind->holds == HOLDS_PAGES;
}

static bool holds_blocks(const struct screen *screen G_GNUC_UNUSED, const struct event_kind *kind)
{
    return kind->holds == HOLDS_BLOCKS;
}

/* clang-format off */
const struct question questions[] = {
    {'s', "stacks", "stacks", "where its time on the CPU goes, as a flame graph", VIEW_FLAME,
     "cpu-clock", .has_stacks = true, .is_answered_by = has_stacks_of_time},
    {'w', "waits", "waits", "why its threads wait, on what and on whom", VIEW_WAITS,
     "cpu-clock", .has_stacks = true, .has_switches = true, .is_answered_by = is_off_cpu},
    {'c', "system calls", "syscalls", "which it makes, and their latency", VIEW_SYSCALLS,
     SYSCALL_EVENTS, .obstacle = needs_privileges, .is_answered_by = times_syscalls},
    {'p', "probe", "probe", "this function's calls, and their latency", VIEW_SYMBOLS,
     .obstacle = obstacle_to_probe},
    {'m', "memory", "memory", "what makes it grow: who first touches its new pages", VIEW_SYMBOLS,
     "memory", .has_stacks = true, .is_cumulative = true, .is_answered_by = holds_pages},
    {'a', "allocations", "allocations", "what it allocates and does not free", VIEW_SYMBOLS,
     "allocations", .has_stacks = true, .is_cumulative = true, .obstacle = needs_privileges,
     .is_answered_by = holds_blocks},
    {'f', "files", "files", "who in the whole target uses which file, and how slowly", VIEW_IO,
     SYSCALL_EVENTS, .calls = CALLS_ON_FILES, .is_of_target = true, .obstacle = needs_privileges},
    {'r', "replies", "replies", "how long the whole target's peers take to answer it", VIEW_IO,
     SYSCALL_EVENTS, .calls = CALLS_REPLIES, .is_of_target = true, .obstacle = needs_privileges},
    {'d', "disk", "disk", "the whole target's block requests, and their latency", VIEW_DISKS,
     "block:block_rq_issue,block:block_rq_complete", .is_of_target = true,
     .obstacle = needs_privileges, .is_answered_by = times_requests},
    {.name = NULL},
};
/* clang-format on */

/* Whether one of the run's own events answers the question, and which. */
static bool find_answer(const struct screen *screen, const struct question *question, size_t *event)
{
    const struct source *source = screen->snapshot->source;
    for (*event = 0; question->is_answered_by && *event < source->event_count; ++*event)
        if (!source->events[*event].topic &&
            question->is_answered_by(screen, &source->events[*event]))
            return true;
    return false;
}

const char *question_obstacle(const struct screen *screen, const struct question *question,
                              const struct subject *subject)
{
    size_t event;
    bool needs_process = !question->is_of_target;
    if (needs_process && !subject->process.text)
        return "there is no process here to ask";
    if (find_answer(screen, question, &event))
        return NULL;
    if (!source_is_running(screen->snapshot->source))
        return "a file has only what was recorded";
    if (screen->snapshot->ending)
        return "nothing is being sampled any more";
    if (needs_process && subject->process.number <= 0)
        return "these samples are no process's";
    if (needs_process && !subject->is_running)
        return "the process is gone";
    return question->obstacle ? question->obstacle(screen, subject) : NULL;
}

void question_ask(struct screen *screen, const struct question *question,
                  const struct subject *subject)
{
    struct event_addition addition = {
        .events = question->events,
        .pid = question->is_of_target ? 0 : (int32_t)subject->process.number,
        .host = question->is_of_target ? 0 : subject->host,
        .topic = question->topic,
        .has_stacks = question->has_stacks,
        .has_switches = question->has_switches,
        .calls = question->calls};
    g_autofree char *calls = NULL, *timed_calls = NULL;
    if (!question->events) {
        calls = g_strdup_printf("uprobe:%s:%s", subject->dso->chars, subject->function->chars);
        timed_calls = g_strdup_printf("%s,uret%s", calls, calls + strlen("u"));
        addition.events = timed_calls;
    }
    /* Without privileges a wait has no stack, and only threads tell waits apart. */
    bool lacks_stacks = question->has_switches && screen->snapshot->source->follows_threads;
    size_t event;
    bool is_answered = find_answer(screen, question, &event);
    if (!is_answered)
        asked_leave_topic(screen, addition.topic);
    struct text *crumb =
        addition.pid
            ? text_format("%s %" PRId64 " %s", subject->process.text->chars,
                          subject->process.number, question->name)
            : text_format("%s%s", question->name,
                          screen_place(screen)->filter_count ? " of the whole target" : "");
    struct filter process = {addition.pid ? &fixed_keys[KEY_PID] : NULL, .id = subject->process.id};
    if (!asked_push(screen, &views[lacks_stacks ? VIEW_THREADS : question->view], crumb, process,
                    addition.pid))
        return;
    if (is_answered)
        screen->query.event = event;
    else
        asked_start(screen, &addition, calls);
    if (question->is_cumulative)
        asked_widen(screen);
    screen_ask(screen);
}

/* In a file, goes to what such a question has counted, if one was asked. */
static bool show_saved_answer(struct screen *screen, enum view_id view)
{
    const struct source *source = screen->snapshot->source;
    for (const struct question *question = questions; question->name; question++) {
        g_autofree char *name = g_strconcat("latency@", question->topic, NULL);
        for (size_t event = 0; question->view == view && event < source->event_count; event++) {
            if (!g_str_equal(source->events[event].name, name))
                continue;
            screen->query.event = event;
            screen->query.lets_event_change = false;
            place_show(screen, &views[view]);
            return true;
        }
    }
    return false;
}

bool question_ask_for_view(struct screen *screen, enum view_id view)
{
    static const struct subject nobody;
    if (!source_is_running(screen->snapshot->source) && show_saved_answer(screen, view))
        return true;
    const struct question *question = questions;
    while (question->view != view)
        question++;
    const char *obstacle = question_obstacle(screen, question, &nobody);
    if (obstacle)
        screen_say(screen, "No %s: %s.", question->name, obstacle);
    else
        question_ask(screen, question, &nobody);
    return !obstacle;
}

bool question_ask_callers(struct screen *screen, const struct key *key, const struct value *call)
{
    const struct snapshot *snapshot = screen->snapshot;
    bool can_add = source_is_running(snapshot->source) && !snapshot->ending;
    bool has_stacks = snapshot->tallies[TALLY_STACKS];
    const struct key *object = fields_object_key(screen);
    if (!has_stacks && (!can_add || !object))
        return false;
    struct text *crumb = text_format("%s callers", call->text ? call->text->chars : key->title);
    if (!asked_push(screen, &views[VIEW_CALL_SITES], crumb, (struct filter){key, .id = call->id},
                    0))
        return true;
    screen->query.hide_kernel = true;
    /* An argument is kept only from when it is first shown. */
    bool is_kept = fields_have_call_objects(screen);
    screen->object = is_kept || (can_add && (!has_stacks || !screen->query.end)) ? object : NULL;
    if (!has_stacks) {
        g_autofree char *filter = g_strdup_printf("id == %" PRId64, call->number);
        asked_start(screen,
                    &(struct event_addition){.events = SYSCALL_EVENTS,
                                             .filter = filter,
                                             .pid = asked_process(screen),
                                             .topic = "callers",
                                             .has_stacks = true},
                    NULL);
    } else if (screen->object && !is_kept) {
        screen_say(screen, "%s is the object, such as a descriptor; it is - for earlier calls.",
                   object->name);
    }
    screen_ask(screen);
    return true;
}
