/* The Waits view: idle waiting, the chain of wakers, cycles, and what stacks tell. */
#include "tests/support/stage.h"
#include "tests/support/testing.h"
#include "tests/support/timings.h"
#include "tests/workloads/opaque.h"
#include "tui/screen/actions.h"
#include "tui/screen/side_panel.h"

/* Functions for stacks to go through. Each returns its own number, so that no two are merged. */
#define FUNCTION(name)                                                                             \
    OPAQUE static int name(void)                                                                   \
    {                                                                                              \
        return __LINE__;                                                                           \
    }

FUNCTION(WaitEventSetWait)
FUNCTION(ProcSleep)
FUNCTION(XactLockTableWait)
FUNCTION(secure_read)
FUNCTION(SyncRepWaitForLSN)
FUNCTION(ProcWakeup)
FUNCTION(XLogFlush)
FUNCTION(PostgresMain)
FUNCTION(g_cond_wait_until_done)
FUNCTION(take_connection)
FUNCTION(work)
FUNCTION(start_thread)
FUNCTION(crunch)
static int exec_sync(void) __asm__("_ZN4node17SyncProcessRunner3RunEv");
FUNCTION(exec_sync)

#define AT(function) ((uintptr_t)(function) + 1)
#define STACK(...) ((const uint64_t[]){__VA_ARGS__, 0})

enum { BACKEND = 41, HOLDER = 42, IDLER = 43, HOG = 44, STRANGER = 99, POOL = 100, WORKERS = 200 };

struct scene {
    struct replay *replay;
    uint64_t backend, holder, hog, stranger, wal, queue;
    uint32_t sites;
};

static void add_process(struct replay *replay, int pid, const char *name)
{
    replay_task(replay, RECORD_FOUND, pid, pid, name);
    replay_map_self(replay, pid, name);
}

static struct scene new_scene(void)
{
    struct replay *replay = replay_new("do_syscall schedule try_to_wake_up");
    replay->source.wall_start = 1798894985 * SECOND;
    replay_add_event(replay, "cpu-clock", NULL);
    replay_time_waits(replay);
    replay->source.events->is_clock = replay->source.events->tracks_time = true;
    for (int pid = BACKEND; pid <= IDLER; pid++)
        add_process(replay, pid, "postgres");
    add_process(replay, HOG, "hog");
    add_process(replay, POOL, "app");
    for (int i = 1; i <= WORKERS; i++)
        replay_task(replay, RECORD_FOUND, POOL, POOL + i, format("worker-%d", i));
    return (struct scene){.replay = replay,
                          .backend = replay_waker(replay, BACKEND, BACKEND, "postgres"),
                          .holder = replay_waker(replay, HOLDER, HOLDER, "postgres"),
                          .hog = replay_waker(replay, HOG, HOG, "hog"),
                          .stranger = replay_waker(replay, STRANGER, STRANGER, "pgbench"),
                          .wal = replay_object(replay, HOLDER, OBJECT_IS_FILE, "wal"),
                          .queue = replay_object(replay, POOL, OBJECT_IS_FILE, "queue")};
}

/* The thread's waits in the last second, which took so many milliseconds together. */
static void waited(struct scene *scene, int tid, uint64_t milliseconds, struct replay_timing timing)
{
    timing.pid = tid > POOL ? POOL : tid;
    timing.tid = tid;
    timing.time = milliseconds * MILLISECOND;
    timing.site = ++scene->sites;
    timing.kernel_stack = timing.kernel_stack ?: "do_syscall;schedule";
    if (timing.message == MESSAGE_SUMS)
        timing.count = timing.count ?: 10;
    replay_timing(scene->replay, timing);
}

#define ROW_LOCK STACK(AT(WaitEventSetWait), AT(ProcSleep), AT(XactLockTableWait), AT(PostgresMain))
#define FOR_CLIENT STACK(AT(WaitEventSetWait), AT(secure_read), AT(PostgresMain))

static void wait_for_row(struct scene *scene, int tid, uint64_t milliseconds, uint64_t waker)
{
    waited(scene, tid, milliseconds,
           (struct replay_timing){.syscall = "epoll_wait", .waker = waker, .user_chain = ROW_LOCK});
}

static void wait_for_client(struct scene *scene, int tid, uint64_t milliseconds)
{
    waited(scene, tid, milliseconds,
           (struct replay_timing){
               .syscall = "epoll_wait", .waker = scene->stranger, .user_chain = FOR_CLIENT});
}

/* Every thread is known to run from the start, and what follows ends late in the second. */
static void start_second(struct scene *scene)
{
    replay_advance(scene->replay, scene->replay->now + SECOND);
    for (int tid = BACKEND; tid <= HOG; tid++)
        replay_timing(scene->replay, (struct replay_timing){.message = MESSAGE_ONGOING,
                                                            .pid = tid,
                                                            .tid = tid,
                                                            .timed = TIMED_RUNNING});
    replay_advance(scene->replay, scene->replay->now + SECOND - 1);
}

static struct stage *show(struct scene *scene, int width, int height)
{
    replay_until(scene->replay, scene->replay->now + 1);
    return stage_new(scene->replay, "", width, height, "C.UTF-8");
}

static void expect(struct stage *stage, const char *name)
{
    side_panel_settle(&stage->screen);
    screen_draw(&stage->screen);
    stage_expect(stage, name);
}

static void play_server(struct scene *scene)
{
    start_second(scene);
    wait_for_row(scene, BACKEND, 800, scene->holder);
    waited(scene, HOLDER, 800,
           (struct replay_timing){.message = MESSAGE_WAKEUP,
                                  .syscall = "epoll_wait",
                                  .waker = scene->backend,
                                  .kernel_stack = "do_syscall;try_to_wake_up",
                                  .user_chain = STACK(AT(ProcWakeup), AT(PostgresMain))});
    waited(scene, HOLDER, 600,
           (struct replay_timing){.syscall = "fdatasync",
                                  .object = scene->wal,
                                  .waker = OBJECT_DISK,
                                  .flags = TIMING_IO_WAIT,
                                  .user_chain = STACK(AT(XLogFlush), AT(PostgresMain))});
    waited(scene, HOLDER, 200,
           (struct replay_timing){
               .timed = TIMED_RUNNABLE, .waker = scene->hog, .user_chain = ROW_LOCK});
    wait_for_client(scene, HOLDER, 100);
    wait_for_client(scene, IDLER, 1000);
    replay_samples(scene->replay, 5, HOLDER, HOLDER, 0, AT(XLogFlush));
    replay_samples(scene->replay, 50, HOG, HOG, 0, AT(crunch));
    const uint64_t *for_work = STACK(AT(g_cond_wait_until_done), AT(work), AT(start_thread));
    const uint64_t *for_connection =
        STACK(AT(g_cond_wait_until_done), AT(take_connection), AT(work), AT(start_thread));
    for (int tid = POOL + 1; tid <= POOL + WORKERS; tid++) {
        struct replay_timing timing = {
            .syscall = "futex", .object = scene->queue, .waker = scene->stranger};
        timing.user_chain = for_work;
        waited(scene, tid, 900, timing);
        timing.user_chain = for_connection;
        waited(scene, tid, 2, timing);
    }
}

static struct stage *show_server(int width, int height)
{
    struct scene scene = new_scene();
    play_server(&scene);
    return show(&scene, width, height);
}

TEST(the_waits_view_shows_stalls_and_hides_idle_waiting)
{
    struct stage *stage = show_server(80, 24);
    expect(stage, "waits");
    stage_type(stage, "I");
    expect(stage, "waits-idle");
    stage_type(stage, "Im/worker-17\r");
    assert_contains(stage_selected_line(stage), "worker-17 117");
}

TEST(a_wide_screen_has_both_stacks_of_a_wait)
{
    expect(show_server(170, 30), "waits-wide");
}

TEST(enter_follows_the_waker_and_esc_comes_back)
{
    struct stage *stage = show_server(80, 24);
    const char *first = stage_text(stage);
    stage_type(stage, "\r");
    expect(stage, "waits-followed");
    stage_type(stage, "\r");
    assert_contains(stage_text(stage), "XLogFlush");
    assert_lacks(stage_text(stage), "ProcSleep");
    stage_key(stage, ESCAPE);
    stage_type(stage, "j\r");
    assert_contains(stage_text(stage), "hog 44 running");
    assert_contains(stage_selected_line(stage), "crunch");
    stage_key(stage, ESCAPE);
    stage_key(stage, ESCAPE);
    assert_string_equal(stage_text(stage), first);
}

TEST(the_stacks_of_a_waiter_and_of_its_waker_are_a_key_away)
{
    struct stage *stage = show_server(80, 24);
    stage_type(stage, "c");
    assert_contains(stage_text(stage), "postgres 41: row lock");
    assert_contains(stage_text(stage), "ProcSleep");
    assert_lacks(stage_text(stage), "XLogFlush");
    stage_key(stage, ESCAPE);
    stage_type(stage, "u");
    assert_contains(stage_text(stage), "woken by postgres 42");
    assert_contains(stage_text(stage), "ProcWakeup");
    assert_lacks(stage_text(stage), "ProcSleep");
}

TEST(a_waker_outside_the_target_is_named)
{
    struct stage *stage = show_server(80, 24);
    stage_type(stage, "/worker\r\r");
    assert_contains(stage_text(stage), "pgbench 99 is outside the target");
    assert_contains(stage_text(stage), "take_connection");
}

TEST(a_thread_that_another_is_stalled_on_is_no_idler)
{
    struct scene scene = new_scene();
    start_second(&scene);
    wait_for_row(&scene, BACKEND, 900, scene.holder);
    wait_for_client(&scene, HOLDER, 950);
    wait_for_client(&scene, IDLER, 950);
    struct stage *stage = show(&scene, 80, 24);
    assert_contains(stage_selected_line(stage), "postgres 42");
    assert_contains(stage_selected_line(stage), "poll");
    assert_lacks(stage_text(stage), "postgres 43");
}

TEST(a_wait_of_postgres_that_no_rule_knows_is_shown)
{
    struct scene scene = new_scene();
    start_second(&scene);
    waited(&scene, BACKEND, 900,
           (struct replay_timing){
               .syscall = "epoll_wait",
               .waker = OBJECT_NETWORK,
               .user_chain = STACK(AT(WaitEventSetWait), AT(SyncRepWaitForLSN), AT(PostgresMain))});
    assert_contains(stage_selected_line(show(&scene, 80, 24)), "[network]");
}

TEST(an_event_loop_that_waits_for_a_child_is_stalled)
{
    struct scene scene = new_scene();
    start_second(&scene);
    waited(&scene, HOG, 900,
           (struct replay_timing){.syscall = "epoll_wait",
                                  .waker = scene.stranger,
                                  .user_chain = STACK(AT(work), AT(exec_sync), AT(crunch))});
    assert_contains(stage_selected_line(show(&scene, 80, 24)), "pgbench 99");
}

TEST(a_wait_that_began_before_the_range_is_counted)
{
    struct scene scene = new_scene();
    start_second(&scene);
    for (uint64_t second = 1; second <= 12; second++) {
        replay_advance(scene.replay, scene.replay->now + (second > 1) * SECOND);
        waited(&scene, HOG, second * 1000 - 1,
               (struct replay_timing){.message = MESSAGE_ONGOING, .syscall = "futex"});
    }
    assert_contains(stage_selected_line(show(&scene, 80, 24)), " 1   12s   12s hog 44");
}

TEST(threads_that_take_turns_are_a_cycle_and_no_deadlock)
{
    struct scene scene = new_scene();
    start_second(&scene);
    wait_for_row(&scene, BACKEND, 500, scene.holder);
    wait_for_row(&scene, HOLDER, 400, scene.backend);
    struct stage *stage = show(&scene, 80, 24);
    assert_lacks(stage_text(stage), "deadlock");
    stage_type(stage, "\r\r\r");
    assert_contains(stage_text(stage), "A cycle: postgres 42 is in this chain");
}

TEST(threads_that_wait_for_each_other_at_once_are_a_deadlock)
{
    struct scene scene = new_scene();
    start_second(&scene);
    struct replay_timing stuck = {.message = MESSAGE_ONGOING, .syscall = "futex"};
    stuck.waker = scene.holder;
    waited(&scene, BACKEND, 999, stuck);
    waited(&scene, HOG, 999, stuck);
    stuck.waker = scene.backend;
    waited(&scene, HOLDER, 999, stuck);
    struct stage *stage = show(&scene, 80, 24);
    expect(stage, "waits-deadlock");
    stage_type(stage, "\r\r\r");
    assert_contains(stage_text(stage), "A deadlock: postgres");
}

TEST(waits_rewind_and_compare)
{
    struct scene scene = new_scene();
    play_server(&scene);
    struct stage *stage = show(&scene, 80, 24);
    stage_type(stage, "b");
    start_second(&scene);
    wait_for_row(&scene, IDLER, 990, scene.backend);
    replay_until(scene.replay, scene.replay->now + 1);
    stage_type(stage, "z");
    expect(stage, "waits-compared");
    stage_type(stage, "b[[");
    assert_contains(stage_text(stage), "[disk]");
}
