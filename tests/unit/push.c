/* What --push makes of replayed samples, as a stand-in for Pyroscope sees it. */
#include <stdio.h>
#include <unistd.h>

#include "engine/formats/pyroscope_series.h"
#include "tests/support/receiver.h"
#include "tui/push/sender.h"

static void sample_stack_of(struct replay *replay, int pid, const char *stack, uint64_t period)
{
    replay_sample(replay, (struct replay_sample){.type = RECORD_SAMPLE,
                                                 .pid = pid,
                                                 .tid = pid,
                                                 .period = period,
                                                 .kernel_stack = stack});
}

static const char *traces_of(int number)
{
    return read_file(scratch(format("%d.txt", number)));
}

TEST(each_interval_has_a_profile_for_each_program_with_exact_totals)
{
    struct receiver receiver = receiver_start("");
    struct replay *replay = replay_new("outer inner");
    replay_task(replay, RECORD_FOUND, 10, 10, "shop");
    replay_task(replay, RECORD_FOUND, 20, 20, "kworker/0:1");
    replay_task(replay, RECORD_FOUND, 30, 30, "kworker/1:2");
    sample_stack_of(replay, 20, "outer", 3);
    sample_stack_of(replay, 30, "outer", 4);
    sample_stack_of(replay, 10, "outer;inner", 100);
    replay_advance(replay, 14 * SECOND);
    sample_stack_of(replay, 10, "outer;inner", 200);
    replay_advance(replay, 31 * SECOND);
    sample_stack_of(replay, 10, "inner", 50);
    replay_end(replay, 32 * SECOND);
    require(receiver_push_replay(&receiver, replay));

    const char *first = receiver_await(&receiver, 1), *last = receiver_await(&receiver, 3);
    assert_contains(first, "process_cpu:cpu:nanoseconds:cpu:nanoseconds host=db7 "
                           "service_name=shop total=300 samples=1 depth=3 period=1000000 ");
    assert_contains(first, "duration=15000000000");
    require(g_regex_match_simple("300ns +inner\n +outer\n +shop\n", traces_of(1), 0, 0));
    assert_contains(receiver_await(&receiver, 2), "service_name=kworker total=7 samples=2 ");
    assert_contains(last, "service_name=shop total=50 ");
    assert_contains(last, "duration=2000000000");
}

TEST(services_and_containers_name_a_series_and_scopes_do_not)
{
    static const char *const cases[][2] = {{"nginx.service", "nginx.service"},
                                           {"container:0123abcd", "container:0123abcd"},
                                           {"session-7.scope", "shop"},
                                           {"/", "shop"}};
    struct replay *replay = replay_new("outer");
    replay_task(replay, RECORD_FOUND, 10, 10, "shop");
    sample_stack_of(replay, 10, "outer", 1);
    replay_end(replay, SECOND);
    struct engine *engine = replay_engine(
        replay, (struct engine_settings){.refresh = SECOND, .window = SECOND, .history = 1 << 20});
    const struct snapshot *snapshot = ask_engine(engine, (struct query){.shape = SHAPE_ARCHIVE});
    const struct table *tasks = &snapshot->archive->tasks;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (uint32_t id = 1; id < tasks->limit; id++)
            text_replace(&((struct task *)table_at(tasks, id))->cgroup_unit, text_new(cases[i][0]));
        g_autoptr(GPtrArray) all = series_collect(snapshot, 0);
        assert_int_equal(all->len, 1);
        assert_string_equal(((struct series *)all->pdata[0])->service, cases[i][1]);
    }
}

static struct replay *replay_of_functions(int count, size_t name_length)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(names, i ? " f%0*d" : "f%0*d", (int)name_length, i);
    struct replay *replay = replay_new(names->str);
    replay_task(replay, RECORD_FOUND, 10, 10, "shop");
    return replay;
}

static void sample_functions(struct replay *replay, int count, int pid)
{
    for (int i = 0; i < count; i++)
        replay_samples(replay, i == count - 1 ? 5 : 1, pid, pid, 0,
                       REPLAY_KERNEL + (uint64_t)i * 0x100);
}

TEST(too_many_stacks_are_folded_from_the_lightest)
{
    struct receiver receiver = receiver_start("");
    struct replay *replay = replay_of_functions(17000, 1);
    sample_functions(replay, 17000, 10);
    replay_end(replay, SECOND);
    require(receiver_push_replay(&receiver, replay));
    assert_contains(receiver_await(&receiver, 1), "total=17004000000 samples=16000 ");
    require(strstr(traces_of(1), "[other stacks]") && strstr(traces_of(1), "5ms   f16999\n"));
}

TEST(long_names_are_folded_and_large_profiles_get_a_request_each)
{
    struct receiver receiver = receiver_start("");
    struct replay *replay = replay_of_functions(11000, 200);
    replay_task(replay, RECORD_FOUND, 20, 20, "till");
    sample_functions(replay, 11000, 10);
    sample_functions(replay, 1000, 20);
    replay_end(replay, SECOND);
    require(receiver_push_replay(&receiver, replay));
    assert_contains(receiver_await(&receiver, 1), "service_name=shop total=11004000000 ");
    require(strstr(traces_of(1), "[other stacks]"));
    assert_contains(receiver_await(&receiver, 2), "till total=1004000000 samples=1000 ");
}

TEST(a_stack_that_is_too_deep_keeps_its_inner_end)
{
    struct receiver receiver = receiver_start("");
    struct replay *replay = replay_new("outer inner");
    replay_task(replay, RECORD_FOUND, 10, 10, "shop");
    g_autoptr(GString) stack = g_string_new(NULL);
    for (int i = 0; i < 1010; i++)
        g_string_append(stack, "outer;");
    sample_stack_of(replay, 10, g_string_append(stack, "inner")->str, 7);
    replay_end(replay, SECOND);
    require(receiver_push_replay(&receiver, replay));
    assert_contains(receiver_await(&receiver, 1), "total=7 samples=1 depth=1000 ");
    assert_contains(traces_of(1), "7ns   inner\n");
    require(g_regex_match_simple("outer\n +\\[cut\\]\n +shop\n", traces_of(1), 0, 0));
}

TEST(the_lightest_of_too_many_programs_share_a_series)
{
    struct receiver receiver = receiver_start("");
    struct replay *replay = replay_new("outer");
    for (int pid = 1; pid <= 300; pid++) {
        replay_task(replay, RECORD_FOUND, pid, pid, format("job%d", pid));
        sample_stack_of(replay, pid, "outer", (uint64_t)pid);
    }
    replay_end(replay, SECOND);
    require(receiver_push_replay(&receiver, replay));
    assert_contains(receiver_await(&receiver, 1), "service_name=[other] total=1035 samples=45 ");
}

static void restore_standard_error(void *saved)
{
    dup2(*(int *)saved, STDERR_FILENO);
    close(*(int *)saved);
    g_free(saved);
}

TEST(a_full_buffer_drops_the_oldest_and_says_so)
{
    struct receiver receiver = receiver_start("--silent-until $SCRATCH/never");
    struct http *http =
        test_keep(http_open(receiver.url, &(struct error){0}), (GDestroyNotify)http_close);
    test_keep(g_memdup2(&(int){dup(STDERR_FILENO)}, sizeof(int)), restore_standard_error);
    FILE *said = fopen(scratch("said"), "we");
    dup2(fileno(said), STDERR_FILENO);
    fclose(said);

    g_autoptr(GBytes) body = g_bytes_new_static("four", 4);
    uint64_t now = clock_read(CLOCK_REALTIME);
    struct sender *sender = sender_start(http, 8);
    sender_add(sender, body, now - 4000 * SECOND, now);
    sender_add(sender, body, now, now + SECOND);
    await_output(receiver.child, "request");
    for (int i = 0; i < 3; i++)
        sender_add(sender, body, now, now + SECOND);
    sender_close(sender, clock_now());
    require(!sender_finish(sender));
    const char *lines = read_file(scratch("said"));
    check(g_regex_match_simple("dropped 1 request .*older than an hour\n(.*cannot push.*\n)?"
                               ".*dropped 1 request .*the buffer is full\n"
                               ".*dropped 3 requests .*\n$",
                               lines, 0, 0),
          "%s", lines);
}
