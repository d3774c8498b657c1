/* Which parts of saved runs are reported and compared. */
#include "tests/support/reports.h"

#define VIEWER "cd $SCRATCH && $VIEWER --format json -s comm "

TEST(files_remember_that_they_hold_a_whole_run)
{
    needs_sampling();
    must_run("cd $SCRATCH && $VIEWER -o whole.pb.gz --record whole.data -- $WORKLOAD brief 200 && "
             "$VIEWER -o cut.pb.gz --record cut.data --duration 0.2 -- $WORKLOAD split");
    static const char *const cases[][2] = {
        {"--baseline whole.pb.gz -- $WORKLOAD brief 200", "seconds"},
        {"--baseline whole.data -i whole.pb.gz", "seconds"},
        {"--baseline cut.pb.gz -i whole.pb.gz", "cores"},
        {"--baseline whole.data -i cut.data", "cores"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(must_run(VIEWER "%s", cases[i][0]),
                        format("\"change_in\":\"%s\"", cases[i][1]));
}

TEST(a_range_outside_a_file_is_an_error)
{
    needs_sampling();
    scratch_file("timeless", "main 1\n");
    must_run("cd $SCRATCH && $VIEWER -o run.pb.gz --record run.data -- $WORKLOAD brief 200");
    static const char *const outside[] = {
        "-i run.pb.gz --time 900,",     "-i run.data --time 900,901",
        "-i run.data --time 900, -d 1", "-i run.data --baseline 900,901",
        "-i run.pb.gz --baseline 900,", "-i timeless --time 0,1"};
    for (size_t i = 0; i < G_N_ELEMENTS(outside); i++) {
        struct outcome outcome = run(VIEWER "%s", outside[i]);
        assert_int_equal(outcome.status, 1);
        assert_string_equal(outcome.out, "");
        assert_contains(outcome.err, strstr(outside[i], "timeless") ? "needs times" : "ends at");
    }
    require(number_at(report_of(VIEWER "-i run.data --time 0,900"), "/events/0/samples") > 0);
}
