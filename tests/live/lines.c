/* Lines, inlined functions and instructions. */
#include "tests/support/fixtures.h"
#include "tests/support/tmux.h"

static double samples_in_hot_loop(struct json_object *report)
{
    g_auto(GStrv) lines = g_strsplit(
        g_strchomp(must_run("grep -n 'the hot loop' tests/fixtures/spin.c | cut -d: -f1")), "\n",
        -1);
    double samples = 0;
    for (char **line = lines; *line; line++)
        samples +=
            sum_of(report, "samples", format("srcline=spin.c:%s;symbol=inlined_square", *line));
    return samples;
}

TEST(lines_and_inlined_functions_come_from_every_kind_of_dwarf)
{
    static const char *const builds[][3] = {
        {"gcc", "-g", "true"},
        {"clang", "-g", "true"},
        {"gcc", "-gdwarf-4 -gz", "true"},
        {"gcc", "-g -flto", "true"},
        {"gcc", "-g -gsplit-dwarf", "true"},
        {"clang", "-g -gsplit-dwarf -ffunction-sections -c -o $SCRATCH/lined.o",
         "clang lined.o -o lined"},
        {"gcc", "-gdwarf-4 -gsplit-dwarf", "rm lined.dwo && dwp -e lined && rm *.dwo"},
        {"gcc", "-g -gsplit-dwarf", "llvm-dwp *.dwo -o lined.dwp && rm *.dwo"},
        {"gcc", "-gdwarf-4", "cp lined twin && dwz -m shared -M $SCRATCH/shared lined twin"},
    };
    needs_sampling();
    needs_program("dwz");
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        build_fixture("lined", builds[i][0], "spin.c", builds[i][1]);
        struct json_object *report =
            report_of("cd $SCRATCH && %s && " PROFILE "-s srcline,sym -- ./lined 60", builds[i][2]);
        check(samples_in_hot_loop(report) > 0.8 * number_at(report, "/events/0/samples"),
              "%s %s: %s", builds[i][0], builds[i][1], json_text(report));
    }
    expect_hot(report_of(PROFILE "--inline -- $SCRATCH/lined 40"), "symbol=inlined_square");
    struct json_object *report = report_of("rm $SCRATCH/shared; mkfifo $SCRATCH/shared;" PROFILE
                                           "-s srcline -- $SCRATCH/lined 40");
    expect_hot(report, "srcline=hidden_hot");
    assert_contains(json_text(report), "have no line");
}

TEST(an_annotation_has_shares_source_and_named_calls)
{
    needs_sampling();
    build_fixture("lined", "gcc", "spin.c", "-g");
    const char *text = must_run("$VIEWER --annotate hidden_hot -- $SCRATCH/lined 60");
    assert_contains(text, "state *= state;");
    assert_contains(text, "[inlined inlined_square]");
    struct json_object *report = report_of(PROFILE "--annotate hidden_hot -- $SCRATCH/lined 60");
    assert_near(sum_of(report, "percent", ""), 100, 0.01);
    require(sum_of(report, "percent", "source=*the hot loop*") > 90);
    assert_near(number_at(report, "/events/0/rows/0/offset"), 0, 0);
    struct outcome outcome = run("$VIEWER --annotate absent -- true");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "no samples fell in a function named 'absent'");
}

TEST(kernel_code_is_shown_or_else_its_offsets_and_why)
{
    needs_root();
    static const char work[] = "-- dd if=/dev/urandom of=/dev/null bs=64k count=1000";
    const char *hottest = json_object_get_string(
        member_at(report_of(PROFILE "-U %s", work), "/events/0/rows/0/symbol"));
    const char *text = must_run("$VIEWER -F 4000 --annotate %s %s", hottest, work);
    assert_contains(
        text, g_file_test("/proc/kcore", G_FILE_TEST_EXISTS) ? "ret" : "/proc/kcore, is missing");
    assert_contains(text, "% ");
}

TEST(annotation_works_on_a_real_terminal)
{
    needs_sampling();
    build_fixture("lined", "gcc", "spin.c", "-g");
    tmux_start(80, 24);
    tmux_enter("$VIEWER -- $SCRATCH/lined");
    tmux_await("hidden_hot");
    tmux("send-keys 8");
    tmux_await("inlined_square");
    tmux("send-keys Enter");
    assert_contains(tmux_await("state *= state;"), "all › hidden_hot");
    tmux("send-keys Escape q");
    tmux_expect_restored(0);
}
