/* Hosts whose streams are played back, so that every figure is known. */
#include "tests/support/hosts.h"

#include "tests/support/machine.h"
#include "tests/support/reports.h"
#include "tests/support/stage.h"

#define PLAYED "$VIEWER --ssh %s --format json --duration 60 "

/* For a second, one thread has so many samples in each of three functions. */
static void record_host(const char *name, const char *event, int common, int extra, int lacking)
{
    struct replay *replay = replay_new("common extra lacking");
    if (event)
        replay_add_event(replay, event, NULL);
    replay_task(replay, RECORD_FOUND, 7, 7, name);
    replay_samples(replay, common, 7, 7, 0, REPLAY_KERNEL);
    replay_samples(replay, extra, 7, 7, 0, REPLAY_KERNEL + 0x100);
    replay_samples(replay, lacking, 7, 7, 0, REPLAY_KERNEL + 0x200);
    replay_end(replay, SECOND);
    stream_record(name, replay, false);
}

TEST(a_host_is_compared_with_the_mean_of_the_others)
{
    record_host("hot", NULL, 500, 400, 0);
    record_host("calm1", NULL, 100, 0, 600);
    record_host("calm2", NULL, 100, 200, 400);
    struct stage *stage = stage_new_over(played_hosts("calm1,hot,calm2,gone"), 120, 24);
    stage_await(stage, SECOND);
    assert_contains(stage_text(stage), "gone missing");
    assert_lacks(stage_text(stage), "= compare");
    stage_type(stage, "M");
    assert_contains(stage_text(stage), "No such file");
    assert_contains(stage_text(stage), "= compare");
    assert_contains(stage_selected_line(stage), "hot");
    stage_type(stage, "=");
    static const char *const ranked[][2] = {
        {"common", "+0.40"}, {"extra", "+0.30"}, {"lacking", "-0.50"}};
    for (size_t i = 0; i < G_N_ELEMENTS(ranked); i++) {
        assert_contains(stage_selected_line(stage), ranked[i][0]);
        assert_contains(stage_selected_line(stage), ranked[i][1]);
        stage_type(stage, "j");
    }
    stage_type(stage, "\033");
    assert_lacks(stage_text(stage), "Change");
    stage_type(stage, "2");
    assert_contains(stage_text(stage), "Host");
}

/* Half a core, in one function. */
static void record_steady(const char *name, uint64_t seconds)
{
    struct replay *replay = replay_new("common");
    replay_task(replay, RECORD_FOUND, 7, 7, "app");
    for (uint64_t second = 1; second <= seconds; second++) {
        replay_samples(replay, 500, 7, 7, 0, REPLAY_KERNEL);
        replay_advance(replay, second * SECOND - (second == seconds));
    }
    replay_end(replay, seconds * SECOND);
    stream_record(name, replay, false);
}

TEST(a_host_that_is_away_does_not_lower_the_mean)
{
    record_steady("stays", 2);
    record_steady("leaves", 1);
    struct stage *stage = stage_new_over(played_hosts("stays,leaves"), 120, 24);
    stage_await(stage, 2 * SECOND);
    stage_type(stage, "M=");
    assert_contains(stage_text(stage), "Others");
    assert_contains(stage_selected_line(stage), "0.50    0.50     0.00");
}

TEST(a_process_keeps_its_row_when_its_host_connects_again)
{
    record_steady("whole", 2);
    /* Without its last part, the stream ends as a link does that drops. */
    must_run("head -c -12 $SCRATCH/whole >$SCRATCH/drops");
    struct json_object *report = report_of(
        "$VIEWER --ssh %s --format json --duration 5 --host drops -s pid", stream_player());
    assert_int_equal(json_object_array_length(member_at(report, "/events/0/rows")), 1);
    require(sum_of(report, "samples", "pid=7") > 500);
}

TEST(one_pid_on_two_hosts_is_two_processes_and_a_snapshot_keeps_them)
{
    record_host("a", NULL, 30, 0, 0);
    record_host("b", NULL, 50, 7, 0);
    must_run("$VIEWER --ssh %s --host a,b,a -o $SCRATCH/saved.pb.gz", stream_player());
    struct json_object *report =
        report_of("$VIEWER -i $SCRATCH/saved.pb.gz --format json -s host,pid,symbol");
    assert_near(sum_of(report, "samples", "host=a;pid=7;symbol=common"), 30, 0);
    assert_near(sum_of(report, "samples", "host=b;pid=7"), 57, 0);
    report = report_of("$VIEWER -i $SCRATCH/saved.pb.gz --format json -s pid");
    assert_int_equal(json_object_array_length(member_at(report, "/events/0/rows")), 2);
}

TEST(events_go_by_name)
{
    record_host("a", "first", 30, 0, 0);
    record_host("b", "second", 50, 0, 0);
    record_host("c", "first", 4, 0, 0);
    struct json_object *report = report_of(PLAYED "--host a,b,c", stream_player());
    int first = g_str_equal(json_object_get_string(member_at(report, "/events/1/name")), "first");
    assert_near(sum_in(report, first, "samples", ""), 34, 0);
    assert_near(sum_in(report, !first, "samples", ""), 50, 0);
}

TEST(a_busy_host_keeps_to_its_rate_and_its_totals)
{
    const struct machine_plan plan = {
        .cpus = 64, .threads = 2000, .functions = 2000, .seconds = 3, .samples_a_second = 20000};
    stream_record("busy", machine_with_stacks(plan, 8), true);
    struct json_object *report = report_of(PLAYED "--host busy -s host", stream_player());
    assert_near(sum_of(report, "samples", "host=busy"), 60000, 0);
    assert_contains(json_text(report), "rare samples");

    struct machine_plan longer = plan;
    longer.samples_a_second = 4000;
    longer.seconds = 30;
    size_t early = stream_record("early", machine_new(longer), false);
    longer.seconds = 50;
    size_t rate = (stream_record("late", machine_new(longer), false) - early) / 20;
    check(rate > 1000 && rate < 5000, "%zu bytes a second", rate);
}

TEST(the_stream_of_version_1_is_read)
{
    must_run("cp tests/fixtures/stream-1.bin $SCRATCH/old");
    struct json_object *report = report_of(PLAYED "--host old -s symbol", stream_player());
    require(sum_of(report, "samples", "symbol=hot_other") > 0);
    assert_lacks(json_text(report), "missing");
}

TEST(what_is_no_stream_costs_only_its_own_host)
{
    record_host("good", NULL, 30, 0, 0);
    must_run("cd $SCRATCH && { echo Welcome; cat good; } >chatty && yes | head -c 100000 >junk && "
             "printf 'viewer stream 2\\n' >later && printf 'viewer stream 1\\nbroken' >broken");
    struct json_object *report = report_of(
        "$VIEWER --ssh %s --format json --duration 2 -s host --host junk,later,chatty,broken",
        stream_player());
    assert_near(sum_of(report, "samples", "host=chatty"), 30, 0);
    assert_contains(json_text(report), "junk is missing: it prints something else");
    assert_contains(json_text(report), "later is missing: its viewer is of a later kind");
    assert_contains(json_text(report), "broken is missing: what it sends is damaged");
}

TEST(names_that_ssh_could_take_for_more_are_refused)
{
    static const char *const names[] = {
        "-oProxyCommand=x", "a b", "a;b", "$(x)", "`x`", "a,-v", ","};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        struct outcome outcome = run("$VIEWER --ssh false --stdio --host='%s'", names[i]);
        assert_int_equal(outcome.status, 2);
        assert_contains(outcome.err, "host");
    }
    assert_contains(run("$VIEWER --host a --record x").err, "--host takes no --record");
    assert_contains(run("$VIEWER --ssh x").err, "need --host");
}
