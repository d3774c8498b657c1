/* Who a process is: the Processes view, its tree, a build's lives, and what a save keeps. */
#include "engine/formats/input.h"
#include "engine/host/process_info.h"
#include "engine/model/process_record.h"
#include "tests/support/answers.h"
#include "tests/support/process.h"
#include "tests/support/stage.h"
#include "tui/table/command_text.h"

#define COMPILER                                                                                   \
    "/usr/lib/gcc/x86_64-linux-gnu/12/cc1 -quiet -I include -I third_party/include -D NDEBUG "     \
    "src/%s -quiet -dumpbase other.c -O2 -o /tmp/ccAbCdEf.s"

enum { INIT = 1, MASTER = 10, WRITER, BACKEND, MAKE = 20 };

/* `since` counts from the start, and is 0 for a process that was there already. */
static struct process_record *start_reading(struct replay *replay, int pid, uint64_t since,
                                            const char *cmdline, const char *user)
{
    struct record head = {.time = REPLAY_START + replay->now, .pid = pid, .tid = pid};
    struct process_record *reading = record_process(batch_reserve(replay->batch), head,
                                                    (struct process_strings){cmdline, user, NULL});
    reading->since = since ? REPLAY_START + since : 0;
    return reading;
}

static void read_process(struct replay *replay, int pid, uint64_t since, const char *cmdline,
                         const char *user)
{
    start_reading(replay, pid, since, cmdline, user);
    batch_commit(replay->batch);
}

static void find(struct replay *replay, int pid, int parent, const char *name, const char *cmdline)
{
    struct task_record *task = batch_reserve(replay->batch);
    record_task(task,
                (struct record){.type = RECORD_FOUND, .time = REPLAY_START, .pid = pid, .tid = pid},
                name);
    task->born = 1;
    task->parent = parent;
    batch_commit(replay->batch);
    read_process(replay, pid, 0, cmdline, parent ? "postgres" : "root");
}

static void end_process(struct replay *replay, int pid)
{
    replay_record(replay, sizeof(struct record), RECORD_EXIT, pid, pid);
    replay_commit(replay);
}

/* The backend's usage is read in the last three of eight seconds. */
static struct replay *database(void)
{
    struct replay *replay = replay_new("work");
    find(replay, INIT, 0, "init", "/sbin/init");
    find(replay, MASTER, INIT, "postgres", "/usr/bin/postgres --password=hunter2");
    find(replay, WRITER, MASTER, "postgres", "postgres: walwriter \033[2J");
    find(replay, BACKEND, MASTER, "postgres", "postgres: shop idle");
    for (uint64_t second = 1; second <= 8; second++) {
        replay_samples(replay, 100, WRITER, WRITER, 0, REPLAY_KERNEL);
        replay_samples(replay, 300, BACKEND, BACKEND, 1, REPLAY_KERNEL);
        replay_advance(replay, second * SECOND);
        if (second < 6)
            continue;
        struct process_record *reading =
            start_reading(replay, BACKEND, 0, "postgres: shop SELECT", "postgres");
        reading->has_usage = true;
        reading->usage = (struct usage_counters){(100 + 2 * second) << 20, second * SECOND,
                                                 second << 20, second << 12, true};
        batch_commit(replay->batch);
    }
    replay_until(replay, 8 * SECOND);
    return replay;
}

TEST(processes_have_their_latest_command_lines_at_any_width)
{
    struct stage *stage = stage_new(database(), "", 80, 24, "C.UTF-8");
    stage_type(stage, "4");
    assert_contains(stage_text(stage), "postgres: shop SELECT");
    assert_contains(stage_text(stage), "postgres: walwriter \\x1b");
    assert_contains(stage_text(stage), "75.0%");
    assert_contains(stage_text(stage), "+2 MB/s");
    assert_lacks(stage_text(stage), "Write");
    stage_resize(stage, 200, 50);
    stage_type(stage, "p");
    const char *const facts[] = {"116 MB", "+2", "PPID", "Read", "Write", "8.00"};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        assert_contains(stage_text(stage), facts[i]);
    stage_type(stage, "2");
    assert_contains(stage_text(stage), "postgres: shop SELECT");
    stage_type(stage, "4/walw");
    assert_contains(stage_text(stage), "walwriter");
    assert_lacks(stage_text(stage), "SELECT");
}

TEST(usage_is_that_of_the_range_or_unknown)
{
    struct engine *engine = replay_engine(
        database(), (struct engine_settings){SECOND, 10 * SECOND, .history = 1 << 24});
    struct query query = query_by(NULL, "pid");
    query.end = 7 * SECOND;
    const struct snapshot *snapshot = ask_engine(engine, query);
    size_t row = snapshot->processes[0].pid == BACKEND ? 0 : 1;
    assert_near(snapshot->processes[row].usage.resident_bytes, 114 << 20, 0);
    assert_near(snapshot->processes[row].usage.resident_growth, 2 << 20, 1);
    assert_near(snapshot->processes[row].usage.write_rate, 4096, 1);
    query.end = 2 * SECOND;
    snapshot = ask_engine(engine, query);
    require(isnan(snapshot->processes[0].usage.resident_bytes));
    require(isnan(snapshot->processes[1].usage.resident_bytes));
}

TEST(the_tree_has_idle_ancestors_and_folds)
{
    struct stage *stage = stage_new(database(), "", 100, 24, "C.UTF-8");
    stage_type(stage, "T");
    assert_contains(stage_text(stage), "  /sbin/init");
    assert_contains(stage_text(stage), "  ├─ postgres: shop SELECT");
    assert_contains(stage_text(stage), "  └─ postgres: walwriter");
    assert_contains(stage_text(stage), "100.0%");
    stage_type(stage, "j+");
    assert_contains(stage_text(stage), "└─+ ");
    assert_lacks(stage_text(stage), "SELECT");
    stage_type(stage, "\r");
    assert_contains(stage_text(stage), "SELECT");
    stage_type(stage, "T");
    assert_lacks(stage_text(stage), "/sbin/init");
}

/* Two compilers run for a second, and then one of them alone for another. */
static struct replay *build(void)
{
    struct replay *replay = replay_new("work");
    find(replay, MAKE, 0, "make", "make -j2");
    replay_advance(replay, MILLISECOND);
    for (int pid = MAKE + 1; pid <= MAKE + 2; pid++) {
        replay_fork(replay, MAKE, pid, pid);
        replay_task(replay, RECORD_EXEC, pid, pid, "cc1");
        read_process(replay, pid, MILLISECOND, format(COMPILER, pid % 2 ? "quick.c" : "slow.c"),
                     "ann");
    }
    for (uint64_t time = 2; time < 2000; time++) {
        replay_advance(replay, time * MILLISECOND);
        replay_samples(replay, 1, MAKE + 2, MAKE + 2, 0, REPLAY_KERNEL);
        if (time < 1000)
            replay_samples(replay, 1, MAKE + 1, MAKE + 1, 1, REPLAY_KERNEL);
        else if (time == 1000)
            end_process(replay, MAKE + 1);
    }
    end_process(replay, MAKE + 2);
    replay_until(replay, 2 * SECOND);
    return replay;
}

TEST(a_build_says_which_files_were_slow_and_where_one_cpu_was_busy)
{
    struct stage *stage = stage_new(build(), "-s cmdline", 80, 24, "C.UTF-8");
    assert_contains(stage_text(stage), "cc1 … src/slow.c");
    assert_contains(stage_text(stage), "━━━━━━");
    assert_contains(stage_text(stage), "██████  cc1 … src/slow.c");
    assert_contains(stage_text(stage), "······  cc1 … src/quick.c");
    const struct snapshot *snapshot = stage->screen.snapshot;
    for (size_t row = 0; row < 2; row++) {
        const struct process_facts *facts = &snapshot->processes[row];
        bool is_quick = facts->pid == MAKE + 1;
        assert_int_equal(facts->ended, (is_quick ? 1000 : 1999) * MILLISECOND);
        assert_near(facts->busy_cpus, is_quick ? 2 : 1.5, 0.05);
    }
}

TEST(a_process_that_only_the_baseline_has_keeps_its_command_line_and_parent)
{
    struct stage *stage =
        stage_new(build(), "--window 0.5 -d 0.5 --baseline 0,0.5", 120, 24, "C.UTF-8");
    stage_type(stage, "T");
    assert_contains(stage_text(stage), "Before");
    assert_contains(stage_text(stage), "─ cc1 … src/quick.c");
}

TEST(a_compared_tree_has_first_the_branch_that_changed_most)
{
    struct replay *replay = replay_new("work");
    find(replay, INIT, 0, "init", "init");
    find(replay, MAKE, INIT, "make", "make -j2");
    find(replay, MASTER, INIT, "postgres", "postgres -D data");
    find(replay, BACKEND, MASTER, "postgres", "postgres: shop idle");
    replay_samples(replay, 100, MAKE, MAKE, 0, REPLAY_KERNEL);
    replay_advance(replay, SECOND);
    replay_samples(replay, 200, MAKE, MAKE, 0, REPLAY_KERNEL);
    replay_samples(replay, 500, BACKEND, BACKEND, 1, REPLAY_KERNEL);
    replay_until(replay, 2 * SECOND);
    struct stage *stage = stage_new(replay, "--window 1 --baseline 0,1", 120, 24, "C.UTF-8");
    stage_type(stage, "T");
    assert_contains(stage_text(stage), "Change▼");
    assert_contains(stage_text(stage), "├─ postgres -D data");
    assert_contains(stage_text(stage), "└─ make -j2");
}

TEST(new_workers_that_stay_are_no_build)
{
    struct replay *replay = replay_new("work");
    find(replay, MASTER, 0, "postgres", "postgres");
    replay_advance(replay, MILLISECOND);
    for (int pid = BACKEND; pid < BACKEND + 4; pid++) {
        replay_fork(replay, MASTER, pid, pid);
        replay_samples(replay, 10, pid, pid, 0, REPLAY_KERNEL);
    }
    replay_until(replay, SECOND);
    struct stage *stage = stage_new(replay, "-p 10", 80, 24, "C.UTF-8");
    stage_type(stage, "4");
    assert_lacks(stage_text(stage), "Life");
    end_process(replay, BACKEND);
    end_process(replay, BACKEND + 1);
    replay_until(replay, 2 * SECOND);
    stage_settle(stage);
    assert_contains(stage_text(stage), "Life");
}

TEST(a_whole_machine_has_lives_only_while_new_processes_do_its_work)
{
    for (int samples = 10; samples <= 300; samples += 290) {
        struct replay *replay = replay_new("work");
        replay->source.is_whole_machine = true;
        find(replay, MAKE, 0, "make", "make");
        replay_advance(replay, MILLISECOND);
        for (int pid = MAKE + 1; pid <= MAKE + 3; pid++) {
            replay_fork(replay, MAKE, pid, pid);
            replay_samples(replay, samples, pid, pid, 0, REPLAY_KERNEL);
            end_process(replay, pid);
        }
        replay_until(replay, SECOND);
        struct stage *stage = stage_new(replay, "-a", 80, 24, "C.UTF-8");
        stage_type(stage, "4");
        assert_int_equal(strstr(stage_text(stage), "Life") != NULL, samples == 300);
    }
}

static const struct snapshot *rows_by(struct replay *replay, const char *key)
{
    replay_end(replay, replay->now + SECOND);
    struct query query = query_by(NULL, key);
    query.end = FOREVER;
    return ask_engine(
        replay_engine(replay, (struct engine_settings){SECOND, FOREVER, .history = 0}), query);
}

TEST(a_reading_from_after_an_exec_or_an_exit_is_taken_back)
{
    struct replay *replay = replay_new("work");
    for (int pid = 1; pid <= 2; pid++) {
        uint64_t since = (uint64_t)pid * 100;
        replay->now = since;
        replay_task(replay, RECORD_EXEC, pid, pid, "sh");
        replay_samples(replay, 1, pid, pid, 0, REPLAY_KERNEL);
        replay->now = since + 50;
        read_process(replay, pid, since, "another program", "root");
        replay->now = since + 20;
        if (pid == 1)
            replay_task(replay, RECORD_EXEC, pid, pid, "next");
        else
            end_process(replay, pid);
        replay->now = since + 60;
        read_process(replay, pid, since, "another program", "root");
    }
    replay_samples(replay, 5, 1, 1, 0, REPLAY_KERNEL);
    const struct snapshot *snapshot = rows_by(replay, "cmdline");
    assert_int_equal(samples_of(snapshot, "sh"), 2);
    assert_int_equal(samples_of(snapshot, "next"), 5);
}

TEST(samples_keep_the_user_that_they_were_taken_under)
{
    struct replay *replay = replay_new("work");
    find(replay, INIT, 0, "init", "init");
    replay_samples(replay, 3, INIT, INIT, 0, REPLAY_KERNEL);
    read_process(replay, INIT, 0, "init", "nobody");
    replay_samples(replay, 4, INIT, INIT, 0, REPLAY_KERNEL);
    const struct snapshot *snapshot = rows_by(replay, "user");
    assert_int_equal(samples_of(snapshot, "root"), 3);
    assert_int_equal(samples_of(snapshot, "nobody"), 4);
}

static const char *saved_path(struct stage *stage)
{
    struct saved saved;
    require(saver_take(&stage->screen.saver, &saved, FOREVER));
    check(test_keep(saved.path, g_free), "%s", saved.error.message);
    return saved.path;
}

TEST(a_save_has_command_lines_only_if_asked_and_shows_them_again)
{
    struct stage *stage = stage_new(database(), "", 80, 24, "C.UTF-8");
    stage_type(stage, "T");
    saver_start(&stage->screen.saver, 0, scratch("."));
    const char *plain = saved_path(stage);
    saver_start_with_cmdlines(&stage->screen.saver, 0, scratch("."));
    const char *whole = saved_path(stage);
    const char *count = "zcat %s | grep -ac -e hunter2 -e SELECT -e walwriter";
    assert_string_equal(run(count, plain).out, "0\n");
    assert_string_not_equal(run(count, whole).out, "0\n");
    assert_contains(must_run("$VIEWER -i %s --stdio -s cmdline", whole), "postgres: shop SELECT");
    assert_contains(must_run("$VIEWER -i %s --format json -s user,parent", plain),
                    "\"user\":\"postgres\",\"parent\":10,\"parent_name\":\"postgres\"");
    must_run("$VIEWER -i %s -o $SCRATCH/again.pb.gz", whole);
    assert_string_equal(run(count, scratch("again.pb.gz")).out, "0\n");
}

static const char *shortened(const char *cmdline, int width)
{
    return test_keep(shorten_command(cmdline, width), g_free);
}

TEST(a_long_command_line_keeps_its_telling_parts)
{
    assert_string_equal(shortened(format(COMPILER, "db/parse.c"), 17), "cc1 … db/parse.c");
    assert_string_equal(shortened("as -I include --64 -o main.o /tmp/cc1.s", 20), "as … main.o");
    assert_string_equal(shortened("/usr/bin/python3 /usr/bin/gunicorn app:web", 30),
                        "python3 gunicorn app:web");
    assert_string_equal(shortened("java -Dlog.level=warning -XX:+UseParallelGC Shop", 12),
                        "java … Shop");
    assert_string_equal(shortened("postgres: ann shop 10.0.0.7(5120) idle", 30),
                        "postgres: …10.0.0.7(5120) idle");
    const char *huge = test_keep(g_strnfill(100000, 'x'), g_free);
    const char *arguments = format("first %s last", huge);
    const char *joined = test_keep(cmdline_join(arguments, strlen(arguments) + 1), g_free);
    require(strlen(joined) <= MAX_CMDLINE);
    require(g_str_has_prefix(joined, "first x") && g_str_has_suffix(joined, "x last"));
}
