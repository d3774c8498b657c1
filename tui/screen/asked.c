#include "tui/screen/asked.h"

#include <stdatomic.h>

#include "engine/base/worker.h"
#include "engine/host/proc.h"
#include "engine/query/wait_events.h"
#include "tui/screen/places.h"

/* What a question changes of the query, until the user leaves it. */
struct shown {
    size_t event;
    bool lets_event_change, hide_kernel, hide_user;
    uint64_t end, span, window;
    struct baseline baseline;
};

struct open_question {
    size_t depth; /* of its place */
    size_t first_filter;
    size_t end_of_wait_filters; /* or 0; see asked_narrow() */
    int32_t pid;
    uint64_t host; /* of that process, or of the question; or 0 */
    struct shown before;
    struct change *change; /* that adds its events; or NULL */
    size_t topic;          /* of the events that it shows */
    uint64_t since;        /* when they started */
    bool is_widened;
    bool has_exited; /* its process has, and the user has been told */
};

/* A job that adds events, and later removes them. */
struct change {
    struct job job;
    struct screen *screen;
    struct engine *engine;
    char *events, *lesser_events, *filter, *topic;
    struct event_addition addition;
    atomic_bool is_left; /* the user has gone back, so the events need not be added any more */

    /* The worker's until the events are added. */
    const struct source *source; /* with the events; NULL if they failed */
    struct event_range numbers;
    struct error error;
    bool is_lesser;
    uint64_t began; /* on clock_now() */
};

struct removal {
    struct job job;
    struct change *change;
};

struct asked {
    struct open_question open[MAX_PLACES];
    size_t count;
    struct worker *worker;
    struct mailbox done;
    size_t jobs;
};

static struct open_question *innermost(const struct screen *screen)
{
    return screen->asked->count ? &screen->asked->open[screen->asked->count - 1] : NULL;
}

static void change_free(struct change *change)
{
    if (!change)
        return;
    g_free(change->events);
    g_free(change->lesser_events);
    g_free(change->filter);
    g_free(change->topic);
    g_free(change);
}

struct asked *asked_new(void)
{
    struct asked *asked = g_new0(struct asked, 1);
    mailbox_init(&asked->done);
    asked->worker = worker_new("viewer-ask", &asked->done);
    return asked;
}

void asked_free(struct asked *asked)
{
    size_t count = asked->count;
    asked->count = 0; /* so that no result is shown */
    while (asked->jobs)
        jobs_finish_next(&asked->done, FOREVER);
    for (size_t i = 0; i < count; i++)
        change_free(asked->open[i].change);
    if (!worker_stop(asked->worker))
        return;
    mailbox_destroy(&asked->done, NULL);
    g_free(asked);
}

int asked_bell(const struct asked *asked)
{
    return asked->done.bell;
}

bool asked_take_results(struct screen *screen)
{
    bool any = false;
    while (jobs_finish_next(&screen->asked->done, 0))
        any = true;
    return any;
}

static void submit(struct asked *asked, struct job *job)
{
    asked->jobs++;
    worker_submit(asked->worker, job);
}

static void add_events(struct job *job)
{
    struct change *change = (struct change *)job;
    struct engine *engine = change->engine;
    if (change->is_left)
        return;
    change->began = clock_now();
    bool is_added = engine_add_events(engine, &change->addition, &change->numbers, &change->error);
    if (!is_added && change->lesser_events) {
        change->addition.events = change->lesser_events;
        change->is_lesser = is_added =
            engine_add_events(engine, &change->addition, &change->numbers, &(struct error){0});
    }
    change->source = is_added ? engine_source_with(engine, change->numbers) : NULL;
}

static void show_events(struct screen *screen, struct open_question *question)
{
    const struct change *change = question->change;
    screen->latest_source = change->source;
    /* The user may have gone on meanwhile, to questions that add nothing of their own. */
    struct open_question *inner = question;
    do {
        inner->topic = change->numbers.first;
        inner->since = clock_span(change->source->start, change->began);
        inner++;
    } while (inner <= innermost(screen) && !inner->change &&
             inner->first_filter == question->first_filter);
    if (change->is_lesser)
        screen_say(screen, "Only calls are counted: %s", change->error.message);
    else if (change->addition.has_switches && change->source->follows_threads)
        screen_say(screen,
                   "Counting by thread, since stacks of waits need privileges. Esc stops it.");
    else
        screen_say(screen, "Counting from now%s. Esc stops it.",
                   question->pid ? ", in this process only" : "");
    screen_ask(screen);
}

static void finish_adding(struct job *job)
{
    struct change *change = (struct change *)job;
    struct screen *screen = change->screen;
    struct asked *asked = screen->asked;
    asked->jobs--;
    for (struct open_question *open = asked->open; open < asked->open + asked->count; open++) {
        if (open->change != change)
            continue;
        if (change->source) {
            show_events(screen, open);
        } else {
            place_return(screen, open->depth - 1);
            screen_say(screen, "Not started: %s", change->error.message);
        }
        return;
    }
}

/* It can fail only once the run has ended, and its events with it. */
static void remove_events(struct job *job)
{
    const struct change *change = ((struct removal *)job)->change;
    if (change->source)
        engine_remove_events(change->engine, change->numbers.first, &(struct error){0});
}

static void finish_removing(struct job *job)
{
    struct change *change = ((struct removal *)job)->change;
    change->screen->asked->jobs--;
    change_free(change);
    g_free(job);
}

bool asked_push(struct screen *screen, const struct view *view, struct text *crumb,
                struct filter filter, int32_t pid)
{
    struct query *query = &screen->query;
    struct place *place = place_push(screen, view, crumb);
    if (!place)
        return false;
    if (place->filter_count == MAX_FILTERS) {
        place_return(screen, screen->depth - 1);
        screen_say(screen, "This is as deep as it goes; Esc goes back.");
        return false;
    }
    bool starts_afresh = pid || !filter.key;
    const struct open_question *outer = starts_afresh ? NULL : innermost(screen);
    struct open_question question = {
        .depth = screen->depth,
        .first_filter = starts_afresh ? place->filter_count : asked_first_filter(screen),
        .pid = outer ? outer->pid : pid,
        .host = outer ? outer->host : query_host(query),
        .before = {.event = query->event,
                   .lets_event_change = query->lets_event_change,
                   .hide_kernel = query->hide_kernel,
                   .hide_user = query->hide_user,
                   .end = query->end,
                   .span = query->span,
                   .window = screen->window,
                   .baseline = query->baseline},
        .topic = outer ? outer->topic : 0,
        .since = outer ? outer->since : 0,
    };
    screen->asked->open[screen->asked->count++] = question;
    if (filter.key)
        query->filters[place->filter_count++] = filter;
    query->lets_event_change = query->hide_kernel = query->hide_user = false;
    return true;
}

bool asked_step_aside(struct screen *screen, const struct view *view, struct text *crumb,
                      struct filter filter, size_t event)
{
    if (!asked_push(screen, view, crumb, filter, 0))
        return false;
    struct open_question *question = innermost(screen);
    question->first_filter = screen_place(screen)->filter_count - 1;
    if (!screen_source(screen)->events[event].topic)
        question->topic = question->since = 0;
    screen->query.event = event;
    return true;
}

bool asked_narrow(struct screen *screen, const struct view *view, struct text *crumb,
                  const struct focus *focus, size_t event)
{
    if (!asked_push(screen, view, crumb, focus->filters[0], 0))
        return false;
    struct place *place = screen_place(screen);
    for (size_t i = 1; i < focus->count && place->filter_count < MAX_FILTERS; i++)
        screen->query.filters[place->filter_count++] = focus->filters[i];
    innermost(screen)->end_of_wait_filters = place->filter_count;
    screen->query.event = event;
    return true;
}

void asked_start(struct screen *screen, const struct event_addition *addition,
                 const char *lesser_events)
{
    struct change *change = g_new(struct change, 1);
    *change = (struct change){.job = {.run = add_events, .finish = finish_adding},
                              .screen = screen,
                              .engine = screen->run->engine,
                              .events = g_strdup(addition->events),
                              .lesser_events = g_strdup(lesser_events),
                              .filter = g_strdup(addition->filter),
                              .topic = g_strdup(addition->topic),
                              .addition = *addition};
    change->addition.host = innermost(screen)->host = addition->host ?: innermost(screen)->host;
    change->addition.events = change->events;
    change->addition.filter = change->filter;
    change->addition.topic = change->topic;
    innermost(screen)->change = change;
    innermost(screen)->since = FOREVER;
    if (screen->query.end)
        screen->query.span = screen->window;
    screen->query.end = 0;
    screen->query.baseline = (struct baseline){0};
    screen_say(screen, "Starting…");
    submit(screen->asked, &change->job);
}

void asked_widen(struct screen *screen)
{
    innermost(screen)->is_widened = true;
    screen->query.span = screen->window = FOREVER;
}

void asked_leave_topic(struct screen *screen, const char *topic)
{
    for (size_t i = 0; i < screen->asked->count; i++) {
        const struct open_question *open = &screen->asked->open[i];
        if (open->change && g_str_equal(open->change->topic, topic))
            place_return(screen, open->depth - 1);
    }
}

void asked_follow_places(struct screen *screen)
{
    struct query *query = &screen->query;
    for (struct open_question *left; (left = innermost(screen)) && left->depth > screen->depth;
         screen->asked->count--) {
        query->event = left->before.event;
        query->lets_event_change = left->before.lets_event_change;
        query->hide_kernel = left->before.hide_kernel;
        query->hide_user = left->before.hide_user;
        if (left->is_widened) {
            query->span = left->before.span;
            screen->window = left->before.window;
        }
        if (!left->change)
            continue;
        if (query->end || left->before.end)
            query->span = left->before.span;
        query->end = left->before.end;
        query->baseline = left->before.baseline;
        left->change->is_left = true;
        struct removal removal = {{.run = remove_events, .finish = finish_removing}, left->change};
        submit(screen->asked, g_memdup2(&removal, sizeof removal));
        screen_say(screen, "Stopped. To see what it counted, pause or rewind, and press Tab.");
    }
    if (screen->snapshot && !asked_may_show(screen, query->event)) {
        size_t topic = innermost(screen) ? innermost(screen)->topic : 0;
        query->event = topic ? source_event_of_topic(screen_source(screen), topic)
                             : screen->run->first_query.query.event;
    }
}

bool asked_may_show(const struct screen *screen, size_t event)
{
    size_t topic = innermost(screen) ? innermost(screen)->topic : 0;
    return screen->query.end || screen->snapshot->ending ||
           !source_is_running(screen->snapshot->source) ||
           screen_source(screen)->events[event].topic == topic;
}

void asked_narrow_query(const struct screen *screen, struct query *query)
{
    const struct open_question *question = innermost(screen);
    if (!question)
        return;
    query->filter_count -= question->first_filter;
    memmove(query->filters, query->filters + question->first_filter,
            query->filter_count * sizeof *query->filters);
    if (question->end_of_wait_filters &&
        kind_is_wakeups(&screen_source(screen)->events[query->event]))
        query->wait_filter_count = question->end_of_wait_filters - question->first_filter;
    if (question->host && !query_host(query) && query->filter_count < MAX_FILTERS)
        query->filters[query->filter_count++] =
            (struct filter){&fixed_keys[KEY_HOST], .id = question->host};
    /* Rates would be too low over a window that the events did not run through. */
    bool is_its_event = screen_source(screen)->events[query->event].topic == question->topic;
    if (!query->end || (is_its_event && query->end > question->since))
        query->floor = MAX(query->floor, question->since);
}

void asked_notice_exit(struct screen *screen)
{
    struct open_question *question = innermost(screen);
    if (!question || !question->topic || !question->pid || question->has_exited)
        return;
    bool has_ended = screen->snapshot->ending;
    question->has_exited =
        has_ended || (screen->snapshot->source->is_live && !proc_process_runs(question->pid));
    if (question->has_exited)
        screen_say(screen, "The %s has exited, so nothing more is counted. Esc goes back.",
                   has_ended ? "target" : "process");
}

size_t asked_first_filter(const struct screen *screen)
{
    return innermost(screen) ? innermost(screen)->first_filter : 0;
}

size_t asked_depth(const struct screen *screen)
{
    return innermost(screen) ? innermost(screen)->depth : 0;
}

int32_t asked_process(const struct screen *screen)
{
    return innermost(screen) ? innermost(screen)->pid : 0;
}

bool asked_is_starting(const struct screen *screen)
{
    return innermost(screen) && innermost(screen)->since >= screen->snapshot->to &&
           !screen->query.end;
}

uint64_t asked_since(const struct screen *screen)
{
    return innermost(screen) ? innermost(screen)->since : 0;
}
