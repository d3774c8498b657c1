#include "engine/capture/live.h"

#include <semaphore.h>
#include <unistd.h>

#include "engine/base/bell.h"
#include "engine/base/mailbox.h"
#include "engine/capture/change.h"
#include "engine/capture/fault_rate.h"
#include "engine/capture/heap_watch.h"
#include "engine/capture/plan.h"
#include "engine/capture/strays.h"
#include "engine/capture/tuner.h"
#include "engine/host/proc.h"
#include "engine/host/topology.h"
#include "symbols/kallsyms.h"
#include "symbols/machine.h"

struct live {
    struct source source;
    struct cpu_map *first_cpus;
    GArray *topology;
    enum stack_mode usual_stacks; /* what turning them on means */
    struct walkers *walkers;
    struct timing_limits timing_limits;

    /* The reader thread's. */
    struct capture capture;
    struct reader *reader;
    struct tuner tuner;
    struct strays strays;
    struct heap_watch heap_watch;
    struct fault_rate fault_rate;

    /* What other threads ask of it. */
    atomic_int wanted_stacks; /* enum stack_mode */
    atomic_bool has_runtimes, wants_stack_tops, has_loaded_walker, wants_approximation;
    int stacks_bell;             /* rings for all of those */
    struct mailbox calls;        /* struct call_to_reader */
    pthread_mutex_t ending_lock; /* so that no call is posted after the last has been answered */
    bool has_ended;
};

/* An addition or a removal. It lives on the stack of the thread that waits for it. */
struct call_to_reader {
    struct addition *addition; /* NULL for a removal */
    struct event_range numbers;
    struct error *error;
    bool has_succeeded;
    sem_t answered;
};

static void want_stacks(struct source *source, bool wanted)
{
    struct live *live = (struct live *)source;
    atomic_store(&live->wanted_stacks, wanted ? (int)live->usual_stacks : STACKS_NONE);
    bell_ring(live->stacks_bell);
}

static void want_stack_tops(struct source *source)
{
    struct live *live = (struct live *)source;
    atomic_store(&live->wants_stack_tops, true);
    atomic_store(&live->has_runtimes, true);
    bell_ring(live->stacks_bell);
}

static bool load_walker(struct source *source, const struct walker *walker, struct error *error)
{
    struct live *live = (struct live *)source;
    bool is_loaded = walkers_load(live->walkers, walker, error);
    if (is_loaded)
        atomic_store(&live->has_loaded_walker, true);
    atomic_store(&live->has_runtimes, true);
    bell_ring(live->stacks_bell);
    return is_loaded;
}

static void set_walker(struct source *source, int32_t pid, const struct walker *walker,
                       const struct walk_settings *settings)
{
    walkers_set(((struct live *)source)->walkers, pid, walker, settings);
}

static void want_approximation(struct source *source)
{
    struct live *live = (struct live *)source;
    atomic_store(&live->wants_approximation, true);
    bell_ring(live->stacks_bell);
}

static void refuse_call(struct call_to_reader *call)
{
    g_clear_pointer(&call->addition, addition_free);
    error_set(call->error, "nothing is being sampled any more");
    sem_post(&call->answered);
}

static bool call_reader(struct live *live, struct call_to_reader *call)
{
    sem_init(&call->answered, 0, 0);
    pthread_mutex_lock(&live->ending_lock);
    if (live->has_ended)
        refuse_call(call);
    else
        mailbox_post(&live->calls, call);
    pthread_mutex_unlock(&live->ending_lock);
    TEMP_FAILURE_RETRY(sem_wait(&call->answered));
    sem_destroy(&call->answered);
    return call->has_succeeded;
}

static bool add_events(struct source *source, const struct event_addition *wanted,
                       struct event_range *numbers, struct error *error)
{
    struct live *live = (struct live *)source;
    struct call_to_reader call = {
        .addition = addition_new(&live->capture.target, wanted, &live->timing_limits, error),
        .error = error};
    if (!call.addition || !call_reader(live, &call))
        return false;
    *numbers = call.numbers;
    return true;
}

static bool remove_events(struct source *source, size_t number, struct error *error)
{
    struct call_to_reader call = {.numbers.first = number, .error = error};
    return call_reader((struct live *)source, &call);
}

static void answer_call(struct live *live)
{
    struct call_to_reader *call = mailbox_take(&live->calls);
    if (call->addition)
        call->has_succeeded =
            change_add_events(live->reader, call->addition, &call->numbers, call->error);
    else
        call->has_succeeded = change_remove_events(live->reader, call->numbers.first, call->error);
    sem_post(&call->answered);
}

static void refuse_further_calls(struct live *live)
{
    pthread_mutex_lock(&live->ending_lock);
    live->has_ended = true;
    pthread_mutex_unlock(&live->ending_lock);
    for (struct call_to_reader *call; (call = mailbox_take(&live->calls));)
        refuse_call(call);
}

/* False if the events do not run any more. */
static bool follow_wanted_stacks(struct live *live)
{
    bell_silence(live->stacks_bell);
    if (atomic_load(&live->has_runtimes))
        reader_be_prompt(live->reader);
    struct kinds *kinds = &live->capture.kinds;
    if (atomic_load(&live->wants_approximation) && !kinds->has_approximation) {
        kinds_renew(kinds);
        kinds->has_approximation = true;
        reader_announce_kinds(live->reader);
    }
    const struct stack_request wanted = {
        .mode = (enum stack_mode)atomic_load(&live->wanted_stacks),
        .copy = live->capture.request.stacks.copy,
        .has_tops = atomic_load(&live->wants_stack_tops),
        .walkers = atomic_load(&live->has_loaded_walker) ? live->walkers : NULL,
    };
    return change_stacks(live->reader, &wanted);
}

/* What the reader thread sleeps on. */
enum { STOP, STACKS, CALLS, HOTPLUG, SCOPE, RINGS };

static void sleep_until_next_pass(struct live *live, int stop_bell, struct pollfd *fds)
{
    const struct cpu_rings *rings = live->capture.list->rings;
    fds[STOP].fd = stop_bell;
    fds[STACKS].fd = live->stacks_bell;
    fds[CALLS].fd = live->calls.bell;
    fds[HOTPLUG].fd = live->tuner.hotplug;
    fds[SCOPE].fd = scope_bell(reader_scope(live->reader));
    for (size_t i = 0; i < rings->count; i++)
        fds[RINGS + i].fd = rings->fds[i];
    uint64_t usual = reader_prepare_to_sleep(live->reader);
    uint64_t for_strays = strays_next_pass(live->reader);
    uint64_t for_heap = heap_watch_next_pass(&live->heap_watch, live->reader);
    uint64_t deadline = MIN(usual, MIN(for_strays, for_heap));
    struct exec_watch *execs = reader_exec_watch(live->reader);
    struct pollfd *exec_bells = fds + RINGS + rings->count;
    size_t exec_bell_count = execs ? exec_watch_prepare_to_sleep(execs, exec_bells, &deadline) : 0;
    sleep_on_any(fds, RINGS + rings->count + exec_bell_count, deadline);
    if (execs)
        exec_watch_wake(execs, exec_bells, exec_bell_count);
}

static enum ending read_until_end(struct live *live, int stop_bell)
{
    struct reader *reader = live->reader;
    /* Untouched pages on the stack would cut it in every profile of the whole machine. */
    g_autofree struct pollfd *fds = g_new(struct pollfd, RINGS + 2 * MAX_CPUS);
    uint64_t target_checked = 0;
    for (;;) {
        sleep_until_next_pass(live, stop_bell, fds);
        uint64_t now = clock_now();
        if (fds[STOP].revents || now >= reader_end(reader))
            return ENDING_STOPPED;
        if (now - target_checked >= PASS_INTERVAL / 2) {
            target_checked = now;
            if (target_has_exited(&live->capture.target))
                return ENDING_TARGET_EXITED;
        }
        reader_advance(reader, now);
        /* Stacks that were asked for before a call are seen to before it. */
        if ((fds[STACKS].revents || fds[CALLS].revents) && !follow_wanted_stacks(live))
            return ENDING_TARGET_EXITED;
        if (!tuner_review(&live->tuner, reader, fds[HOTPLUG].revents) ||
            !strays_attach(&live->strays, reader) || !heap_watch_review(&live->heap_watch, reader))
            return ENDING_TARGET_EXITED;
        fault_rate_review(&live->fault_rate, live->reader);
        if (fds[CALLS].revents)
            answer_call(live);
    }
}

static void run(struct source *source, struct queue *queue, const struct cadence *cadence,
                int stop_bell)
{
    struct live *live = (struct live *)source;
    reader_start(live->reader, source, queue, cadence);
    enum ending ending = read_until_end(live, stop_bell);
    refuse_further_calls(live);
    reader_finish(live->reader);
    strays_report_rest(live->reader);
    reader_send_end(live->reader, ending);
    if (live->capture.list)
        event_list_close(live->capture.list);
}

static void destroy(struct source *source)
{
    struct live *live = (struct live *)source;
    reader_free(live->reader);
    capture_close(&live->capture);
    walkers_free(live->walkers);
    tuner_destroy(&live->tuner);
    thread_map_unref(source->threads);
    close(live->stacks_bell);
    mailbox_destroy(&live->calls, NULL);
    pthread_mutex_destroy(&live->ending_lock);
    cpu_map_unref(live->first_cpus);
    g_clear_pointer(&live->topology, g_array_unref);
    g_free(live);
}

static struct setup setup_of(const struct live *live)
{
    const struct capture *capture = &live->capture;
    size_t ring_size = capture->list->rings->size;
    uint64_t most = (uint64_t)proc_setting("kernel/perf_event_max_sample_rate", INT32_MAX);
    return (struct setup){
        .is_root = geteuid() == 0,
        .has_largest_rings = ring_size >= MAX_RING_SIZE || ring_size < plan_ring_size(capture),
        .has_highest_rate = capture->request.frequency >= most,
        .has_whole_stacks = live->usual_stacks == STACKS_WHOLE,
    };
}

/* The events' own map grows during the run. */
static struct thread_map *copy_threads(const struct thread_map *threads)
{
    if (thread_map_index(threads, ANY_THREAD) >= 0)
        return thread_map_new_dummy();
    struct thread_map *copy = thread_map_new(NULL, 0);
    for (size_t i = 0; i < thread_map_count(threads); i++)
        thread_map_add(copy, thread_map_tid(threads, i));
    return copy;
}

struct source *live_open(const struct capture_request *request, struct error *error)
{
    struct live *live = g_new0(struct live, 1);
    struct capture *capture = &live->capture;
    live->stacks_bell = bell_new();
    mailbox_init(&live->calls);
    pthread_mutex_init(&live->ending_lock, NULL);
    tuner_init(&live->tuner);
    live->walkers = walkers_new();
    live->timing_limits = request->timing_limits;
    live->wanted_stacks = (int)request->stacks.mode;
    live->usual_stacks = request->stacks.mode ?: STACKS_WHOLE;
    struct capture_request with_walkers = *request;
    with_walkers.walkers = live->walkers;
    if (!capture_open(capture, &with_walkers, error)) {
        destroy(&live->source);
        return NULL;
    }
    live->reader = reader_new(capture);
    if (capture->request.stacks.walkers) {
        live->has_loaded_walker = true;
        reader_be_prompt(live->reader);
    }
    live->first_cpus = cpu_map_ref(capture->target.cpus);
    live->topology = topology_read(capture->target.online);

    uint64_t start = reader_reached(live->reader);
    live->source = (struct source){
        .host = g_get_host_name(),
        .target = capture->target.description,
        .is_whole_machine = capture->target.kind == TARGET_SYSTEM,
        .wall_start = capture->list->decoder.wall_zero + start,
        .threads = copy_threads(event_list_at(capture->list, 0)->threads),
        .cpus = live->first_cpus,
        .topology = live->topology,
        .setup = setup_of(live),
        .is_live = true,
        .kallsyms = "/proc/kallsyms",
        .kernel.build_id = kallsyms_running_build_id(),
        .follows_threads = !capture->target.cpu_wide,
        .start = start,
        .machine = OWN_MACHINE,
        .max_stack = request->max_stack,
        .queue_size = CLAMP(capture->list->rings->size / 4, 512 << 10, 1 << 20),
        .want_stacks = want_stacks,
        .add_events = add_events,
        .remove_events = remove_events,
        .want_stack_tops = want_stack_tops,
        .load_walker = load_walker,
        .set_walker = set_walker,
        .want_approximation = want_approximation,
        .run = run,
        .destroy = destroy,
    };
    source_set_kinds(&live->source, &capture->kinds);
    return &live->source;
}
