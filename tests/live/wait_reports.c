/* Reports and files of real waits, with and without the privileges to time them in the kernel. */
#include "tests/support/reports.h"

enum { OFF_CPU = 1 };

#define PIPELINE "sh -c 'sleep %d.%03d | cat'"

static double weight_of(struct json_object *report, const char *where)
{
    return sum_in(report, OFF_CPU, "weight", where);
}

TEST(an_ordinary_user_learns_what_long_waits_are_for_and_what_is_missing)
{
    needs_unprivileged_sampling();
    struct json_object *report;
    EVER_LONGER (length, 500, "no wait got its reason") {
        report = report_of("$UNPRIVILEGED $VIEWER --off-cpu -s comm,reason,object,waker "
                           "--format json -- " PIPELINE,
                           length / 1000, length % 1000);
        if (weight_of(report, "comm=cat;reason=pipe") > weight_of(report, "comm=cat") / 2 &&
            weight_of(report, "comm=sleep;reason=sleep") > weight_of(report, "comm=sleep") / 2)
            break;
    }
    require(weight_of(report, "comm=cat;reason=sleep") == 0);
    require(weight_of(report, "comm=sleep;reason=pipe") == 0);
    require(weight_of(report, "waker=-") == weight_of(report, ""));
    assert_contains(json_text(member_at(report, "/events/1/rows")), "pipe:[");
    assert_contains(json_text(member_at(report, "/notes")), "waits have no waker");
    assert_contains(json_text(member_at(report, "/remedies")), "as root");
}

/* It has a wait of `cat` that `sleep` ended, and the wake-up. */
static const char *saved_pipeline(void)
{
    needs_timing();
    const char *path = "$SCRATCH/waits.pb.gz";
    EVER_LONGER (length, 700, "cat never waited for sleep") {
        must_run("$VIEWER --off-cpu -o %s -- " PIPELINE, path, length / 1000, length % 1000);
        struct json_object *report = report_of("$VIEWER -i %s -s comm,waker --format json", path);
        if (weight_of(report, "comm=cat;waker=sleep") > weight_of(report, "comm=cat") / 2)
            return path;
    }
}

TEST(a_snapshot_keeps_reasons_wakers_and_lengths_also_when_it_is_saved_again)
{
    const char *path = saved_pipeline(), *keys = "-s comm,reason,object,waker";
    struct json_object *report = report_of("$VIEWER -i %s %s --format json", path, keys);
    const char *wait = "comm=cat;reason=pipe;waker=sleep";
    require(sum_in(report, OFF_CPU, "samples", wait) == 1);
    require(sum_in(report, OFF_CPU, "waker_tid", wait) > 0);
    require(sum_in(report, OFF_CPU, "p50_ns", wait) > 0.999 * weight_of(report, wait));
    require(sum_in(report, OFF_CPU, "max_ns", wait) < 1.001 * weight_of(report, wait));
    must_run("$VIEWER -i %s -o $SCRATCH/again.pb.gz", path);
    assert_string_equal(must_run("$VIEWER -i $SCRATCH/again.pb.gz %s --format csv | sort", keys),
                        must_run("$VIEWER -i %s %s --format csv | sort", path, keys));
    report =
        report_of("$VIEWER -i %s --baseline $SCRATCH/again.pb.gz %s --format json", path, keys);
    require(sum_in(report, OFF_CPU, "before", wait) > 0);
    require(sum_in(report, OFF_CPU, "change", wait) == 0);
}

TEST(reports_have_wake_ups_only_when_they_are_asked_for)
{
    const char *path = saved_pipeline();
    require(!strstr(must_run("$VIEWER -i %s --stdio", path), "wakeups"));
    require(!strstr(must_run("$VIEWER -i %s --format json", path), "wakeups"));
    assert_contains(must_run("$VIEWER -i %s -s comm,woken --format csv", path),
                    "event,comm,woken,woken_tid,");
    assert_contains(must_run("$VIEWER -i %s -s comm,woken --stdio", path), "# wakeups: ");
}

TEST(a_key_of_waits_without_waits_is_refused_with_the_remedy)
{
    needs_sampling();
    struct outcome outcome = run("$VIEWER -s reason --stdio -- true");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "profile with --off-cpu");
}
