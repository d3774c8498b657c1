/*
 * Random keys, mouse bursts and resizes, as bytes from a terminal, while records keep coming and
 * the engine's answers are handed over late. VIEWER_TEST_SEED picks the sequence, and
 * VIEWER_MONKEY_STEPS its length.
 */
#include <unistd.h>

#include "engine/ingest/tracker.h"
#include "tests/screens/shop.h"
#include "tests/support/hosts.h"
#include "tests/support/timings.h"
#include "tui/screen/actions.h"
#include "tui/screen/input.h"
#include "tui/screen/side_panel.h"
#include "tui/screen/views.h"

enum { USUAL_STEPS = 600, LONGEST_BURST = 12, DEEPEST_STACK = 40 };

/* Of the busy machine. */
enum { EVENT_CLOCK, EVENT_ENTER, EVENT_EXIT, FIRST_PID = 100, THREADS = 6, CPUS = 4 };

struct monkey {
    struct stage *stage;
    void (*play_second)(struct replay *replay);
    bool has_ended;
    bool has_seen[VIEWS];
};

#define ONE_OF(array) (array)[random_below(G_N_ELEMENTS(array))]

#define CALL_FORMAT(name, id, field)                                                               \
    "name: " name "\nID: " id "\nformat:\n"                                                        \
    "\tfield:long id;\toffset:8;\tsize:8;\tsigned:1;\n"                                            \
    "\tfield:long " field ";\toffset:16;\tsize:8;\tsigned:1;\n\nprint fmt: \"\"\n"

/* The user's frames are in this program, so that they have code and lines to show. */
static void add_sample(struct replay *replay, int thread, uint16_t event, uint64_t call)
{
    const uintptr_t functions[] = {(uintptr_t)add_sample, (uintptr_t)shop_second,
                                   (uintptr_t)stage_text, (uintptr_t)random_below, 0x1234};
    const uint64_t raw[] = {0, call, random_below(3), 'W'};
    size_t raw_size = event == EVENT_ENTER || event == EVENT_EXIT ? sizeof raw : 0;
    uint16_t kernel_depth = (uint16_t)random_below(3);
    uint16_t user_depth = (uint16_t)(1 + random_below(random_below(20) ? 3 : DEEPEST_STACK));
    size_t depth = (size_t)kernel_depth + user_depth;
    struct sample_record *sample =
        replay_record(replay, sizeof *sample + raw_size + sizeof(struct sampled_stack) + 8 * depth,
                      event == SWITCH_EVENT ? RECORD_SWITCH_STACK : RECORD_SAMPLE,
                      FIRST_PID + thread / 2 * 2, FIRST_PID + thread);
    memcpy(sample + 1, raw, raw_size);
    sample->raw_size = (uint32_t)raw_size;
    struct sampled_stack *stack = (struct sampled_stack *)sample_stack(sample);
    stack->kernel_depth = kernel_depth;
    stack->user_depth = user_depth;
    for (size_t i = 0; i < depth; i++)
        stack->words[i] = 8 + (i < kernel_depth ? REPLAY_KERNEL + UINT64_C(0x100) * random_below(3)
                                                : ONE_OF(functions));
    sample->head.cpu = (uint16_t)(thread % CPUS);
    sample->ip = stack->words[0];
    sample->period = event == EVENT_CLOCK ? MILLISECOND : 1;
    sample->event = event;
    sample->mode = kernel_depth ? MODE_KERNEL : MODE_USER;
    sample->has_stack = true;
    replay_commit(replay);
}

static void add_switch(struct replay *replay, int thread, enum switch_kind kind)
{
    struct count_record *record = replay_record(replay, sizeof *record, RECORD_SWITCH,
                                                FIRST_PID + thread / 2 * 2, FIRST_PID + thread);
    record->head.cpu = (uint16_t)(thread % CPUS);
    record->count = kind;
    replay_commit(replay);
}

/* Each thread computes, and sleeps in a system call. Some seconds are silent. */
static void play_busy_second(struct replay *replay)
{
    uint64_t end = replay->now + SECOND;
    for (int thread = random_below(5) ? 0 : THREADS; thread < THREADS; thread++) {
        uint64_t call = random_below(4);
        for (uint32_t count = random_below(8); count; count--)
            add_sample(replay, thread, EVENT_CLOCK, 0);
        add_sample(replay, thread, EVENT_ENTER, call);
        add_sample(replay, thread, SWITCH_EVENT, 0);
        add_switch(replay, thread, random_below(2) ? SWITCH_BLOCKED : SWITCH_PREEMPTED);
        replay->now += random_below(100) * MILLISECOND;
        add_switch(replay, thread, SWITCH_IN);
        add_sample(replay, thread, EVENT_EXIT, call);
        replay_load(replay, thread % CPUS, (struct load){.user = random_below(100), .idle = 20});
    }
    if (!random_below(10))
        replay_count(replay, RECORD_LOST, 3);
    replay_until(replay, end);
}

static void play_shop_second(struct replay *replay)
{
    shop_second(replay, (int)random_below(300));
}

static void free_kinds(void *kinds)
{
    kinds_destroy(kinds);
    g_free(kinds);
}

static void ignore_stacks(struct source *source G_GNUC_UNUSED, bool wanted G_GNUC_UNUSED)
{
}

static struct replay *busy_replay(void)
{
    static const struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                                 .config = PERF_COUNT_SW_CPU_CLOCK,
                                                 .sample_freq = 1000,
                                                 .freq = 1};
    static const struct perf_event_attr tracepoint = {.type = PERF_TYPE_TRACEPOINT,
                                                      .sample_period = 1};
    struct kinds *kinds = test_keep(g_new(struct kinds, 1), free_kinds);
    kinds_init(kinds);
    kinds_add(kinds, "cpu-clock", &clock, NULL);
    kinds_add(kinds, "raw_syscalls:sys_enter", &tracepoint, CALL_FORMAT("sys_enter", "1", "fd"));
    kinds_add(kinds, "raw_syscalls:sys_exit", &tracepoint, CALL_FORMAT("sys_exit", "2", "ret"));
    kinds->has_switches = true;
    trackers_declare(kinds);

    struct replay *replay = replay_new("schedule vfs_read copy_page");
    source_set_kinds(&replay->source, kinds);
    GArray *topology = test_keep(g_array_new(FALSE, TRUE, sizeof(struct cpu_location)),
                                 (GDestroyNotify)g_array_unref);
    g_array_index(g_array_set_size(topology, CPUS), struct cpu_location, CPUS - 1).node = 1;
    replay->source.topology = topology;
    replay->source.want_stacks = ignore_stacks;
    for (int thread = 0; thread < THREADS; thread++) {
        replay_task(replay, RECORD_FOUND, FIRST_PID + thread / 2 * 2, FIRST_PID + thread,
                    thread < 4 ? "worker" : "日本\033[2J");
        if (thread % 2 == 0)
            replay_map_self(replay, FIRST_PID + thread, "server");
    }
    for (int second = 0; second < 3; second++)
        play_busy_second(replay);
    return replay;
}

static void add_key(GString *bytes)
{
    size_t action_count = 0;
    while (actions[action_count].help)
        action_count++;
    int key = 0;
    while (!key) /* a heading has none */
        key = actions[random_below((uint32_t)action_count)].keys[0];
    /* A save waits for the disk, so there are few. */
    if (key == 's' && random_below(8))
        key = '\r';
    g_autofree char *sequence = key > UCHAR_MAX ? keybound(key, 0) : NULL;
    if (sequence)
        g_string_append(bytes, sequence);
    else
        g_string_append_c(bytes, (char)key);
}

/* Half of them hit the header; a few are outside the screen. */
static void add_mouse_events(GString *bytes)
{
    enum { LEFT = 0, RIGHT = 2, WHEEL_UP = 64, WHEEL_DOWN = 65 };
    static const int buttons[] = {LEFT, LEFT, LEFT, LEFT, RIGHT, WHEEL_UP, WHEEL_DOWN};
    uint32_t x = 1 + random_below((uint32_t)COLS + 2);
    uint32_t y = 1 + random_below(random_below(2) ? 8 : (uint32_t)LINES + 2);
    int button = ONE_OF(buttons);
    for (uint32_t count = 1 + random_below(3); count; count--) {
        g_string_append_printf(bytes, "\033[<%d;%u;%uM", button, x, y);
        if (button < WHEEL_UP)
            g_string_append_printf(bytes, "\033[<%d;%u;%um", button,
                                   random_below(4) ? x : 1 + random_below((uint32_t)COLS + 2), y);
    }
}

static void add_input(GString *bytes)
{
    static const char *const phrases[] = {
        "\r",   "\r\r",   "j\r",   "\033", "a",        "c",         "m",
        "/s\r", "/a\x7f", "/日\r", "e\r",  "\033[99~", "/\x15\033", "j\rj\rj\rj\rj\rj\rj\rj\r"};
    uint32_t choice = random_below(20);
    if (choice < 8)
        add_key(bytes);
    else if (choice < 13)
        add_mouse_events(bytes);
    else if (choice < 16)
        g_string_append_c(bytes, views[random_below(VIEWS)].hotkey ?: 'm');
    else if (choice < 19)
        g_string_append(bytes, ONE_OF(phrases));
    else
        g_string_append_c(bytes, (char)(random_below(2) ? '\r' : random_below(256)));
}

static void send_burst(struct monkey *monkey)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (uint32_t count = random_below(3) ? 1 : random_below(LONGEST_BURST); count; count--)
        add_input(bytes);
    require(write(monkey->stage->keyboard, bytes->str, bytes->len) == (ssize_t)bytes->len);
}

static void resize(struct monkey *monkey)
{
    static const int widths[] = {1, 2, 7, 20, 49, 80, 80, 80, 132, 160, 300};
    static const int heights[] = {1, 2, 3, 5, 9, 15, 24, 24, 24, 40, 90};
    int height = ONE_OF(heights);
    resize_term(height, ONE_OF(widths));
    if (!monkey->stage->screen.awaiting)
        screen_arrange(&monkey->stage->screen);
}

/* Waits for one if the screen does, then takes all that have piled up. */
static void take_answers(struct monkey *monkey)
{
    struct screen *screen = &monkey->stage->screen;
    for (;;) {
        struct snapshot *snapshot = client_answer(engine_main_client(screen->run->engine),
                                                  screen->awaiting ? clock_now() + 60 * SECOND : 0);
        check(snapshot || !screen->awaiting, "the screen waits for an answer that does not come");
        if (!snapshot)
            return;
        screen_accept(screen, snapshot);
    }
}

static void look(struct monkey *monkey)
{
    struct screen *screen = &monkey->stage->screen;
    if (screen->awaiting)
        return;
    screen_draw(screen);
    const struct view *view = screen_place(screen)->view;
    monkey->has_seen[view - views] = true;
    require(screen->snapshot->query.shape == view->pane->shape);
    require(screen->snapshot->query.serial == screen->query.serial);
    require(screen->snapshot->from <= screen->snapshot->to);
    require(screen->snapshot->to <= screen->snapshot->now);
}

/* Takes input until there is none left. Meanwhile other things happen before each answer. */
static void step(struct monkey *monkey)
{
    struct screen *screen = &monkey->stage->screen;
    send_burst(monkey);
    while (input_take(screen) || screen->awaiting) {
        screen->quitting = false;
        if (!random_below(20))
            resize(monkey);
        if (!random_below(20) && !monkey->has_ended)
            monkey->play_second(monkey->stage->replay);
        if (!random_below(10))
            send_burst(monkey);
        if (random_below(3))
            take_answers(monkey);
        screen_take_saved(screen, 0);
        if (!random_below(4))
            side_panel_settle(screen);
        look(monkey);
    }
}

/* Whatever was pressed, Esc leads back to the whole profile. */
static void expect_way_home(struct stage *stage)
{
    stage_settle(stage);
    stage_resize(stage, 132, 40);
    for (int i = 0; i < 2 * MAX_PLACES + 2; i++)
        stage_key(stage, ESCAPE);
    stage_key(stage, '1');
    assert_int_equal(stage->screen.depth, 0);
    assert_contains(stage_text(stage), "Library");
    check(!stage->screen.has_failed, "%s", stage->screen.error.message);
}

static void return_to_folder(void *folder)
{
    require(chdir(folder) == 0);
    g_free(folder);
}

/* Call it before making the stage, which finishes the monkey's saves when it is freed. */
static void enter_scratch_folder(void)
{
    test_keep(g_get_current_dir(), return_to_folder);
    require(chdir(scratch(".")) == 0);
}

/* The run ends before the monkey does. Each view is started from in turn, so that none is missed.
 */
static struct monkey set_loose_on(struct stage *stage, void (*play_second)(struct replay *))
{
    static const char *const ways_in[] = {"4xc\r", "4xc", "W",  "Wm", "R", "O", "1",  "2", "2m",
                                          "3",     "4",   "4m", "5",  "6", "7", "8",  "9", "7r",
                                          "M",     "M=",  "N",  "f",  "e", "0", "1a", "1c"};
    size_t steps = strtoul(g_getenv("VIEWER_MONKEY_STEPS") ?: "0", NULL, 10) ?: USUAL_STEPS;
    struct monkey monkey = {stage, .play_second = play_second, .has_ended = !play_second};
    for (size_t way = 0; way < G_N_ELEMENTS(ways_in); way++) {
        struct screen *screen = &monkey.stage->screen;
        expect_way_home(monkey.stage);
        /* The whole run, with nothing hidden, is sure to have rows to go into. */
        screen->query.end = 0;
        screen->query.span = FOREVER;
        screen->query.hide_kernel = screen->query.hide_user = false;
        stage_type(monkey.stage, ways_in[way]);
        look(&monkey);
        if (way == G_N_ELEMENTS(ways_in) - 3 && !monkey.has_ended) {
            monkey.has_ended = true;
            replay_end(stage->replay, stage->replay->now + SECOND / 3);
        }
        for (size_t i = 0; i < steps / G_N_ELEMENTS(ways_in); i++)
            step(&monkey);
    }
    expect_way_home(monkey.stage);
    return monkey;
}

static struct monkey set_loose(struct replay *replay, void (*play_second)(struct replay *),
                               const char *arguments, const char *locale)
{
    enter_scratch_folder();
    return set_loose_on(stage_new(replay, arguments, 80, 24, locale), play_second);
}

TEST(a_monkey_breaks_no_view_of_hosts)
{
    struct replay *busy = busy_replay();
    replay_end(busy, busy->now);
    stream_record("busy", busy, true);
    struct replay *shop = shop_replay();
    replay_end(shop, shop->now);
    stream_record("shop", shop, false);
    enter_scratch_folder();
    struct stage *stage = stage_new_over(played_hosts("busy,shop"), 80, 24);
    stage_await(stage, 2 * SECOND);
    require(set_loose_on(stage, NULL).has_seen[VIEW_HOSTS]);
}

static void play_disk_second(struct replay *replay)
{
    const uint32_t request[] = {random_below(100), 0, 8, random_below(3)};
    for (uint16_t event = 0; event < 2; event++) {
        replay_sample(replay, (struct replay_sample){.pid = FIRST_PID,
                                                     .tid = FIRST_PID,
                                                     .event = event,
                                                     .raw = request,
                                                     .raw_size = sizeof request,
                                                     .kernel_stack = "submit"});
        replay_until(replay, replay->now + SECOND / 2);
    }
}

static struct replay *disk_replay(void)
{
    static const char fields[] = "\tfield:sector_t sector;\toffset:0;\tsize:8;\tsigned:0;\n"
                                 "\tfield:unsigned int nr_sector;\toffset:8;\tsize:4;\tsigned:0;\n"
                                 "\tfield:dev_t dev;\toffset:12;\tsize:4;\tsigned:0;\n"
                                 "\tfield:char rwbs[4];\toffset:16;\tsize:4;\tsigned:0;\n";
    struct replay *replay = replay_new("submit");
    replay_add_event(replay, "block:block_rq_issue", fields);
    replay_add_event(replay, "block:block_rq_complete", fields);
    replay_derive_events(replay, false);
    replay_task(replay, RECORD_FOUND, FIRST_PID, FIRST_PID, "writer");
    play_disk_second(replay);
    return replay;
}

TEST(a_monkey_breaks_no_view_of_disks)
{
    require(set_loose(disk_replay(), play_disk_second, "", "C.UTF-8").has_seen[VIEW_DISKS]);
}

static void play_io_second(struct replay *replay)
{
    static const char *const calls[] = {"read", "write", "fsync"}, *const paths[] = {"/a",
                                                                                     "/var/b"};
    for (int i = 0; i < 4; i++)
        replay_timing(replay,
                      (struct replay_timing){
                          .pid = FIRST_PID,
                          .tid = FIRST_PID,
                          .is_call = true,
                          .syscall = ONE_OF(calls),
                          .object = replay_object(replay, FIRST_PID, OBJECT_IS_FILE, ONE_OF(paths)),
                          .count = 1 + random_below(100),
                          .time = (1 + random_below(100)) * MILLISECOND,
                          .bytes = random_below(100000)});
    replay_until(replay, replay->now + SECOND);
}

TEST(a_monkey_breaks_no_view_of_io)
{
    struct replay *replay = replay_new("");
    replay_time_syscalls(replay);
    replay_task(replay, RECORD_FOUND, FIRST_PID, FIRST_PID, "writer");
    play_io_second(replay);
    require(set_loose(replay, play_io_second, "--syscalls", "C.UTF-8").has_seen[VIEW_IO]);
}

TEST(a_monkey_breaks_no_view_of_stacks_tracepoints_and_off_cpu_time)
{
    struct monkey monkey = set_loose(busy_replay(), play_busy_second,
                                     "--syscalls -g -s ret,id,comm,sym -- job", "C.UTF-8");
    for (size_t view = 0; view < VIEWS; view++)
        check(monkey.has_seen[view] || view == VIEW_DISKS || view == VIEW_IO || view == VIEW_HOSTS,
              "the view %s was never shown", views[view].name);
}

TEST(a_monkey_breaks_no_comparison_with_a_file)
{
    const char *baseline = scratch_file("before.folded", "main;schedule 5\nmain;gone;vfs_read 9\n");
    set_loose(busy_replay(), play_busy_second, format("-g --inline --baseline %s", baseline), "C");
}

TEST(a_monkey_breaks_no_view_without_stacks)
{
    set_loose(shop_replay(), play_shop_second, "-d 0.5 -E 4 --baseline 2,5", "C.UTF-8");
}
