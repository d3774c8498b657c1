#include <signal.h>

#include "tests/support/fixtures.h"
#include "tests/support/postgres.h"
#include "tests/support/tmux.h"

#define COUNT "$VIEWER --format json "
#define SELL "-e uprobe:$SCRATCH/shop:sell,uretprobe:$SCRATCH/shop:sell "
#define ORDERS "-e usdt:$SCRATCH/shop:shop:order__start,usdt:$SCRATCH/shop:shop:order-done "
#define SHOP " -- $SCRATCH/shop"

enum { ENTRIES, EXITS, LATENCY };
enum { ORDER_COUNT = 11 }; /* as in the fixture */

static void build_shop(const char *compiler)
{
    needs_uprobes();
    build_fixture("shop", compiler, "arguments.c", "");
}

static void expect_samples(struct json_object *report, int event, const char *where, int count)
{
    check(sum_in(report, event, "samples", where) == count, "expected %d of %s in event %d of %s",
          count, where, event, json_text(report));
}

TEST(a_latency_is_grouped_by_arguments_and_result)
{
    build_shop("gcc");
    struct json_object *report = report_of(COUNT SELL "-s arg1,arg2,arg3:int,ret" SHOP);
    expect_samples(report, ENTRIES, "arg1=apple;arg2=1;arg3=-1", 3);
    expect_samples(report, EXITS, "ret=20", 3);
    expect_samples(report, LATENCY, "arg1=secret plum;arg2=2;arg3=-2;ret=20", 3);
    expect_samples(report, LATENCY, "arg1=0;ret=30", 3);
    expect_samples(report, LATENCY, "arg1=x", 0);
    report = report_of(COUNT SELL "-s arg4,arg5,arg6 --weight arg2:int" SHOP);
    expect_samples(report, ENTRIES, "arg4=4;arg5=5;arg6=6", ORDER_COUNT);
    require(sum_in(report, ENTRIES, "weight", "") == 3 * (1 + 2 + 3) + 4 + 5);
}

TEST(a_32_bit_program_has_its_arguments_on_the_stack)
{
#ifndef __x86_64__
    test_skip("needs x86-64");
#endif
    build_shop("gcc -m32 -idirafter /usr/include/x86_64-linux-gnu");
    if (run("$SCRATCH/shop").status != 0)
        test_skip("this kernel runs no 32-bit programs");
    expect_samples(report_of(COUNT SELL "-s arg2,arg3,arg6,ret" SHOP), LATENCY,
                   "arg2=2;arg3=-2;arg6=6;ret=20", 3);
}

TEST(a_type_can_be_forced_and_strings_stay_text)
{
    build_shop("gcc");
    expect_samples(report_of(COUNT SELL "-s arg1:string" SHOP), LATENCY, "arg1=x", 1);
    const char *text = must_run("$VIEWER --stdio " SELL "-s arg1:string" SHOP);
    assert_contains(text, "pear\\x1b[2J");
    assert_lacks(text, "\033");
    assert_lacks(text, " 0 ns");
    text = must_run("$VIEWER --stdio " SELL "-s arg1:number" SHOP);
    assert_contains(text, " 0x");
    assert_lacks(text, "apple");
}

TEST(a_filter_applies_to_the_probes_that_have_its_arguments)
{
    build_shop("gcc");
    struct json_object *report = report_of(COUNT SELL "--filter 'arg1 ~ \"sec*\"' -s ret" SHOP);
    expect_samples(report, ENTRIES, "", 3);
    expect_samples(report, EXITS, "", ORDER_COUNT);
    expect_samples(report, LATENCY, "ret=20", 3);
    report = report_of(COUNT SELL "--filter 'arg3:int < -3 || arg1 == \"apple\"'" SHOP);
    expect_samples(report, LATENCY, "", 5);
    expect_samples(report_of(COUNT SELL "--filter 'ret == 30' -s arg2" SHOP), LATENCY, "arg2=3", 3);
    struct outcome outcome = run(COUNT SELL "--filter 'ret == 30 && arg2 == 3'" SHOP);
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "no probe has all the arguments");
}

TEST(a_string_enters_a_file_only_when_it_is_a_sort_key)
{
    build_shop("gcc");
    const char *script = must_run("$VIEWER --format script --record $SCRATCH/filtered.data " SELL
                                  "--filter 'arg1 ~ \"sec*\"'" SHOP);
    assert_contains(script, "arg2=2");
    assert_lacks(script, "plum");
    assert_int_equal(run("grep -c plum $SCRATCH/filtered.data").status, 1);
    expect_samples(report_of(COUNT "-s arg2 -i $SCRATCH/filtered.data"), LATENCY, "arg2=2", 3);

    must_run("$VIEWER -o $SCRATCH/sorted.pb.gz --record $SCRATCH/sorted.data " SELL
             "-s arg1,ret" SHOP);
    static const char *const files[] = {"sorted.pb.gz", "sorted.data"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        struct json_object *report = report_of(COUNT "-s arg1,ret -i $SCRATCH/%s", files[i]);
        expect_samples(report, LATENCY, "arg1=secret plum;ret=20", 3);
        expect_samples(report, LATENCY, "arg1=0;ret=30", 3);
    }
}

static void expect_static_probes(const char *compiler)
{
    build_shop(compiler);
    struct json_object *report = report_of(COUNT ORDERS "-s arg1,arg2" SHOP);
    expect_samples(report, LATENCY, "", ORDER_COUNT);
    expect_samples(report, LATENCY, "arg1=apple;arg2=-1", 3);
    report = report_of(COUNT "-e usdt:$SCRATCH/shop:'f*' -s arg1,arg3,arg4,arg5" SHOP);
    expect_samples(report, 0, "arg1=-3;arg3=-5;arg4=-77;arg5=65530", 1);
}

TEST(static_probes_have_their_declared_arguments)
{
    expect_static_probes("gcc");
}

TEST(static_probes_work_with_clang_and_at_fixed_addresses)
{
    expect_static_probes("clang -fno-pic -no-pie");
}

TEST(a_semaphore_is_raised_only_in_the_target_and_only_for_the_run)
{
    build_shop("gcc");
    struct child *target = start("exec $SCRATCH/shop wait"),
                 *other = start("exec $SCRATCH/shop wait");
    await_ready(other);
    struct child *viewer = start("exec " COUNT ORDERS "-d 0.1 -s arg1 -p %d", await_ready(target));
    await_output(target, "watched");
    await_output(viewer, "apple");
    kill(viewer->pid, SIGKILL);
    await_output(target, "left alone");
    assert_string_equal(read_file(other->out_path), "ready\n");
}

TEST(static_probes_are_listed_and_a_wrong_name_gets_the_nearest)
{
    build_shop("gcc");
    const char *name = "/shop:shop:order__start\n";
    assert_contains(must_run("$VIEWER --list" SHOP), name);
    assert_contains(must_run("$VIEWER --list usdt:$SCRATCH/shop"), name);
    const char *listed =
        must_run("$VIEWER --list order__s -p %d", start_ready("$SCRATCH/shop wait"));
    assert_contains(listed, name);
    assert_lacks(listed, "order__done");
    struct outcome outcome = run(COUNT "-e usdt:$SCRATCH/shop:shop:order_start" SHOP);
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "the nearest is shop:order__start");
    assert_contains(run(COUNT "-e usdt:$WORKLOAD:a:b" SHOP).err, "has no static probes");
    assert_contains(run(COUNT "-e usdt:shop" SHOP).err, "needs a file, a provider and a name");
}

#define QUERIES "-e usdt:postgres:postgresql:query__start,usdt:postgres:postgresql:query__done "

TEST(postgres_has_its_queries_timed_by_their_text)
{
    needs_uprobes();
    struct postgres postgres = postgres_start();
    /* A query that fails never passes query__done. */
    start("while :; do %s/psql -h $SCRATCH -U test postgres -c 'SELECT 1 / 0' "
          "-c 'SELECT pg_sleep(0.02)' -c 'SELECT 1'; done >/dev/null 2>&1",
          postgres.bin);
    const char *slow = "arg1=SELECT pg_sleep(0.02)";
    EVER_LONGER (milliseconds, 300, "no query was timed") {
        struct json_object *report = report_of(COUNT QUERIES "-s arg1 -p %d --duration %g",
                                               postgres.pid, milliseconds / 1000.0);
        double count = sum_in(report, LATENCY, "samples", slow);
        require(sum_in(report, LATENCY, "weight", slow) >= count * 20e6);
        expect_samples(report, LATENCY, "arg1=SELECT 1 / 0", 0);
        if (count >= 2)
            break;
    }
    tmux_start(80, 24);
    tmux_enter(format("$VIEWER " QUERIES "-s arg1 -p %d", postgres.pid));
    assert_contains(tmux_await("SELECT pg_sleep(0.02)"), "p99");
}
