#include "engine/capture/plan.h"

#include "engine/host/proc.h"
#include "engine/model/batch.h"
#include "engine/model/registers.h"

enum {
    DEFAULT_FREQUENCY = 997,   /* a prime, so as not to beat with timers */
    FREQUENCY_FOR_WAITS = 241, /* each interrupt costs the target, and waits are timed without */
    DEFAULT_TOTAL_RATE = 64 * 1000, /* samples a second over all CPUs */
    LOWEST_FREQUENCY = 97,
    SHORTEST_CLOCK_PERIOD = 10 * 1000, /* nanoseconds; the kernel's timer is never set to less */
    SAFE_CLOCK_PERIOD = 50 * 1000,
    STORM_RATE = 100 * 1000, /* what an event with no rate of its own is planned for */

    LARGEST_RING = 32 << 20,
    TIMED_RING = 2 << 20,
    TIMED_STACKS_RING = 16 << 20, /* half of it for the clock's stacks, of any process */
    ALL_RINGS = 256 << 20,

    /* Enough stack for a leaf that has set up no frame, whose caller frame pointers would skip. */
    POINTER_COPY = 128,
    TOP_COPY = 2048, /* enough for a runtime to find the function that is running */
    SMALLEST_COPY = 8 * 1024,
    LARGEST_COPY = 65528,
    SWITCH_COPY = 16 * 1024, /* switches can come far more often than samples */
    TIMED_COPY = 32 * 1024,
    FLAT_SIZE = 48,       /* of a sample without a stack */
    FLAT_WALK_GROWTH = 3, /* a walk of one frame is twice that */
    CHAIN_SIZE = 512,
    DELAYS_PER_SECOND =
        16, /* the reader is rarely kept from running for longer than one of these */
};

static uint64_t choose_frequency(const struct capture *capture)
{
    uint64_t most = (uint64_t)proc_setting("kernel/perf_event_max_sample_rate", DEFAULT_FREQUENCY);
    uint64_t requested = capture->request.frequency;
    if (requested)
        return requested == FREQUENCY_MAX ? most : requested;
    uint64_t share = (DEFAULT_TOTAL_RATE / (uint64_t)MAX(1, capture->target.cpus->count)) | 1;
    uint64_t usual = capture->request.switches ? FREQUENCY_FOR_WAITS : DEFAULT_FREQUENCY;
    uint64_t frequency =
        MIN(most, capture->request.usual_frequency ?: CLAMP(share, LOWEST_FREQUENCY, usual));
    return MAX(1, frequency / MAX(1, capture->request.slowdown));
}

/* -c was given with the first events in mind, and says nothing of those that are added. */
static uint64_t requested_period(const struct capture *capture, const struct event_specs *specs)
{
    return specs == &capture->specs ? capture->request.period : 0;
}

/*
 * Whether nothing limits the rate. What is added shares its rings with events that must not lose by
 * it, so there any event with a period of its own is feared too.
 */
static bool can_storm(const struct capture *capture, const struct event_specs *specs)
{
    for (size_t i = 0; specs != &capture->specs && i < specs->list->len; i++) {
        const struct perf_event_attr *attr = &specs_at(specs, i)->attr;
        if (attr->sample_period && !attr->freq && !attr_is_clock(attr) &&
            !specs_at(specs, i)->holds)
            return true;
    }
    return specs_have_exact(specs);
}

static bool can_any_storm(const struct capture *capture)
{
    for (size_t i = 0; i < capture->additions->len; i++) {
        const struct addition *addition = capture->additions->pdata[i];
        if ((addition->has_switches && !addition->timer) || can_storm(capture, &addition->specs))
            return true;
    }
    return can_storm(capture, &capture->specs);
}

bool plan_has_default_rate(const struct capture *capture)
{
    for (size_t i = 0; i < capture->specs.list->len; i++)
        if (specs_at(&capture->specs, i)->attr.sample_period)
            return false;
    const struct capture_request *request = &capture->request;
    return !request->frequency && !request->period && !request->switches && !capture->timer &&
           !can_any_storm(capture);
}

/* Samples a second on one CPU. */
static uint64_t expected_rate(const struct capture *capture, const struct event_specs *specs)
{
    if (can_storm(capture, specs))
        return STORM_RATE;
    uint64_t period = requested_period(capture, specs);
    if (period && specs_hold(specs, HOLDS_PAGES))
        return STORM_RATE;
    return period ? MAX(1, SECOND / period) : choose_frequency(capture);
}

static bool has_added_stacks(const struct capture *capture)
{
    for (size_t i = 0; i < capture->additions->len; i++)
        if (((const struct addition *)capture->additions->pdata[i])->has_stacks)
            return true;
    return capture_holds(capture, HOLDS_PAGES);
}

/* The run's stacks, which are whole ones for an event that `needs_stacks` while they are off. */
static struct stack_request stacks_for(const struct capture *capture, bool needs_stacks)
{
    struct stack_request stacks = capture->request.stacks;
    if (needs_stacks && stacks.mode == STACKS_NONE)
        stacks.mode = STACKS_WHOLE;
    return stacks;
}

static uint64_t wanted_ring_size(const struct capture *capture)
{
    const struct capture_request *request = &capture->request;
    if (can_any_storm(capture))
        return LARGEST_RING;
    uint64_t rate = expected_rate(capture, &capture->specs);
    uint64_t for_tops = request->stacks.has_tops ? 2 * rate * TOP_COPY / DELAYS_PER_SECOND : 0;
    enum stack_mode mode = stacks_for(capture, has_added_stacks(capture)).mode;
    if (mode == STACKS_NONE)
        return rate * FLAT_SIZE * (request->stacks.walkers ? FLAT_WALK_GROWTH : 1) + for_tops;
    if (mode == STACKS_POINTERS)
        return rate * 2 * CHAIN_SIZE + for_tops;
    if (capture_has_single_switches(capture))
        return LARGEST_RING;
    /* A copy of the stack takes its whole size in the ring, however little of it is used. */
    return 2 * rate * (request->stacks.copy ?: LARGEST_COPY) / DELAYS_PER_SECOND;
}

/* Each quiet thread sends a message for each occurrence, and many can take a stack at once. */
static uint64_t room_for_timers(const struct capture *capture)
{
    bool has_timers = capture->timer;
    for (size_t i = 0; i < capture->additions->len; i++)
        has_timers |= ((const struct addition *)capture->additions->pdata[i])->timer != NULL;
    if (!has_timers)
        return 0;
    bool copies_stacks = stacks_for(capture, has_added_stacks(capture)).mode == STACKS_WHOLE;
    return copies_stacks ? TIMED_STACKS_RING : TIMED_RING;
}

size_t plan_ring_size(const struct capture *capture)
{
    if (capture->request.ring_size)
        return capture->request.ring_size;
    uint64_t wanted = MIN(wanted_ring_size(capture), LARGEST_RING);
    wanted = MAX(wanted, room_for_timers(capture));
    size_t size = SMALLEST_RING;
    while (size < wanted && 2 * size * (size_t)capture->target.online->count <= ALL_RINGS)
        size *= 2;
    return size;
}

static void ask_for_copy(const struct capture *capture, struct perf_event_attr *attr, uint64_t size)
{
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_stack_user = (uint32_t)MIN(size, capture->list->rings->size / 4) & ~UINT32_C(7);
}

/* The copy is as large as the rings allow at `rate` samples a second, up to `most` bytes. */
static void ask_for_stacks(const struct capture *capture, struct perf_event_attr *attr,
                           const struct stack_request *stacks, uint64_t rate, uint32_t most)
{
    if (stacks->mode == STACKS_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->sample_regs_user = registers_mask(stacks->mode == STACKS_WHOLE || stacks->has_tops);
    if (!attr->sample_regs_user)
        return;
    uint64_t room = capture->list->rings->size * DELAYS_PER_SECOND / rate;
    uint64_t copy = stacks->has_tops ? TOP_COPY : POINTER_COPY;
    if (stacks->mode == STACKS_WHOLE)
        copy = stacks->copy ?: CLAMP(room, SMALLEST_COPY, most);
    ask_for_copy(capture, attr, copy);
}

/* An event that samples every occurrence would flood the rings with them. */
static void ask_for_stack_tops(const struct capture *capture, struct event_spec *spec)
{
    struct perf_event_attr *attr = &spec->attr;
    if (!capture->request.stacks.has_tops || attr->sample_type & PERF_SAMPLE_CALLCHAIN ||
        spec_is_exact(spec) || spec->is_brief || attr_samples_each(attr))
        return;
    attr->sample_regs_user = registers_mask(true);
    if (attr->sample_regs_user)
        ask_for_copy(capture, attr, TOP_COPY);
}

/*
 * The kernel accepts a faster clock than it runs, and then samples more slowly than the samples
 * say. It also skips the periods that pass while it takes a sample, which in a virtual machine is
 * slow.
 */
static void limit_clock(const struct capture *capture, struct event_spec *spec)
{
    struct perf_event_attr *attr = &spec->attr;
    uint64_t period = attr->freq ? SECOND / attr->sample_freq : attr->sample_period;
    if (period < SHORTEST_CLOCK_PERIOD) {
        attr->sample_period = attr->freq ? SECOND / SAFE_CLOCK_PERIOD : SAFE_CLOCK_PERIOD;
        batch_note(capture->notes, "rate capped", "",
                   "sampling %s every %d microseconds: the rate asked for is above this kernel's "
                   "maximum",
                   spec->name, SAFE_CLOCK_PERIOD / 1000);
    } else if (period < SAFE_CLOCK_PERIOD) {
        batch_note(capture->notes, "high rate", "use -F 20000 or less",
                   "at this rate %s can skip periods, which makes times and cores too low",
                   spec->name);
    }
}

static void set_rate(const struct capture *capture, struct event_spec *spec, uint64_t period)
{
    struct perf_event_attr *attr = &spec->attr;
    if (spec->holds == HOLDS_PAGES && !capture->request.frequency)
        period = period ?: capture->fault_period;
    if (!attr->sample_period) {
        attr->freq = !period && !spec_is_exact(spec);
        attr->sample_period = attr->freq ? choose_frequency(capture) : MAX(period, 1);
    }
    if (attr_is_clock(attr))
        limit_clock(capture, spec);
    /* The kernel would write a sample for each period in the amount, until it throttled them. */
    if (spec->adds_amounts || spec->needs_every_sample) {
        attr->freq = 0;
        attr->sample_period = 1;
    }
    /* With a fixed period, asking for PERF_SAMPLE_PERIOD gives one sample for each occurrence. */
    if (attr->freq || spec->adds_amounts)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
}

/* Bytes that are held mean nothing without a stack, so these have one whether or not the run does.
 */
static void ask_for_own_stacks(const struct capture *capture, struct event_spec *spec)
{
    struct stack_request stacks = stacks_for(capture, true);
    if (spec->brief_copy)
        stacks = (struct stack_request){.mode = STACKS_WHOLE, .copy = spec->brief_copy};
    else if (spec->is_brief)
        return;
    uint64_t rate = spec->attr.freq ? spec->attr.sample_freq : 8 * DEFAULT_FREQUENCY;
    ask_for_stacks(capture, &spec->attr, &stacks, rate, TIMED_COPY);
}

static struct event_spec spec_for_switches(const struct capture *capture,
                                           const struct stack_request *stacks, uint64_t rate)
{
    struct event_spec spec = {"off-cpu",
                              event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES),
                              .is_switches = true};
    spec.attr.sample_period = 1;
    spec.attr.context_switch = spec.attr.exclude_idle = 1;
    ask_for_stacks(capture, &spec.attr, stacks, rate, SWITCH_COPY);
    return spec;
}

struct event_spec plan_output(const char *name)
{
    struct event_spec spec = {.name = name,
                              .attr = event_attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT)};
    spec.attr.sample_period = 1;
    spec.attr.sample_type |= PERF_SAMPLE_RAW;
    return spec;
}

bool plan_timer_stacks(const struct capture *capture, const struct addition *addition,
                       struct perf_event_attr *attr)
{
    const struct stack_request stacks = stacks_for(capture, addition && addition->has_stacks);
    ask_for_stacks(capture, attr, &stacks, DEFAULT_FREQUENCY, TIMED_COPY);
    return stacks.mode != STACKS_NONE;
}

GArray *plan_events(const struct capture *capture, const struct addition *addition)
{
    const struct event_specs *specs = addition ? &addition->specs : &capture->specs;
    const struct stack_request *stacks = &capture->request.stacks;
    const struct stack_request for_first = stacks_for(capture, addition && addition->has_stacks);
    GArray *planned = g_array_copy(specs->list);
    uint64_t rate = expected_rate(capture, specs);
    for (size_t i = 0; i < planned->len; i++) {
        struct event_spec *spec = &g_array_index(planned, struct event_spec, i);
        if (spec->is_default && capture->request.on_clock)
            spec_for_clock(spec);
        /* A precise address is from another instant than the stack, and may not fit on it. */
        if (spec->is_default && (stacks->mode != STACKS_NONE || stacks->has_tops))
            spec->attr.precise_ip = 0;
        set_rate(capture, spec, requested_period(capture, specs));
        if (spec->caveat)
            batch_note(capture->notes, "probe", "", "%s", spec->caveat);
        if (spec->holds)
            ask_for_own_stacks(capture, spec);
        else if (!spec->without_stacks)
            ask_for_stacks(capture, &spec->attr, i ? stacks : &for_first, rate, LARGEST_COPY);
        ask_for_stack_tops(capture, spec);
    }
    if (addition ? addition->has_switches && !addition->timer
                 : capture_has_single_switches(capture)) {
        struct event_spec switches = spec_for_switches(capture, &for_first, rate);
        g_array_append_val(planned, switches);
    }
    return planned;
}
