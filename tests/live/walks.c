/* What a live source does for language runtimes, seen in its records: walks, and stacks' tops. */
#include <unistd.h>

#include <chain.bpf.h>

#include "engine/base/bell.h"
#include "engine/base/worker.h"
#include "engine/capture/live.h"
#include "engine/model/registers.h"
#include "tests/live/chain_walk.h"
#include "tests/support/process.h"

enum { TAG = 77, ENOUGH = 200 };

struct chain {
    int pid;
    uint64_t head, first[2], second[2];
    bool has_own_namespace;
};

/* Of the samples that should have a walk. */
struct seen {
    size_t walked, unwalked;
    size_t in_functions, sleeping, touching, of_children, with_memo, with_stacks, of_added;
    size_t tops, gaps;
};

struct watch {
    struct chain chain;
    struct source *source;
    struct queue *queue;
    struct cadence cadence;
    int stop_bell;
    pthread_t reader;
    bool has_ended;
    struct walk_record *walk; /* the last record, if its size is not 0 */
    struct seen seen;
};

static struct chain start_chain(const char *prefix, const char *arguments)
{
    struct child *child = start("exec %s %s %s", prefix, built("workloads/chain"), arguments);
    char *at = await_output(child, "ready");
    struct chain chain = {.pid = child->pid};
    uint64_t *numbers[] = {&chain.head, chain.first, chain.first + 1, chain.second,
                           chain.second + 1};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        *numbers[i] = g_ascii_strtoull(at, &at, 16);
    return chain;
}

static void *read_source(void *pointer)
{
    struct watch *watch = pointer;
    (watch->source->run)(watch->source, watch->queue, &watch->cadence, watch->stop_bell);
    return NULL;
}

/* It stays in the queue. */
static const struct record *next_record(struct watch *watch)
{
    const void *record;
    while (!queue_peek(watch->queue, &record, 1)) {
        sleep_on(queue_bell(watch->queue), clock_now() + SECOND);
        bell_silence(queue_bell(watch->queue));
    }
    watch->has_ended = ((const struct record *)record)->type == RECORD_END;
    return record;
}

static void end_watch(void *pointer)
{
    struct watch *watch = pointer;
    bell_ring(watch->stop_bell);
    for (; !watch->has_ended; queue_pop(watch->queue))
        next_record(watch);
    pthread_join(watch->reader, NULL);
    watch->source->destroy(watch->source);
    queue_free(watch->queue);
    close(watch->stop_bell);
    g_free(watch->walk);
    g_free(watch);
}

/* The event is cpu-clock unless the request has another. */
static struct watch *watch_chain(struct chain chain, struct capture_request request)
{
    request.target.pids = format("%d", chain.pid);
    if (!request.events.count)
        request.events = (struct event_request){.lists = {"cpu-clock"}, .count = 1};
    request.frequency = request.frequency ?: 997; /* so that it is not lowered */
    struct error error;
    struct source *source = live_open(&request, &error);
    check(source, "%s", error.message);
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){.chain = chain,
                            .source = source,
                            .queue = queue_new(32 << 20),
                            .cadence = {source->start, SECOND},
                            .stop_bell = bell_new(),
                            .walk = g_malloc0(RECORD_MAX_SIZE)};
    watch->reader = thread_start("test-reader", read_source, watch);
    return test_keep(watch, end_watch);
}

static bool is_within(uint64_t address, const uint64_t bounds[2])
{
    return address >= bounds[0] && address < bounds[1];
}

static void check_registers(const struct walk_record *walk, const struct sample_record *sample)
{
    struct unwind_input input;
    require(registers_translate(OWN_MACHINE, sample_stack(sample), &input));
    assert_int_equal(walk->words[WORD_PC], input.registers[input.machine->pc]);
    assert_int_equal(walk->words[WORD_SP], input.registers[input.machine->sp]);
}

static void check_walk(struct watch *watch, const struct sample_record *sample)
{
    const struct walk_record *walk = watch->walk;
    struct seen *seen = &watch->seen;
    assert_int_equal(walk->tag, TAG);
    assert_int_equal(walk->head.tid, sample->head.tid);
    require(walk->count >= WORD_VALUES);
    uint64_t tid = walk->words[WORD_TID], memo = walk->words[WORD_MEMO];
    require(watch->chain.has_own_namespace ? tid == 1 || tid == 2
                                           : tid == (uint64_t)walk->head.tid);
    require(memo == 0 || memo == tid);
    if (sample->has_stack || sample->has_stack_top)
        check_registers(walk, sample);
    else
        assert_int_equal(walk->words[WORD_PC], sample->ip);

    /* BPF cannot read a page while the kernel is copying or moving it. */
    uint32_t length = sample->has_stack ? CHAIN_LENGTH : 1;
    if (walk->count - WORD_VALUES < length) {
        seen->unwalked++;
        return;
    }
    assert_int_equal(walk->count - WORD_VALUES, length);
    for (uint32_t i = WORD_VALUES + 1; i < walk->count; i++)
        assert_int_equal(walk->words[i], walk->count - i);
    uint64_t pc = walk->words[WORD_PC], doing = walk->words[WORD_VALUES];
    bool is_in_first = is_within(pc, watch->chain.first);
    if (is_in_first || is_within(pc, watch->chain.second)) {
        assert_int_equal(doing, is_in_first ? IN_FIRST : IN_SECOND);
        seen->in_functions++;
    }
    seen->walked++;
    seen->sleeping += doing == SLEEPING;
    seen->touching += doing == TOUCHING;
    seen->of_children += sample->head.pid != watch->chain.pid;
    seen->with_memo += memo != 0;
    seen->with_stacks += sample->has_stack;
    seen->of_added += sample->event == 1;
}

static bool has_only_top(const struct sample_record *sample)
{
    if (!sample->has_stack && !sample->has_stack_top)
        return false;
    const struct sampled_stack *stack = sample_stack(sample);
    return stack->register_mask == registers_mask(true) && stack->copy_size > 128 &&
           stack->copy_size <= 2048;
}

static void take_sample(struct watch *watch, const struct sample_record *sample)
{
    watch->seen.tops += has_only_top(sample);
    /* A process that is ending has no memory to walk. */
    bool can_have_walk =
        sample->mode == MODE_USER || (sample->has_stack && sample->head.pid == watch->chain.pid);
    if (!watch->walk->head.size)
        watch->seen.unwalked += can_have_walk;
    else if (can_have_walk)
        check_walk(watch, sample);
}

static void take_record(struct watch *watch)
{
    const struct record *record = next_record(watch);
    require(!watch->has_ended);
    bool is_walked_timing = record->type == RECORD_TIMING && watch->walk->head.size;
    if (record->type == RECORD_SAMPLE || record->type == RECORD_SWITCH_STACK || is_walked_timing)
        take_sample(watch, (const void *)record);
    else
        check(!watch->walk->head.size, "a walk is followed by a record of type %d", record->type);
    watch->seen.gaps += record->type == RECORD_GAP;
    watch->walk->head.size = 0;
    if (record->type == RECORD_WALK)
        memcpy(watch->walk, record, record->size);
    queue_pop(watch->queue);
}

/* Checks records until one of the watch's counts reaches a number. */
static void await_count(struct watch *watch, const size_t *count, size_t wanted)
{
    for (uint64_t deadline = clock_now() + 30 * SECOND; *count < wanted; take_record(watch))
        check(clock_now() < deadline, "only %zu of %zu came", *count, wanted);
}

/* From here on, a sample lacks its walk only by a loss, a page in flux or another event. */
static void expect_all_walked(struct watch *watch, const size_t *count)
{
    watch->seen = (struct seen){0};
    await_count(watch, count, ENOUGH);
    const struct seen *seen = &watch->seen;
    check(seen->gaps || seen->unwalked <= seen->walked / 25,
          "%zu samples have a walk, and %zu none", seen->walked, seen->unwalked);
}

static struct watch *walk_chain(struct chain chain, struct capture_request request)
{
    struct watch *watch = watch_chain(chain, request);
    struct error error;
    bool is_loaded = watch->source->load_walker(watch->source, &chain_walker, &error);
    if (!is_loaded && !strstr(error.message, "refuses"))
        test_skip(format("%s", error.message));
    check(is_loaded, "%s", error.message);
    watch->source->set_walker(watch->source, chain.pid, &chain_walker,
                              &(struct walk_settings){.tag = TAG, .words = {chain.head}});
    await_count(watch, &watch->seen.walked, 20);
    return watch;
}

static struct watch *walk_event(const char *event, enum stack_mode stacks)
{
    needs_root();
    return walk_chain(
        start_chain("", ""),
        (struct capture_request){.stacks.mode = stacks, .events = {.lists = {event}, .count = 1}});
}

TEST(each_sample_has_the_walk_of_its_instant_with_stacks_and_without)
{
    struct watch *watch = walk_event("cpu-clock", STACKS_NONE);
    expect_all_walked(watch, &watch->seen.in_functions);
    require(watch->seen.with_memo > 0 && !watch->seen.with_stacks);
    watch->source->want_stacks(watch->source, true);
    await_count(watch, &watch->seen.with_stacks, 20);
    expect_all_walked(watch, &watch->seen.with_stacks);
    watch->source->want_stacks(watch->source, false);
    watch->source->want_stack_tops(watch->source);
    PATIENTLY ("stacks do not end") {
        watch->seen = (struct seen){0};
        await_count(watch, &watch->seen.walked, 50);
        if (!watch->seen.with_stacks && watch->seen.tops)
            break;
    }
    expect_all_walked(watch, &watch->seen.tops);

    watch->source->set_walker(watch->source, watch->chain.pid, NULL, NULL);
    await_count(watch, &watch->seen.unwalked, ENOUGH);
}

TEST(a_child_is_walked_from_its_birth)
{
    needs_root();
    struct watch *watch = walk_chain(start_chain("", "forks"), (struct capture_request){0});
    expect_all_walked(watch, &watch->seen.of_children);
}

TEST(a_process_in_another_pid_namespace_is_walked)
{
    needs_root();
    struct chain chain = start_chain("unshare -pf --kill-child", "");
    chain.pid = (int)g_ascii_strtoll(must_run("pgrep -P %d", chain.pid), NULL, 10);
    chain.has_own_namespace = true;
    struct watch *watch = walk_chain(chain, (struct capture_request){0});
    expect_all_walked(watch, &watch->seen.in_functions);
}

TEST(switches_of_threads_that_inherited_their_events_are_walked)
{
    needs_root();
    struct watch *watch = walk_chain(
        start_chain("", "forks"), (struct capture_request){.switches = true,
                                                           .timing_limits.for_switches = "--record",
                                                           .stacks.mode = STACKS_WHOLE});
    expect_all_walked(watch, &watch->seen.sleeping);
    await_count(watch, &watch->seen.of_children, 20);
}

TEST(waits_that_the_kernel_times_are_walked)
{
    needs_timing();
    struct watch *watch =
        walk_chain(start_chain("", "forks"),
                   (struct capture_request){.switches = true, .stacks.mode = STACKS_WHOLE});
    await_count(watch, &watch->seen.sleeping, ENOUGH);
}

TEST(page_faults_are_walked)
{
    struct watch *watch = walk_event("page-faults/period=1/", STACKS_POINTERS);
    expect_all_walked(watch, &watch->seen.touching);
}

TEST(an_event_that_never_has_stacks_is_walked)
{
    struct watch *watch = walk_event("cpu-clock/call-graph=no/", STACKS_WHOLE);
    expect_all_walked(watch, &watch->seen.in_functions);
    assert_int_equal(watch->seen.with_stacks, 0);
}

TEST(tracepoints_are_walked)
{
    struct watch *watch = walk_event("syscalls:sys_enter_clock_nanosleep", STACKS_WHOLE);
    expect_all_walked(watch, &watch->seen.sleeping);
    assert_int_equal(watch->seen.sleeping, watch->seen.walked);
}

TEST(other_profilers_still_see_a_tracepoint_that_is_walked)
{
    struct watch *watch = walk_event("syscalls:sys_enter_clock_nanosleep", STACKS_POINTERS);
    const int pids[] = {watch->chain.pid, start_chain("", "").pid};
    for (size_t i = 0; i < G_N_ELEMENTS(pids); i++) {
        struct watch *other = watch_chain(
            (struct chain){.pid = pids[i]},
            (struct capture_request){
                .stacks.mode = STACKS_POINTERS,
                .events = {.lists = {"syscalls:sys_enter_clock_nanosleep"}, .count = 1}});
        await_count(other, &other->seen.unwalked, 20);
        assert_int_equal(other->seen.walked, 0);
    }
}

TEST(a_probe_that_is_added_is_walked)
{
    needs_root();
    /* The rate is low, since nothing empties the queue while the probe is added. */
    struct watch *watch =
        walk_chain(start_chain("", ""),
                   (struct capture_request){.stacks.mode = STACKS_POINTERS, .frequency = 199});
    const struct event_addition probe = {
        .events = format("uprobe:%s:chain_sleep", built("workloads/chain"))};
    struct error error;
    check(watch->source->add_events(watch->source, &probe, &(struct event_range){0}, &error), "%s",
          error.message);
    await_count(watch, &watch->seen.of_added, 20);
    expect_all_walked(watch, &watch->seen.of_added);
    await_count(watch, &watch->seen.in_functions, 20);
}

TEST(no_sample_gets_the_walk_of_another_when_the_ring_overflows)
{
    needs_root();
    struct watch *watch =
        walk_chain(start_chain("", ""), (struct capture_request){.ring_size = (size_t)getpagesize(),
                                                                 .frequency = 4000,
                                                                 .switches = true,
                                                                 .stacks.mode = STACKS_POINTERS});
    watch->seen = (struct seen){0};
    await_count(watch, &watch->seen.gaps, 20);
    await_count(watch, &watch->seen.in_functions, ENOUGH);
}

TEST(loading_says_which_right_or_file_is_missing)
{
    needs_root();
    if (!strstr(must_run("$VIEWER --check"), "BPF                yes"))
        test_skip("needs BPF");
    const char *with = "setpriv --reuid 65534 --inh-caps %s --ambient-caps %s $VIEWER --check";
    assert_contains(must_run(with, "+perfmon,+bpf", "+perfmon,+bpf"), "BPF                yes");
    assert_contains(must_run(with, "+perfmon", "+perfmon"), "CAP_BPF and CAP_PERFMON");
    assert_contains(must_run(with, "+bpf", "+bpf"), "CAP_BPF and CAP_PERFMON");
    assert_contains(
        must_run("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && $VIEWER --check'"),
        "CONFIG_DEBUG_INFO_BTF");
}

TEST(a_viewer_in_a_container_has_walks_too)
{
    needs_root();
    const char *output =
        must_run("unshare -pf --mount-proc %s live/walks/a_child_is 2>&1", built("run-tests"));
    if (strstr(output, "SKIPPED"))
        test_skip("needs BPF");
    assert_contains(output, "1 passed");
}

static void expect_tops(enum stack_mode mode)
{
    needs_sampling();
    struct watch *watch =
        watch_chain(start_chain("", ""), (struct capture_request){.stacks.mode = mode});
    await_count(watch, &watch->seen.unwalked, 20);
    assert_int_equal(watch->seen.tops, 0);
    watch->source->want_stack_tops(watch->source);
    await_count(watch, &watch->seen.tops, 50);
}

TEST(flat_samples_get_the_tops_of_their_stacks)
{
    expect_tops(STACKS_NONE);
}

TEST(frame_pointer_samples_get_the_tops_of_their_stacks)
{
    expect_tops(STACKS_POINTERS);
}

TEST(nothing_is_loaded_for_a_native_program)
{
    needs_root();
    struct child *viewer = start("exec $VIEWER -p %d --stdio -d 0.1", start_chain("", "").pid);
    await_output(viewer, "spin_first");
    assert_lacks(must_run("ls -l /proc/%d/fd; cat /proc/%d/maps", viewer->pid, viewer->pid),
                 "libbpf");
    assert_lacks(must_run("ls -l /proc/%d/fd", viewer->pid), "anon_inode:bpf");
}
