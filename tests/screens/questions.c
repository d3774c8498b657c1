/* The menu of questions, where Enter leads, and the code that calls into the kernel. */
#include "tests/screens/shop.h"
#include "tests/workloads/opaque.h"
#include "tui/screen/actions.h"
#include "tui/screen/side_panel.h"
#include "tui/screen/views.h"

enum { PID = 7, ENTER = 0, EXIT = 1, DESCRIPTOR = 77 };

#define CALL_FIELDS                                                                                \
    "name: call\nID: 1\nformat:\n"                                                                 \
    "\tfield:long id;\toffset:8;\tsize:8;\tsigned:1;\n"                                            \
    "\tfield:unsigned long args[1];\toffset:16;\tsize:8;\tsigned:0;\n\nprint fmt: \"\"\n"

OPAQUE static void calls_the_kernel(struct replay *replay, enum record_type type, uint16_t event)
{
    const uint64_t raw[] = {0, 1, DESCRIPTOR};
    const uint64_t chain[] = {(uintptr_t)calls_the_kernel + 8, (uintptr_t)shop_second + 8, 0};
    replay_sample(replay, (struct replay_sample){.type = type,
                                                 .pid = PID,
                                                 .tid = PID,
                                                 .event = event,
                                                 .raw = raw,
                                                 .raw_size = type == RECORD_SAMPLE ? sizeof raw : 0,
                                                 .kernel_stack = "do_syscall;schedule",
                                                 .user_chain = chain});
}

static struct replay *new_app(void)
{
    struct replay *replay = replay_new("do_syscall schedule");
    replay->source.wall_start = 1798894985 * SECOND;
    replay_task(replay, RECORD_FOUND, PID, PID, "app");
    replay_map_self(replay, PID, "app");
    return replay;
}

static void play_calls(struct replay *replay)
{
    calls_the_kernel(replay, RECORD_SAMPLE, ENTER);
    replay->now += MILLISECOND;
    calls_the_kernel(replay, RECORD_SAMPLE, EXIT);
    replay_until(replay, replay->now - MILLISECOND + SECOND);
}

static struct stage *stage_of_calls(const char *arguments)
{
    struct replay *replay = new_app();
    replay_add_event(replay, "raw_syscalls:sys_enter", CALL_FIELDS);
    replay_add_event(replay, "raw_syscalls:sys_exit", CALL_FIELDS);
    replay_derive_events(replay, false);
    play_calls(replay);
    return stage_new(replay, arguments, 120, 24, "C.UTF-8");
}

static const char *shown_view(struct stage *stage)
{
    return screen_place(&stage->screen)->view->name;
}

TEST(the_menu_names_the_process_and_says_what_cannot_be_had)
{
    struct stage *stage = stage_new(shop_replay(), "", 80, 24, "C.UTF-8");
    stage_type(stage, "x");
    assert_contains(stage_text(stage), "Ask postgres 4411 in hash_search_with_hash_value");
    stage_key(stage, ESCAPE);
    stage_type(stage, "5/kernel\rx");
    assert_contains(stage_text(stage), "Ask postgres 4411, the heaviest process of this row");
    assert_contains(stage_text(stage), "-  waits         a file has only what was recorded");
    assert_contains(stage_text(stage), "Nothing can be asked here.");
    stage_type(stage, "w");
    assert_contains(stage_text(stage), "No waits: a file has only what was recorded.");
    assert_int_equal(stage->screen.depth, 0);
}

TEST(hiding_the_kernel_shows_the_code_that_makes_system_calls)
{
    struct stage *stage = stage_of_calls("--syscalls -g");
    assert_lacks(stage_text(stage), "calls_the_kernel");
    stage_type(stage, "K");
    assert_contains(stage_text(stage), "calls_the_kernel");
    stage_type(stage, "1");
    assert_contains(stage_text(stage), "calls_the_kernel");
}

TEST(enter_leads_from_a_system_call_to_its_callers_and_from_a_tracepoint_to_its_fields)
{
    struct stage *stage = stage_of_calls("--syscalls -g");
    stage_type(stage, "\r");
    assert_string_equal(shown_view(stage), "Call sites");
    assert_contains(stage_text(stage), "calls_the_kernel");
    stage_key(stage, ESCAPE);
    assert_lacks(stage_text(stage), "kernel hidden");
    stage_type(stage, "1\r");
    assert_string_equal(shown_view(stage), "Fields");
}

TEST(the_first_screen_of_waits_has_the_code_that_waits_on_top)
{
    struct replay *replay = new_app();
    replay_derive_events(replay, true);
    calls_the_kernel(replay, RECORD_SWITCH_STACK, SWITCH_EVENT);
    replay_switch(replay, PID, PID, SWITCH_BLOCKED);
    replay_until(replay, SECOND);
    struct stage *stage = stage_new(replay, "--off-cpu", 100, 24, "C.UTF-8");
    side_panel_settle(&stage->screen);
    screen_draw(&stage->screen);
    assert_contains(stage_text(stage), "waits in calls_the_kernel");
    stage_type(stage, "1");
    const char *selected = strstr(stage_text(stage), "\n>");
    require(selected);
    assert_contains(format("%.*s", (int)strcspn(selected + 1, "\n"), selected + 1),
                    "calls_the_kernel");
    assert_lacks(stage_text(stage), "schedule");
}

TEST(a_narrow_screen_of_waiting_threads_keeps_their_split)
{
    struct replay *replay = new_app();
    replay_derive_events(replay, true);
    calls_the_kernel(replay, RECORD_SWITCH_STACK, SWITCH_EVENT);
    replay_switch(replay, PID, PID, SWITCH_BLOCKED);
    replay_until(replay, SECOND);
    struct stage *stage = stage_new(replay, "--off-cpu", 80, 24, "C.UTF-8");
    stage_type(stage, "2");
    assert_contains(stage_text(stage), "Running   Preempt   Blocked");
    assert_contains(stage_selected_line(stage), "app");
}

TEST(the_remedy_for_cut_stacks_names_threads_that_were_asleep_already)
{
    struct replay *replay = new_app();
    test_keep(&replay->source, (GDestroyNotify)replay->source.destroy);
    replay_derive_events(replay, true);
    replay->source.is_recorded = false;
    replay->source.setup.has_whole_stacks = true;
    struct remedy_context context = remedy_context_of(&replay->source, false);
    g_autoptr(GArray) notes = notes_new();
    notes_add_cut(notes, 1, 2, &context);
    assert_contains(notes_at(notes, 0)->remedy->chars, "cut until it wakes");
}

TEST(single_events_have_their_time_of_day)
{
    struct stage *stage = stage_of_calls("--syscalls");
    stage_type(stage, "e");
    assert_contains(stage_selected_line(stage), "13:03:05.001000");
}

TEST(latency_is_compared_as_time_per_second)
{
    struct stage *stage = stage_of_calls("--syscalls");
    stage_type(stage, "b");
    assert_contains(stage_selected_line(stage), "1 ms/s");
}

/* Each Enter changes the screen, until a box is open: the menu, or an event. */
static void enter_down_every_view(struct stage *stage)
{
    for (const struct view *view = views; view < views + VIEWS; view++) {
        if (!view_has_tab(view, &stage->screen))
            continue;
        stage_key(stage, view->hotkey);
        for (int i = 0; i < MAX_PLACES - 2 && !stage->screen.menu && !stage->screen.overlay; i++) {
            const char *before = stage_text(stage);
            stage_key(stage, '\r');
            check(!g_str_equal(before, stage_text(stage)), "from %s, Enter leads nowhere at\n%s",
                  view->name, before);
        }
        for (int i = 0; i <= MAX_PLACES; i++)
            stage_key(stage, ESCAPE);
    }
}

TEST(enter_leads_on_in_every_view_without_stacks)
{
    enter_down_every_view(stage_new(shop_replay(), "", 120, 24, "C.UTF-8"));
}

TEST(enter_leads_on_in_every_view_of_system_calls_with_stacks)
{
    enter_down_every_view(stage_of_calls("--syscalls -g"));
}
