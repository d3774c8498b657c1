/* What a loss does, and does not do, to the time around it. */
#include <signal.h>

#include "tests/support/ledger.h"

static struct json_object *report_at(char **lines, size_t index)
{
    require(index < g_strv_length(lines));
    return parse_report(lines[index]);
}

static char **lines_of(struct child *viewer)
{
    return test_keep(g_strsplit(g_strchomp(succeeded(finish(viewer))), "\n", -1),
                     (GDestroyNotify)g_strfreev);
}

/* As root the ring would also hold other processes' tasks, which could fill it before the end. */
TEST(what_is_lost_after_the_end_is_not_the_runs)
{
    needs_unprivileged_sampling();
    struct ledger ledger = ledger_await(start("exec $UNPRIVILEGED taskset 1 %s", ledger_command()));
    struct child *viewer = start(
        "exec $UNPRIVILEGED $VIEWER --format json -e cpu-clock -F 2000 -m 1 --duration 0.3 -p %d",
        ledger.master);
    await_watching(viewer->pid);
    kill(viewer->pid, SIGSTOP);
    g_usleep(300 * 1000);
    ledger_begin();
    ledger_await_books(&ledger);
    kill(viewer->pid, SIGCONT);
    struct json_object *report = parse_report(succeeded(finish(viewer)));
    assert_near(number_at(report, "/lost") + number_at(report, "/events/0/samples"), 0, 0);
}

TEST(each_interval_has_its_own_part_of_a_long_loss)
{
    needs_root();
    int workload = start_ready("$WORKLOAD read-clock");
    struct child *viewer =
        start("exec $VIEWER --format json -F 4000 -m 1 -d 0.3 --duration 1.5 -p %d", workload);
    await_watching(viewer->pid);
    kill(viewer->pid, SIGSTOP);
    g_usleep(1600 * 1000);
    kill(viewer->pid, SIGCONT);
    char **lines = lines_of(viewer);
    for (size_t i = 2; i < 5; i++)
        assert_in_range(number_at(report_at(lines, i), "/lost"), 100, 2 * 4000 * 0.3 + 100);
}

TEST(time_is_either_charged_or_owned_up_to)
{
    needs_root();
    struct ledger ledger = ledger_await(start("exec %s", ledger_command()));
    struct child *viewer = start(
        "exec $VIEWER --format json --off-cpu -m 4 -s tid --duration 1.5 -t %d", ledger.worker);
    await_watching(viewer->pid);
    g_usleep(200 * 1000);
    kill(viewer->pid, SIGSTOP);
    ledger_begin();
    g_usleep(700 * 1000);
    kill(viewer->pid, SIGCONT);
    struct json_object *report = parse_report(succeeded(finish(viewer)));
    double off_cpu = number_at(report, "/events/1/rows/0/weight") / 1e9;
    double charged = off_cpu / (1 - number_at(report, "/events/1/rows/0/running_percent") / 100);
    const char *left_out = strstr(json_text(report), " ms of threads' time is left out");
    require(left_out);
    while (g_ascii_isdigit(left_out[-1]))
        left_out--;
    assert_near(charged + g_ascii_strtod(left_out, NULL) / 1000, 1.5, 0.05);
}

TEST(sleepers_are_found_again_after_a_loss)
{
    needs_root();
    struct ledger ledger = ledger_await(start("exec %s", ledger_command()));
    struct child *viewer =
        start("exec $VIEWER --format json --off-cpu -m 16 -s comm -d 0.5 -z -p %d", ledger.master);
    await_watching(viewer->pid);
    kill(viewer->pid, SIGSTOP);
    ledger_begin();
    ledger_await_books(&ledger);
    kill(viewer->pid, SIGCONT);
    double lost = 0, asleep = 0, sleepers = number_at(ledger.books, "/sleepers");
    g_usleep(1000 * 1000);
    PATIENTLY ("the sleepers are not found again") {
        const char *report =
            must_run("grep -A 9999 -m 1 '\"lost\": *[1-9]' %s | tail -n +2 | tail -n 2 | head -n 1",
                     viewer->out_path);
        if (g_str_has_suffix(report, "}\n") &&
            sum_in(parse_report(report), 1, "threads", ledger_rows(&ledger, 's')) > sleepers - 0.1)
            break;
    }
    kill(viewer->pid, SIGINT);
    char **lines = lines_of(viewer);
    for (size_t i = 0; lines[i]; i++) {
        struct json_object *report = report_at(lines, i);
        lost += number_at(report, "/lost");
        asleep = sum_in(report, 1, "threads", ledger_rows(&ledger, 's'));
        check(asleep > sleepers - 0.1 || number_at(report, "/lost") > 0 ||
                  strstr(lines[i], "not known since a gap"),
              "%s", lines[i]);
    }
    require(lost > 0);
    assert_near(asleep, sleepers, 0.1);
}
