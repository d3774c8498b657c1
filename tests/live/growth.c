/* --memory, on processes that grow in known ways. */
#include <signal.h>

#include "tests/support/growing.h"
#include "tests/support/tmux.h"

#define BY_KIND "--memory -s kind,symbol"

static bool is_near(double bytes, double expected)
{
    return fabs(bytes - expected) <= expected / 10;
}

/* The sum is within a tenth, and most of it is where it belongs. */
static void await_growth(struct growing growing, const char *kind, const char *symbol, double bytes)
{
    const char *all = format("kind=%s", kind), *own = format("kind=%s;symbol=%s", kind, symbol);
    PATIENTLY ("%g bytes are not %s in %s", bytes, own, json_text(latest_report(growing.viewer))) {
        if (is_near(bytes_now(growing.viewer, all), bytes) &&
            bytes_now(growing.viewer, own) > bytes * 0.6)
            break;
        g_usleep(100000);
    }
}

TEST_BOTH_WAYS(pages_that_are_given_back_do_not_show_though_kept_ones_take_their_place)
{
    struct growing growing = watch_growth(as, BY_KIND, "churn 200 5000");
    await_growth(growing, "anonymous", "keep_pages", growing.kept);
    require(bytes_now(growing.viewer, "symbol=give_pages_back") < growing.kept / 5);
}

TEST_BOTH_WAYS(heaps_files_shared_and_other_memory_are_told_apart)
{
    must_run("head -c 64M /dev/urandom >$SCRATCH/data");
    bool is_in_memory = g_str_has_prefix(must_run("stat -f -c %%T $SCRATCH"), "tmpfs");
    struct growing growing = watch_growth(as, BY_KIND, "kinds 64 10000");
    double each = growing.kept / 4;
    await_growth(growing, "heap", "keep_heap_pages", each);
    await_growth(growing, "anonymous", "keep_pages", each);
    if (is_in_memory)
        test_skip("the scratch folder's files are shared memory");
    await_growth(growing, "shared", "keep_shared_pages", each);
    await_growth(growing, "file", "keep_file_pages", each);
}

/* Each CPU may end with a period's faults unsampled, which must be few of them all. */
TEST_BOTH_WAYS(a_huge_page_counts_at_its_size)
{
    struct growing growing = watch_growth(as, BY_KIND, "huge 250 5000");
    await_growth(growing, "anonymous", "keep_huge_pages", growing.kept);
}

TEST(growth_without_faults_is_counted_and_blamed_on_nobody)
{
    needs_sampling();
    struct growing growing = watch_growth("", BY_KIND, "populate 50 1000");
    await_growth(growing, "anonymous", "[no fault sampled]", growing.kept);
}

TEST(a_snapshot_has_bytes_and_ages_and_the_offer_of_allocations)
{
    needs_sampling();
    int pid = start_ready("%s heap 2000 50000", built("workloads/growth"));
    struct json_object *report = NULL;
    EVER_LONGER (milliseconds, 1000, "no growth in %s", json_text(report)) {
        must_run("$VIEWER --memory -p %d --duration %g -o $SCRATCH/grown.pb.gz", pid,
                 milliseconds / 1e3);
        report = report_of("$VIEWER -i $SCRATCH/grown.pb.gz --format json -s kind,symbol");
        if (sum_of(report, "percent", "kind=heap;symbol=keep_heap_pages") > 75)
            break;
    }
    double age = sum_of(report, "age_ns", "kind=heap;symbol=keep_heap_pages") / 1e9;
    require(age > 0 && age < number_at(report, "/duration"));
    assert_contains(json_text(report), "first touched each page");
    assert_contains(json_text(report), "--allocations shows who allocated");
    needs_program("go");
    assert_contains(must_run("go tool pprof -raw $SCRATCH/grown.pb.gz"), "memory/bytes");
}

TEST(what_a_child_held_goes_when_it_exits)
{
    needs_sampling();
    must_run("mkfifo $SCRATCH/go");
    struct child *viewer = start("exec $VIEWER --memory --format json -d 0.2 -- sh -c 'cat "
                                 "$SCRATCH/go | %s heap 32; sleep 999'",
                                 built("workloads/growth"));
    struct child *leader = start("exec >$SCRATCH/go; echo; exec sleep 999");
    PATIENTLY ("no growth")
        if (latest_report(viewer) && bytes_now(viewer, "") > 24 << 20)
            break;
    kill(leader->pid, SIGKILL);
    PATIENTLY ("the child's memory stays")
        if (bytes_now(viewer, "") < 4 << 20)
            break;
}

TEST(single_samples_of_held_bytes_are_refused)
{
    struct outcome outcome = run("$VIEWER --memory --record $SCRATCH/x -- true");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "-o FILE.pb.gz");
}

TEST(a_key_asks_what_makes_a_process_grow_and_the_next_who_allocates)
{
    needs_root();
    int pid = start_ready("%s heap 2000 50000", built("workloads/growth"));
    tmux_start(80, 24);
    tmux_enter(format("$VIEWER -p %d -e page-faults -d 0.2", pid));
    tmux_await("keep_heap_pages");
    tmux("send-keys x m");
    tmux_await("x, then a, for who allocated");
    assert_contains(tmux_await("keep_heap_pages"), "By who first touched each page");
    tmux("send-keys x a");
    tmux_await("blocks not freed; watched");
    tmux_await("keep_heap_pages");
    tmux("send-keys q");
    tmux_expect_restored(0);
}
