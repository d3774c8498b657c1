#include "engine/capture/event_list.h"

#include <assert.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "engine/capture/event_programs.h"
#include "engine/host/kernel.h"
#include "engine/host/proc.h"
#include "engine/host/refusal.h"
#include "symbols/cursor.h"

static void event_free(void *pointer)
{
    struct event *event = pointer;
    for (int i = 0; i < event->cpus->count; i++)
        g_array_unref(event->fds[i]);
    g_free(event->fds);
    g_free(event->lost);
    cpu_map_unref(event->cpus);
    thread_map_unref(event->threads);
    g_free(event->name);
    g_free(event);
}

struct event_list *event_list_new(struct cpu_map *cpus)
{
    struct event_list *list = g_new0(struct event_list, 1);
    list->events = g_ptr_array_new_with_free_func(event_free);
    list->by_layout = g_ptr_array_new();
    list->cpus = cpu_map_ref(cpus);
    list->counts_lost = true;
    decoder_init(&list->decoder);
    return list;
}

void event_list_free(struct event_list *list)
{
    if (!list)
        return;
    event_list_close(list);
    event_list_unmap(list);
    g_ptr_array_unref(list->events);
    g_ptr_array_unref(list->by_layout);
    copies_free(list->copies);
    cpu_map_unref(list->cpus);
    decoder_destroy(&list->decoder);
    g_free(list);
}

/* A little more than the most that a record takes, with the notice of a loss before it. */
static uint64_t largest_record(const struct perf_event_attr *attr)
{
    const uint64_t plain = 512, path = PATH_MAX, raw = 8192, chain = 2048;
    return plain + (attr->mmap ? path : 0) + (attr->sample_type & PERF_SAMPLE_RAW ? raw : 0) +
           (attr->sample_type & PERF_SAMPLE_CALLCHAIN ? chain : 0) + attr->sample_stack_user;
}

struct event *event_list_add(struct event_list *list, const char *name,
                             const struct perf_event_attr *attr, uint16_t number,
                             struct cpu_map *cpus, struct thread_map *threads)
{
    struct event *event = g_new(struct event, 1);
    *event = (struct event){
        .name = g_strdup(name),
        .attr = *attr,
        .number = number,
        .phase = EVENT_INCOMING,
        .cpus = cpu_map_ref(cpus),
        .threads = thread_map_ref(threads),
        .fds = g_new(GArray *, (size_t)cpus->count),
        .lost = g_new0(uint64_t, (size_t)cpus->count),
        .layout = decoder_add_layout(&list->decoder, attr, number),
    };
    for (int i = 0; i < cpus->count; i++)
        event->fds[i] = ids_new();
    assert(event->layout == list->by_layout->len);
    g_ptr_array_add(list->by_layout, event);
    g_ptr_array_add(list->events, event);
    list->counts_lost &= (attr->read_format & PERF_FORMAT_LOST) != 0;
    return event;
}

static void append_open_fds(GArray *fds, const struct event *event)
{
    for (int position = 0; position < event->cpus->count; position++) {
        for (size_t i = 0; i < event->fds[position]->len; i++) {
            int fd = ids_at(event->fds[position], i);
            if (fd >= 0)
                g_array_append_val(fds, fd);
        }
    }
}

GArray *event_list_remove(struct event_list *list, enum event_phase phase)
{
    GArray *fds = ids_new();
    for (unsigned i = list->events->len; i-- > 0;) {
        const struct event *event = event_list_at(list, i);
        assert(!event->leader || event->leader->phase == event->phase);
        if (event->phase != phase)
            continue;
        append_open_fds(fds, event);
        list->by_layout->pdata[event->layout] = NULL;
        g_ptr_array_remove_index(list->events, i);
    }
    return fds;
}

void event_list_settle(struct event_list *list)
{
    for (size_t i = 0; i < list->events->len; i++)
        event_list_at(list, i)->phase = EVENT_STEADY;
}

/* Where a walk has got to. */
struct step {
    struct event_list *list;
    struct event *event;
    GArray *fds;
    int cpu, ring_fd;
    struct ring *ring;
    void *context;
};

/* The kernel does an event's work on the event's CPU, so all events of one CPU go together. */
static bool walk(struct event_list *list, bool (*visit)(const struct step *), void *context)
{
    for (size_t i = 0; i < list->events->len; i++)
        event_list_at(list, i)->position = 0;
    for (int position = 0; position < list->cpus->count; position++) {
        struct step step = {.list = list, .cpu = list->cpus->cpus[position], .context = context};
        step.ring_fd = list->rings ? list->rings->fds[position] : -1;
        step.ring = list->rings ? &list->rings->each[position] : NULL;
        for (size_t i = 0; i < list->events->len; i++) {
            struct event *event = step.event = event_list_at(list, i);
            if (event->position == event->cpus->count ||
                event->cpus->cpus[event->position] != step.cpu)
                continue;
            step.fds = event->fds[event->position++];
            if (!visit(&step))
                return false;
        }
    }
    return true;
}

/*
 * A task that is born just as an event is enabled can inherit a copy that stays disabled. The
 * kernel swaps the copies of parent and child at a switch, so that one spreads to the parent and
 * all its later children. An inherited event therefore runs from the start, and what turns it on is
 * being given a ring, which all its copies share. That will not do for a group of several PMUs: a
 * member that joins a running leader of another PMU stays silent.
 */
static bool starts_with_its_ring(const struct event *event)
{
    const struct event *leader = event->leader ?: event;
    return event->attr.inherit && !event->attr.enable_on_exec && !leader->leads_other_pmus;
}

/* The event, and then those that it leads. */
static GPtrArray *group_of(const struct event_list *list, struct event *leader)
{
    GPtrArray *group = g_ptr_array_new();
    g_ptr_array_add(group, leader);
    for (size_t i = 0; i < list->events->len; i++)
        if (event_list_at(list, i)->leader == leader)
            g_ptr_array_add(group, event_list_at(list, i));
    return group;
}

/*
 * The kernel refuses a member if the thread has swapped its leader for a new child's copy. It swaps
 * nothing while the thread has an event that is not inherited. Returns such an event, or -1.
 */
static int prevent_swaps(int32_t tid, int cpu)
{
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
    return kernel_open_event(&attr, tid, cpu, -1);
}

static bool set_up_descriptor(const struct step *step, struct event *event, int fd)
{
    struct error *error = step->context;
    /* At once, since a copy has only the program that was there when it was inherited. */
    event_attach_program(step->list->walkers, event, fd);
    uint64_t id;
    if ((!starts_with_its_ring(event) &&
         ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, step->ring_fd) != 0) ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return error_errno(error, "cannot join %s to the ring of CPU %d", event->name, step->cpu);
    decoder_add_id(&step->list->decoder, id, event->layout);
    if (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0) {
        error_usage(error, "%s does not accept the filter '%s'", event->name, event->filter);
        return error_remedy(
            error, "compare its fields with == != < > & or ~, as in 'id == 1 && comm ~ \"post*\"'");
    }
    return true;
}

static bool open_on_next_thread(const struct step *step, struct event *event)
{
    int position = step->event->position - 1;
    GArray *fds = event->fds[position];
    int32_t tid = thread_map_tid(event->threads, fds->len);
    int group = event->leader ? ids_at(event->leader->fds[position], fds->len) : -1;
    /* A member runs whenever its leader does. One that is enabled later stays silent. */
    struct perf_event_attr attr = event->attr;
    attr.disabled = !event->leader && !starts_with_its_ring(event);
    int fd = kernel_open_event(&attr, tid, step->cpu, group);
    if (fd < 0 && errno != ESRCH)
        return refusal_explain(step->context, event->name, &event->attr, tid);
    g_array_append_val(fds, fd);
    return fd < 0 || set_up_descriptor(step, event, fd);
}

static bool open_group_on_next_thread(const struct step *step, const GPtrArray *group)
{
    const struct event *leader = step->event;
    int guard = -1;
    if (group->len > 1 && leader->attr.inherit)
        guard = prevent_swaps(thread_map_tid(leader->threads, step->fds->len), step->cpu);
    bool opened = true;
    for (size_t i = 0; opened && i < group->len; i++)
        opened = open_on_next_thread(step, group->pdata[i]);
    if (guard >= 0)
        close(guard);
    return opened;
}

/* Members are opened with their leader. */
static bool open_new_threads(const struct step *step)
{
    struct event *event = step->event;
    step->ring->largest_record = MAX(step->ring->largest_record, largest_record(&event->attr));
    if (event->leader || step->fds->len == thread_map_count(event->threads))
        return true;
    g_autoptr(GPtrArray) group = group_of(step->list, event);
    while (step->fds->len < thread_map_count(event->threads))
        if (!open_group_on_next_thread(step, group))
            return false;
    return true;
}

bool event_list_open(struct event_list *list, struct error *error)
{
    assert(list->rings);
    return walk(list, open_new_threads, error);
}

void event_list_expect_copies(struct event_list *list)
{
    if (!list->copies)
        list->copies = copies_new();
}

struct redirection {
    void (*meanwhile)(void *context);
    void *context;
    int last_fd, last_ring_fd;
};

/* The kernel has allowed the same for the same event when it was opened. */
static bool redirect(const struct step *step)
{
    struct redirection *redirection = step->context;
    if (step->event->phase != EVENT_STEADY)
        return true;
    step->ring->largest_record =
        MAX(step->ring->largest_record, largest_record(&step->event->attr));
    for (size_t i = 0; i < step->fds->len; i++) {
        if (ids_at(step->fds, i) < 0)
            continue;
        redirection->last_fd = ids_at(step->fds, i);
        redirection->last_ring_fd = step->ring_fd;
        ioctl(redirection->last_fd, PERF_EVENT_IOC_SET_OUTPUT, step->ring_fd);
        redirection->meanwhile(redirection->context);
    }
    return true;
}

void event_list_redirect(struct event_list *list, void (*meanwhile)(void *context), void *context)
{
    assert(list->rings && list->old_rings);
    struct redirection redirection = {.meanwhile = meanwhile, .context = context, .last_fd = -1};
    walk(list, redirect, &redirection);
    /* One more grace period sees the end of any record that was begun in an old ring. */
    if (redirection.last_fd >= 0)
        ioctl(redirection.last_fd, PERF_EVENT_IOC_SET_OUTPUT, redirection.last_ring_fd);
}

static void control_from(const GArray *fds, size_t first, unsigned long request, int argument)
{
    for (size_t i = first; i < fds->len; i++)
        if (ids_at(fds, i) >= 0)
            ioctl(ids_at(fds, i), request, argument);
}

static bool enable(const struct step *step)
{
    const struct event *event = step->event;
    if (starts_with_its_ring(event))
        control_from(step->fds, event->enabled_threads, PERF_EVENT_IOC_SET_OUTPUT, step->ring_fd);
    else if (!event->attr.enable_on_exec && !event->leader)
        control_from(step->fds, event->enabled_threads, PERF_EVENT_IOC_ENABLE, 0);
    return true;
}

/* Older events write their walks through it too, so it must be running before it is in the map. */
static bool enable_if_for_walks(const struct step *step)
{
    if (step->event->number == WALK_EVENT && !step->event->enabled_threads) {
        enable(step);
        event_give_output(step->list->walkers, step->event, step->cpu, ids_at(step->fds, 0));
    }
    return true;
}

/* It takes the place of the one before it at a stroke, so each message goes through just one. */
static bool give_to_timer(const struct step *step)
{
    if (step->event->timer && !step->event->enabled_threads)
        event_give_output(step->list->walkers, step->event, step->cpu, ids_at(step->fds, 0));
    return true;
}

void event_list_enable(struct event_list *list)
{
    walk(list, enable_if_for_walks, NULL);
    walk(list, enable, NULL);
    walk(list, give_to_timer, NULL);
    for (size_t i = 0; i < list->events->len; i++) {
        struct event *event = event_list_at(list, i);
        /* An output with stacks follows the plain one, if there is one. */
        if (event->timer && !event->enabled_threads)
            timer_take_stacks(event->timer, event->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
        event->enabled_threads = thread_map_count(event->threads);
        event->attr.enable_on_exec = 0;
    }
}

static bool disable(const struct step *step)
{
    control_from(step->fds, 0, PERF_EVENT_IOC_DISABLE, 0);
    return true;
}

void event_list_disable(struct event_list *list)
{
    walk(list, disable, NULL);
}

static bool disable_if_outgoing(const struct step *step)
{
    return step->event->phase != EVENT_OUTGOING || disable(step);
}

void event_list_disable_outgoing(struct event_list *list)
{
    walk(list, disable_if_outgoing, NULL);
}

/* Not before: closing the descriptor of a dead thread would end its descendants' copies too. */
static bool close_all(const struct step *step)
{
    for (size_t i = 0; i < step->fds->len; i++)
        if (ids_at(step->fds, i) >= 0)
            close(ids_at(step->fds, i));
    g_array_set_size(step->fds, 0);
    step->event->lost[step->event->position - 1] = 0;
    return true;
}

void event_list_close(struct event_list *list)
{
    walk(list, close_all, NULL);
}

static struct ring_set ring_set_of(struct event_list *list, const struct cpu_rings *rings)
{
    if (!rings)
        return (struct ring_set){.decoder = &list->decoder};
    return (struct ring_set){
        .rings = rings->each, .count = rings->count, .decoder = &list->decoder};
}

struct ring_set event_list_rings(struct event_list *list)
{
    return ring_set_of(list, list->rings);
}

struct ring_set event_list_old_rings(struct event_list *list)
{
    return ring_set_of(list, list->old_rings);
}

bool event_list_find_writer(struct event_list *list, const struct perf_event_header *raw,
                            const struct event **writer)
{
    if (!decoder_time(&list->decoder, raw))
        return false;
    const struct layout *first = (const void *)list->decoder.layouts->data;
    *writer = list->by_layout->pdata[list->decoder.last_layout - first];
    return true;
}

GPtrArray *event_list_thread_maps(const struct event_list *list)
{
    GPtrArray *maps = g_ptr_array_new();
    for (size_t i = 0; i < list->events->len; i++) {
        const struct event *event = event_list_at(list, i);
        if (event->follows_threads && !event->only_pid &&
            !g_ptr_array_find(maps, event->threads, NULL))
            g_ptr_array_add(maps, event->threads);
    }
    return maps;
}

bool event_list_follows_threads(const struct event_list *list)
{
    g_autoptr(GPtrArray) maps = event_list_thread_maps(list);
    return maps->len > 0;
}

size_t event_list_open_count(const struct event_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->events->len; i++)
        count += event_open_count(event_list_at(list, i));
    return count;
}

size_t event_list_open_count_in(const struct event_list *list, enum event_phase phase)
{
    size_t count = 0;
    for (size_t i = 0; i < list->events->len; i++)
        if (event_list_at(list, i)->phase == phase)
            count += event_open_count(event_list_at(list, i));
    return count;
}

size_t event_open_count(const struct event *event)
{
    size_t count = 0;
    for (int position = 0; position < event->cpus->count; position++)
        for (size_t i = 0; i < event->fds[position]->len; i++)
            count += ids_at(event->fds[position], i) >= 0;
    return count;
}

static void add_readings(const struct event *event, int position, struct event_reading *sum)
{
    uint64_t format = event->attr.read_format;
    for (size_t i = 0; i < event->fds[position]->len; i++) {
        uint64_t words[4];
        ssize_t size = read(ids_at(event->fds[position], i), words, sizeof words);
        struct cursor in = cursor_over(words, (size_t)MAX(size, 0));
        cursor_u64(&in); /* the count */
        sum->enabled += format & PERF_FORMAT_TOTAL_TIME_ENABLED ? cursor_u64(&in) : 0;
        sum->running += format & PERF_FORMAT_TOTAL_TIME_RUNNING ? cursor_u64(&in) : 0;
        sum->lost += cursor_u64(&in);
    }
}

struct event_reading event_read(const struct event *event)
{
    struct event_reading sum = {0};
    for (int position = 0; position < event->cpus->count; position++)
        add_readings(event, position, &sum);
    return sum;
}

uint64_t event_take_lost(struct event *event, int cpu)
{
    int position = cpu_map_index(event->cpus, cpu);
    if (position < 0)
        return 0;
    struct event_reading sum = {0};
    add_readings(event, position, &sum);
    uint64_t before = event->lost[position];
    event->lost[position] = MAX(before, sum.lost);
    return event->lost[position] - before;
}

bool event_list_map(struct event_list *list, size_t size, struct error *error)
{
    assert(!list->rings);
    list->rings = cpu_rings_map(list->cpus, size, error);
    return list->rings != NULL;
}

void event_list_unmap(struct event_list *list)
{
    g_clear_pointer(&list->rings, cpu_rings_free);
    g_clear_pointer(&list->old_rings, cpu_rings_free);
}
