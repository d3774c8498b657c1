/* The time of day in reports and files. */
#include "tests/support/reports.h"

#define VIEWER "cd $SCRATCH && TZ=IST-5:30 $VIEWER -s comm "

static GDateTime *start_of(struct json_object *report)
{
    const char *text = json_object_get_string(member_at(report, "/start_time"));
    GDateTime *start = g_date_time_new_from_iso8601(text, NULL);
    check(start, "%s is not RFC 3339", text);
    return test_keep(start, (GDestroyNotify)g_date_time_unref);
}

TEST(runs_and_their_files_know_when_they_began)
{
    needs_sampling();
    int64_t before = g_get_real_time() / G_USEC_PER_SEC;
    struct json_object *live =
        report_of(VIEWER "--format json --record run.data -- $WORKLOAD brief 200");
    must_run(VIEWER "-i run.data -o run.pb.gz");
    struct json_object *reports[] = {live, report_of(VIEWER "--format json -i run.data"),
                                     report_of(VIEWER "--format json -i run.pb.gz")};
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++)
        assert_in_range(g_date_time_to_unix(start_of(reports[i])), before,
                        g_get_real_time() / G_USEC_PER_SEC);

    const char *minute = test_keep(g_date_time_format(start_of(reports[2]), "%F %H:%M"), g_free);
    assert_contains(must_run(VIEWER "-i run.pb.gz --time '%s,'", minute), format("# %s:", minute));
    struct outcome outcome = run(VIEWER "-i run.data --time '2001-01-01 10:00'");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, format("which runs from %s:", minute));
}

TEST(a_file_that_does_not_know_its_time_refuses_clock_times)
{
    scratch_file("timeless", "main 1\n");
    require(!strstr(must_run(VIEWER "-i timeless --format json"), "start_time"));
    assert_contains(run(VIEWER "-i timeless --time 14:03").err, "does not say when it began");
}

TEST(a_flight_recorders_file_has_its_trigger_and_reports_cover_all_of_it)
{
    needs_sampling();
    const char *path = g_strchomp(
        must_run(VIEWER "-d 0.1 --duration 1 --trigger 'cores<9999' -o flights -- sleep 60"));
    assert_contains(must_run(VIEWER "-i %s", path), "# trigger: cores<9999 from ");
    struct json_object *report = report_of(VIEWER "--format json -i %s", path);
    require(number_at(report, "/trigger/from") < number_at(report, "/trigger/to"));
    require(number_at(report, "/duration") == number_at(report, "/time"));
    require(!strstr(json_text(report), "change_in"));
    assert_contains(must_run("cd $SCRATCH && zcat %s | grep -ao '\"memory_used\":[1-9]'", path),
                    "memory_used");
}
