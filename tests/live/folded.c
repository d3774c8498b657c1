/* Folded stacks as input. */
#include "tests/support/reports.h"

static struct outcome fold(const char *text)
{
    struct outcome outcome = run("$VIEWER -i %s --format folded", scratch_file("in", text));
    assert_int_equal(outcome.status, 0);
    return outcome;
}

TEST(folded_counts_are_decimal_and_exact)
{
    static const char *const cases[][2] = {
        {"a;b 010\na;c 1e+06\n", "a;b 10\na;c 1000000\n"},
        {"a;b 1.5\na;b .25\na;c 2.\na;d 0.003\n", "a;b 1.75\na;c 2\na;d 0.003\n"},
        {"a;b 1e-12\na;c 3e-12\n", "a;b 0.000000000001\na;c 0.000000000003\n"},
        {"a;b 0.30000000000000004\na;c 0.1\n", "a;b 0.3\na;c 0.1\n"},
        {"a;b 4611686018427387903\na;b 4611686018427387902\n", "a;b 9223372036854775805\n"},
        {"a;b 9000000000000000000\na;b 9000000000000000000\na;c 3e19\n",
         "a;b 18000000000000000000\na;c 30000000000000000000\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(fold(cases[i][0]).out, cases[i][1]);
        assert_string_equal(must_run("$VIEWER -i $SCRATCH/in -o $SCRATCH/saved.pb.gz && "
                                     "$VIEWER -i $SCRATCH/saved.pb.gz --format folded"),
                            cases[i][1]);
    }
    struct json_object *report = report_of("$VIEWER -i $SCRATCH/in --format json");
    assert_near(sum_of(report, "percent", "symbol=c"), 62.5, 0);
    assert_near(number_at(report, "/duration"), 0, 0);
}

TEST(a_stray_line_costs_that_line_and_a_note)
{
    static const char *const strays[] = {"warning: no symbols", "a;b 0x10", "a;b -3",    "a;b inf",
                                         "a;b 1,000",           "a;b 1e",   "a;b 1e999", "7"};
    for (size_t i = 0; i < G_N_ELEMENTS(strays); i++) {
        struct outcome outcome = fold(format("%s\na;b 3\n%s\na;c 1\n", strays[i], strays[i]));
        assert_string_equal(outcome.out, "a;b 3\na;c 1\n");
        assert_contains(outcome.err, "2 lines were skipped; the first is line 1");
    }
    struct outcome outcome = run("(echo 'a;b 3'; head -c 5000000 /dev/zero; printf '\\na;c 1') | "
                                 "$VIEWER -i - --format folded");
    assert_string_equal(outcome.out, "a;b 3\na;c 1\n");
    assert_contains(outcome.err, "line 2 was skipped");
    assert_contains(run("(yes text | head -n 200; echo 'page 1') | $VIEWER -i -").err,
                    "is not perf.data, pprof or folded stacks");
}

TEST(comments_are_no_stacks_and_an_empty_stack_is_one)
{
    struct outcome outcome = fold("# rate: 99\n#took 5\n#2 worker;a 3\n 4\n");
    assert_string_equal(outcome.out, "#2 worker;a 3\n[no stack] 4\n");
    assert_string_equal(outcome.err, "");
}

TEST(a_differential_file_gives_its_second_counts)
{
    struct outcome outcome = fold("a;b 1 20\na;c 7 0\na;d 0 5\n");
    assert_string_equal(outcome.out, "a;b 20\na;d 5\n");
    assert_contains(outcome.err, "two counts");
    assert_string_equal(fold("a;step 1 20\na;c 5\n").out, "a;c 5\na;step 1 20\n");
}

TEST(each_root_is_a_thread_of_its_own)
{
    /* The two names have one g_str_hash(). */
    assert_string_equal(must_run("$VIEWER -i %s -s tid --format csv | wc -l",
                                 scratch_file("in", "ab;f 1\nbA;f 2\n")),
                        "3\n");
}

/* It is too long to be held whole. */
TEST(a_long_file_reads_the_same_plain_compressed_and_piped)
{
    must_run("seq 6000 | sed 's/.*\\(..\\)$/main;f\\1;leaf 2/;s/^.$/main 2/;s/^/'$(printf %%03000d "
             "0)'/;s/$/\\r/' "
             ">$SCRATCH/in; gzip -k $SCRATCH/in");
    static const char *const ways[] = {"$VIEWER -i in", "$VIEWER -i in.gz", "$VIEWER -i - <in.gz",
                                       "cat in | $VIEWER -i -", "cat in.gz | $VIEWER -i -"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        struct json_object *report = report_of("cd $SCRATCH; %s --format json", ways[i]);
        assert_near(number_at(report, "/events/0/samples"), 12000, 0);
        assert_string_equal(json_text(member_at(report, "/notes")), "[]");
    }
}

TEST(a_profile_does_not_differ_from_its_own_folded_stacks)
{
    needs_sampling();
    must_run("cd $SCRATCH; $VIEWER -g -F 4000 -o a.pb.gz -- $WORKLOAD forks 100; $VIEWER -i "
             "a.pb.gz --no-inline -o a.folded");
    struct json_object *rows =
        member_at(report_of("cd $SCRATCH; $VIEWER -i a.pb.gz --baseline a.folded --format json"),
                  "/events/0/rows");
    require(json_object_array_length(rows) > 5);
    for (size_t i = 0; i < json_object_array_length(rows); i++)
        assert_near(number_at(json_object_array_get_idx(rows, i), "/change"), 0, 0.01);
}
