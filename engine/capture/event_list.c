#include "engine/capture/event_list.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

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
        .cpus = cpu_map_ref(cpus),
        .threads = thread_map_ref(threads),
        .fds = g_new(GArray *, (size_t)cpus->count),
        .lost = g_new0(uint64_t, (size_t)cpus->count),
        .layout = decoder_add_layout(&list->decoder, attr, number),
    };
    for (int i = 0; i < cpus->count; i++)
        event->fds[i] = ids_new();
    g_ptr_array_add(list->events, event);
    list->counts_lost &= (attr->read_format & PERF_FORMAT_LOST) != 0;
    return event;
}

/* Where a walk has got to. */
struct step {
    struct event_list *list;
    struct event *event;
    GArray *fds;
    int cpu, ring_fd;
    struct ring *ring;
    struct error *error;
};

/* The kernel does an event's work on the event's CPU, so all events of one CPU go together. */
static bool walk(struct event_list *list, bool (*visit)(const struct step *), struct error *error)
{
    for (size_t i = 0; i < list->events->len; i++)
        event_list_at(list, i)->position = 0;
    for (int position = 0; position < list->cpus->count; position++) {
        struct step step = {.list = list, .cpu = list->cpus->cpus[position], .error = error};
        step.ring_fd = list->ring_fds ? list->ring_fds[position] : -1;
        step.ring = list->rings ? &list->rings[position] : NULL;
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

static bool open_new_threads(const struct step *step)
{
    struct event *event = step->event;
    step->ring->largest_record = MAX(step->ring->largest_record, largest_record(&event->attr));
    while (step->fds->len < thread_map_count(event->threads)) {
        int32_t tid = thread_map_tid(event->threads, step->fds->len);
        int group =
            event->leader ? ids_at(event->leader->fds[event->position - 1], step->fds->len) : -1;
        /* A member runs whenever its leader does. One that is enabled later stays silent. */
        struct perf_event_attr attr = event->attr;
        attr.disabled = !event->leader;
        int fd = kernel_open_event(&attr, tid, step->cpu, group);
        if (fd < 0 && errno != ESRCH)
            return refusal_explain(step->error, event->name, &event->attr, tid);
        g_array_append_val(step->fds, fd);
        if (fd < 0)
            continue;
        uint64_t id;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, step->ring_fd) != 0 ||
            ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
            return error_errno(step->error, "cannot join %s to the ring of CPU %d", event->name,
                               step->cpu);
        decoder_add_id(&step->list->decoder, id, event->layout);
        if (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0) {
            error_usage(step->error, "%s does not accept the filter '%s'", event->name,
                        event->filter);
            return error_remedy(
                step->error,
                "compare its fields with == != < > & or ~, as in 'id == 1 && comm ~ \"post*\"'");
        }
    }
    return true;
}

bool event_list_open(struct event_list *list, struct error *error)
{
    return walk(list, open_new_threads, error);
}

static void control_from(const GArray *fds, size_t first, unsigned long request)
{
    for (size_t i = first; i < fds->len; i++)
        if (ids_at(fds, i) >= 0)
            ioctl(ids_at(fds, i), request, 0);
}

static bool enable(const struct step *step)
{
    if (!step->event->attr.enable_on_exec && !step->event->leader)
        control_from(step->fds, step->event->enabled_threads, PERF_EVENT_IOC_ENABLE);
    return true;
}

void event_list_enable(struct event_list *list)
{
    walk(list, enable, NULL);
    for (size_t i = 0; i < list->events->len; i++) {
        struct event *event = event_list_at(list, i);
        event->enabled_threads = thread_map_count(event->threads);
        event->attr.enable_on_exec = 0;
    }
}

static bool disable(const struct step *step)
{
    control_from(step->fds, 0, PERF_EVENT_IOC_DISABLE);
    return true;
}

void event_list_disable(struct event_list *list)
{
    walk(list, disable, NULL);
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

struct ring_set event_list_rings(struct event_list *list)
{
    return (struct ring_set){list->rings, list->rings ? (size_t)list->cpus->count : 0,
                             &list->decoder};
}

/* Each event has added one layout. */
const struct event *event_list_writer(struct event_list *list, const struct perf_event_header *raw)
{
    const struct layout *first = (const void *)list->decoder.layouts->data;
    return decoder_time(&list->decoder, raw)
               ? event_list_at(list, (size_t)(list->decoder.last_layout - first))
               : NULL;
}

struct thread_map *event_list_threads(const struct event_list *list)
{
    for (size_t i = 0; i < list->events->len; i++)
        if (event_list_at(list, i)->follows_threads)
            return event_list_at(list, i)->threads;
    return NULL;
}

size_t event_list_open_count(const struct event_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->events->len; i++)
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

/*
 * A ring belongs to a silent event on viewer itself. Were it the target's, poll() would report
 * hang-up for ever once that thread had ended.
 */
static bool map_ring(struct event_list *list, int position, struct error *error)
{
    size_t page = (size_t)getpagesize();
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr.exclude_kernel = attr.exclude_hv = attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(list->ring_size / 4);
    int cpu = list->cpus->cpus[position];
    int fd = list->ring_fds[position] = kernel_open_event(&attr, getpid(), cpu, -1);
    if (fd < 0)
        return refusal_explain(error, "an event", &attr, getpid());
    char *memory = mmap(NULL, page + list->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return refusal_explain_ring(error, list->ring_size);
    ring_init(&list->rings[position], (void *)memory, memory + page, list->ring_size, cpu);
    return true;
}

bool event_list_map(struct event_list *list, size_t size, struct error *error)
{
    for (list->ring_size = size; list->ring_size >= (size_t)getpagesize(); list->ring_size /= 2) {
        list->rings = g_new0(struct ring, (size_t)list->cpus->count);
        list->ring_fds = g_new0(int, (size_t)list->cpus->count);
        int mapped = 0;
        while (mapped < list->cpus->count && map_ring(list, mapped, error))
            mapped++;
        if (mapped == list->cpus->count)
            return true;
        bool opened = list->ring_fds[mapped] >= 0;
        close(list->ring_fds[mapped]);
        event_list_unmap(list);
        if (!opened)
            break;
    }
    return false;
}

void event_list_unmap(struct event_list *list)
{
    for (int i = 0; list->rings && i < list->cpus->count && list->rings[i].control; i++) {
        munmap(list->rings[i].control, (size_t)getpagesize() + list->ring_size);
        ring_destroy(&list->rings[i]);
        close(list->ring_fds[i]);
    }
    g_clear_pointer(&list->rings, g_free);
    g_clear_pointer(&list->ring_fds, g_free);
}
