#include "engine/capture/capture.h"

#include <assert.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/capture/counter_clock.h"
#include "engine/capture/early_walkers.h"
#include "engine/capture/fault_rate.h"
#include "engine/capture/opening.h"
#include "engine/capture/plan.h"
#include "engine/capture/strings.h"
#include "engine/events/block.h"
#include "engine/events/syntax.h"
#include "engine/model/batch.h"

static bool map_rings(struct capture *capture, struct error *error)
{
    size_t size = plan_ring_size(capture);
    if (!event_list_map(capture->list, size, error))
        return false;
    size_t mapped = capture->list->rings->size;
    if (mapped < MIN(size, capture->request.ring_size ?: 512 * 1024))
        batch_note(capture->notes, "small rings",
                   "end this user's other profilers, or raise ulimit -l",
                   "each CPU's ring is %zu KB, not %zu KB: no more memory may be locked",
                   mapped / 1024, size / 1024);
    return true;
}

static bool open_all_specs(struct capture *capture, enum wanted_specs wanted, struct error *error)
{
    capture->list->lacks_threads = false;
    capture->list->walkers = capture->request.stacks.walkers;
    if (!open_specs(capture, NULL, wanted, error))
        return false;
    for (size_t i = 0; i < capture->additions->len; i++) {
        const struct addition *addition = capture->additions->pdata[i];
        if (!open_specs(capture, addition, wanted, error))
            return false;
    }
    return true;
}

static bool check_any_is_open(const struct capture *capture, struct error *error)
{
    if (event_list_open_count(capture->list) > 0 || capture->target.kind == TARGET_GROUP)
        return true;
    return error_set(error, "%s ended before viewer could attach", capture->target.description);
}

bool capture_open_events(struct capture *capture, struct error *error)
{
    assert(!capture->list);
    capture->list = event_list_new(capture->target.online);
    capture->list->decoder.wall_zero = clock_read(CLOCK_REALTIME) - clock_now();
    bool opened = map_rings(capture, error) && open_all_specs(capture, SPECS_ALL, error) &&
                  check_any_is_open(capture, error);
    capture->has_run = true;
    if (!opened)
        g_clear_pointer(&capture->list, event_list_free);
    return opened;
}

bool capture_open_replacements(struct capture *capture, struct error *error)
{
    return open_all_specs(capture, SPECS_REPLACING, error);
}

bool capture_open_watch(struct capture *capture, struct error *error)
{
    capture->is_hurried = true;
    bool is_open = open_all_specs(capture, SPECS_UNWATCHED, error);
    capture->is_hurried = false;
    return is_open;
}

static size_t count_holders(const struct capture *capture, enum holding holds)
{
    size_t count = specs_hold(&capture->specs, holds);
    for (size_t i = 0; i < capture->additions->len; i++)
        count += specs_hold(&((const struct addition *)capture->additions->pdata[i])->specs, holds);
    return count;
}

bool capture_holds(const struct capture *capture, enum holding holds)
{
    return count_holders(capture, holds) > 0;
}

static size_t count_events(const struct event_specs *specs)
{
    size_t count = 0;
    for (size_t i = 0; i < specs->list->len; i++)
        count += !specs_at(specs, i)->joins_previous;
    return count;
}

GArray *capture_timers(const struct capture *capture)
{
    GArray *timers = g_array_new(FALSE, FALSE, sizeof(struct running_timer));
    struct running_timer own = {.timer = capture->timer,
                                .entry = (uint16_t)(count_events(&capture->specs) - 2)};
    if (own.timer)
        g_array_append_val(timers, own);
    for (size_t i = 0; i < capture->additions->len; i++) {
        const struct addition *addition = capture->additions->pdata[i];
        uint16_t first = (uint16_t)addition->numbers.first;
        struct running_timer added = {.timer = addition->timer, .topic = first, .entry = first};
        if (added.timer && addition->numbers.count)
            g_array_append_val(timers, added);
    }
    return timers;
}

bool capture_has_single_switches(const struct capture *capture)
{
    return capture->request.switches && !timer_has_waits(capture->timer);
}

const struct addition *capture_added_switches(const struct capture *capture)
{
    for (size_t i = 0; i < capture->additions->len; i++) {
        const struct addition *addition = capture->additions->pdata[i];
        if (addition->has_switches && !addition->timer)
            return addition;
    }
    return NULL;
}

/* `topic` is the number that the addition's topic has had, or 0. */
static bool check_topic(const struct capture *capture, const struct addition *addition,
                        size_t topic, struct error *error)
{
    for (size_t i = 0; topic && i < capture->additions->len; i++)
        if (((const struct addition *)capture->additions->pdata[i])->numbers.first == topic)
            return error_set(error, "%s is being counted already", addition->topic);
    const struct event_kind *first = kinds_at(&capture->kinds, topic);
    bool holds =
        specs_hold(&addition->specs, HOLDS_PAGES) || specs_hold(&addition->specs, HOLDS_BLOCKS);
    assert(addition->topic || !holds);
    if (count_holders(capture, HOLDS_PAGES) > 1 || count_holders(capture, HOLDS_BLOCKS) > 1)
        return error_set(error, "that is being counted already");
    bool was_timed = first->has_own_switches ? capture->kinds.has_timed_waits
                                             : first->is_derived && !first->holds;
    if (topic && was_timed != (addition->timer != NULL))
        return error_set(error, "%s cannot go on as it began, since BPF has come or gone",
                         addition->topic);
    bool has_other_switches = capture->request.switches;
    for (size_t i = 0; i < capture->kinds.events->len; i++) {
        const struct event_kind *kind = kinds_at(&capture->kinds, i);
        has_other_switches |= kind->has_own_switches && kind->topic != topic;
    }
    return !addition->has_switches || !has_other_switches ||
           error_set(error, "this run has its off-CPU event already");
}

bool capture_open_addition(struct capture *capture, struct addition *addition, struct error *error)
{
    assert(capture->has_run && !addition->numbers.count);
    struct event_range numbers = {.first = capture->kinds.events->len,
                                  .count = count_events(&addition->specs)};
    size_t topic = 0;
    if (addition->identity)
        topic = GPOINTER_TO_SIZE(g_hash_table_lookup(capture->topics, addition->identity));
    if (!check_topic(capture, addition, topic, error))
        return false;
    if (specs_hold(&addition->specs, HOLDS_BLOCKS))
        capture->watch = WATCH_ALL;
    if (topic) {
        addition->numbers = (struct event_range){.first = topic, .count = numbers.count};
        return open_specs(capture, addition, SPECS_ALL, error);
    }
    if (capture->added_events + numbers.count > MAX_ADDED_EVENTS ||
        numbers.first + numbers.count >= MAX_EVENTS) {
        error_set(error, "a run can have no more than %d added events, and %d in all",
                  MAX_ADDED_EVENTS, MAX_EVENTS - 1);
        return error_remedy(error, "start viewer again, with -e");
    }
    addition->numbers = numbers;
    if (!open_specs(capture, addition, SPECS_ALL, error))
        return false;
    capture->added_events += numbers.count;
    if (addition->identity)
        g_hash_table_insert(capture->topics, g_strdup(addition->identity),
                            GSIZE_TO_POINTER(numbers.first));
    return true;
}

void capture_add_kinds(struct capture *capture, const struct addition *addition)
{
    struct kinds *kinds = &capture->kinds;
    size_t first_new = kinds->events->len;
    const struct timer *timer = addition ? addition->timer : capture->timer;
    kinds->has_timed_waits |= timer_has_waits(timer);
    kinds->has_timed_syscalls |= timer_has_syscalls(timer);
    for (size_t i = 0; i < capture->list->events->len; i++) {
        const struct event *event = event_list_at(capture->list, i);
        if (is_counter_clock(capture->list, event)) {
            if (event->number >= first_new)
                kinds_at(kinds, event->number)->tracks_time = true;
        } else if (event->number == kinds->events->len) {
            g_autofree char *name = addition ? addition_name_event(kinds, addition, event->name)
                                             : g_strdup(event->name);
            struct event_kind *kind = kinds_add(kinds, name, &event->attr, event->tracepoint_text);
            kind->is_derived = event->is_timed || event->holds;
            kind->holds = event->holds;
            kind->has_bytes = kind->has_amounts = kind->has_own_stacks = event->holds;
            if (addition && addition->topic) {
                kind->topic = (uint16_t)addition->numbers.first;
                kind->has_own_stacks |= addition->has_stacks;
                kind->has_own_switches = addition->has_switches;
            }
        }
    }
}

static bool parse_events(struct capture *capture, struct error *error)
{
    const struct event_request *events = &capture->request.events;
    const struct target *target = &capture->target;
    bool is_running = target->kind != TARGET_SYSTEM && target->kind != TARGET_COMMAND;
    specs_init(&capture->specs, is_running && events->count ? target_processes(target) : NULL,
               target->kind == TARGET_COMMAND ? capture->request.target.command_name : NULL);
    capture->specs.sort_keys = capture->request.sort_keys;
    capture->specs.weight = capture->request.weight;
    for (size_t i = 0; i < events->count; i++)
        if (!syntax_parse(&capture->specs, events->lists[i], events->filters[i], error))
            return false;
    block_complete_specs(&capture->specs, capture->request.period);
    capture->strings = strings_new(&capture->specs, capture->notes);
    if (events->count)
        return true;
    syntax_parse(&capture->specs, "cycles", NULL, error);
    for (size_t i = 0; i < capture->specs.list->len; i++) {
        specs_at(&capture->specs, i)->is_default = true;
        specs_at(&capture->specs, i)->attr.precise_ip = 3;
    }
    return true;
}

/* Such a program would shed events that followed its threads. */
static bool changes_identity(const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    struct stat status;
    return path && stat(path, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getgid()));
}

bool capture_open(struct capture *capture, const struct capture_request *request,
                  struct error *error)
{
    *capture =
        (struct capture){.request = *request,
                         .additions = g_ptr_array_new_with_free_func((GDestroyNotify)addition_free),
                         .topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .notes = g_byte_array_new(),
                         .watch = WATCH_ALL,
                         .fault_period = FIRST_FAULT_PERIOD};
    struct target *target = &capture->target;
    kinds_init(&capture->kinds);
    capture->kinds.has_switches = request->switches;
    if (!target_resolve(target, &request->target, capture->notes, error))
        return false;
    if (target->kind == TARGET_COMMAND)
        capture->avoids_threads = changes_identity(request->target.command_name);
    else if (request->events.count)
        target_find_children(target); /* probes are placed in their files too */
    if (target->cgroup && target->cpu_wide)
        capture->cgroups = cgroup_watch_new(target->cgroup, target->cpus->cpus[0]);
    if (early_walkers_load(request, target))
        capture->request.stacks.walkers = request->walkers;
    if (!parse_events(capture, error))
        return false;
    const struct timer_request timed = {.times_waits = request->switches,
                                        .times_syscalls = request->syscalls};
    capture->timer =
        timing_choose(timed, &request->timing_limits, target, &capture->specs, capture->notes);
    if (!capture_open_events(capture, error))
        return false;
    capture_add_kinds(capture, NULL);
    event_list_enable(capture->list);
    event_list_settle(capture->list);
    /* The records tell of children that are born from here on. */
    if (target->kind != TARGET_COMMAND)
        target_find_children(target);
    if (capture->timer &&
        !timer_start(capture->timer, target, target->kind == TARGET_COMMAND, error))
        return false;
    return !request->weight || kinds_weigh_by(&capture->kinds, request->weight, error);
}

void capture_close(struct capture *capture)
{
    timer_free(capture->timer);
    event_list_free(capture->list);
    closing_wait(&capture->closing);
    g_ptr_array_unref(capture->additions);
    g_hash_table_unref(capture->topics);
    strings_free(capture->strings);
    cgroup_watch_free(capture->cgroups);
    target_destroy(&capture->target);
    specs_destroy(&capture->specs);
    kinds_destroy(&capture->kinds);
    g_byte_array_unref(capture->notes);
}
