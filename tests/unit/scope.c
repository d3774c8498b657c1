/* Which records are the target's, judged from the records alone. */
#include "engine/capture/scope.h"
#include "engine/host/proc.h"
#include "tests/support/testing.h"

/* Above any pid that Linux gives out, so /proc knows none of them. */
enum { TARGET = 5000000, CHILD, GRANDCHILD, THREAD, STRANGER, STRANGERS_CHILD };

struct judge {
    struct target target;
    struct scope *scope;
    uint64_t now;
};

static void judge_free(void *pointer)
{
    struct judge *judge = pointer;
    scope_free(judge->scope);
    target_destroy(&judge->target);
    g_free(judge);
}

static GArray *only(int32_t id)
{
    return g_array_append_val(ids_new(), id);
}

/* As for root: the events follow CPUs, so the rings have everybody's records. */
static struct judge *judge_new(enum target_kind kind, int32_t id, bool with_children)
{
    struct judge *judge = test_keep(g_new0(struct judge, 1), judge_free);
    struct error error;
    judge->target = (struct target){.kind = kind,
                                    .ids = only(id),
                                    .family = only(TARGET),
                                    .user = -1,
                                    .with_children = with_children,
                                    .cpu_wide = true,
                                    .online = cpu_map_parse("0-1", &error)};
    judge->target.cpus = cpu_map_ref(judge->target.online);
    g_autoptr(GByteArray) notes = g_byte_array_new();
    judge->scope = scope_new(&judge->target, NULL, false, notes);
    return judge;
}

static enum verdict verdict_on(struct judge *judge, enum record_type type, int32_t pid, int32_t tid)
{
    struct sample_record record = {
        .head = {.type = (uint16_t)type, .time = ++judge->now, .pid = pid, .tid = tid}};
    return scope_judge(judge->scope, &record.head, false);
}

static bool keeps(struct judge *judge, enum record_type type, int32_t pid)
{
    return verdict_on(judge, type, pid, pid) == VERDICT_TARGET;
}

static bool keeps_fork(struct judge *judge, int32_t parent, int32_t pid, int32_t tid)
{
    struct fork_record fork = {
        {.type = RECORD_FORK, .time = ++judge->now, .pid = pid, .tid = tid}, parent, parent};
    return scope_judge(judge->scope, &fork.head, false) == VERDICT_TARGET;
}

TEST(a_process_brings_its_threads_and_descendants_and_nothing_of_a_strangers)
{
    static const enum record_type types[] = {RECORD_SAMPLE, RECORD_SWITCH, RECORD_THROTTLE,
                                             RECORD_EXEC,   RECORD_MAP,    RECORD_RENAME,
                                             RECORD_EXIT};
    struct judge *judge = judge_new(TARGET_PROCESSES, TARGET, true);
    require(keeps_fork(judge, TARGET, TARGET, THREAD));
    assert_int_equal(verdict_on(judge, RECORD_SAMPLE, TARGET, THREAD), VERDICT_TARGET);
    require(keeps_fork(judge, TARGET, CHILD, CHILD));
    require(keeps_fork(judge, CHILD, GRANDCHILD, GRANDCHILD));
    require(!keeps_fork(judge, STRANGER, STRANGERS_CHILD, STRANGERS_CHILD));
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        require(keeps(judge, types[i], TARGET) && keeps(judge, types[i], GRANDCHILD));
        require(!keeps(judge, types[i], STRANGER) && !keeps(judge, types[i], STRANGERS_CHILD));
        require(!keeps(judge, types[i], 0));
    }
}

TEST(without_inheritance_threads_count_and_children_do_not)
{
    struct judge *judge = judge_new(TARGET_PROCESSES, TARGET, false);
    require(keeps_fork(judge, TARGET, TARGET, THREAD) && !keeps_fork(judge, TARGET, CHILD, CHILD));
    assert_int_equal(verdict_on(judge, RECORD_SAMPLE, TARGET, THREAD), VERDICT_TARGET);
    assert_int_equal(verdict_on(judge, RECORD_SAMPLE, CHILD, CHILD), VERDICT_OTHER);
}

TEST(a_thread_brings_its_own_samples_and_the_mappings_of_its_whole_process)
{
    struct judge *judge = judge_new(TARGET_THREADS, THREAD, false);
    assert_int_equal(verdict_on(judge, RECORD_SAMPLE, TARGET, THREAD), VERDICT_TARGET);
    require(!keeps(judge, RECORD_SAMPLE, TARGET) && !keeps(judge, RECORD_SWITCH, TARGET));
    require(keeps(judge, RECORD_MAP, TARGET) && !keeps(judge, RECORD_MAP, STRANGER));
}

TEST(a_command_counts_from_its_exec_or_from_a_gap_that_may_have_hidden_it)
{
    struct judge *judge = judge_new(TARGET_COMMAND, TARGET, true);
    require(!keeps(judge, RECORD_SAMPLE, TARGET));
    require(keeps(judge, RECORD_EXEC, TARGET) && keeps(judge, RECORD_SAMPLE, TARGET));

    judge = judge_new(TARGET_COMMAND, TARGET, true);
    scope_hear_of_gap(judge->scope, 1);
    require(keeps(judge, RECORD_SAMPLE, TARGET));
}

TEST(a_reused_pid_belongs_where_its_new_parent_does)
{
    struct judge *judge = judge_new(TARGET_PROCESSES, TARGET, true);
    require(keeps_fork(judge, TARGET, CHILD, CHILD) && keeps(judge, RECORD_EXIT, CHILD));
    require(keeps(judge, RECORD_SAMPLE, CHILD)); /* the kernel's work goes on after the exit */
    require(!keeps_fork(judge, STRANGER, CHILD, CHILD) && !keeps(judge, RECORD_SAMPLE, CHILD));
    require(keeps_fork(judge, TARGET, CHILD, CHILD) && keeps(judge, RECORD_SAMPLE, CHILD));
}

TEST(after_a_gap_a_process_that_came_and_went_is_unknown_until_a_scan_or_a_fork_places_it)
{
    struct judge *judge = judge_new(TARGET_PROCESSES, TARGET, true);
    assert_int_equal(verdict_on(judge, RECORD_SAMPLE, CHILD, CHILD), VERDICT_OTHER);
    scope_hear_of_gap(judge->scope, judge->now);
    assert_int_equal(verdict_on(judge, RECORD_SAMPLE, CHILD, CHILD), VERDICT_UNKNOWN);
    assert_int_equal(verdict_on(judge, RECORD_SAMPLE, GRANDCHILD, GRANDCHILD), VERDICT_UNKNOWN);
    scope_adopt(judge->scope, CHILD);
    require(keeps(judge, RECORD_SAMPLE, CHILD));
    require(keeps_fork(judge, CHILD, GRANDCHILD, GRANDCHILD) &&
            keeps(judge, RECORD_SAMPLE, GRANDCHILD));
}

TEST(in_any_history_of_forks_the_targets_descendants_and_only_they_are_kept)
{
    enum { PIDS = 24 };
    struct judge *judge = judge_new(TARGET_PROCESSES, TARGET, true);
    /* The first two never exit: the target, and a stranger. */
    bool descends[PIDS] = {true};
    for (int step = 0; step < 5000; step++) {
        int parent = (int)random_below(PIDS), child = 2 + (int)random_below(PIDS - 2);
        if (parent == child)
            continue;
        assert_int_equal(keeps(judge, RECORD_EXIT, TARGET + child), descends[child]);
        descends[child] = descends[parent];
        assert_int_equal(keeps_fork(judge, TARGET + parent, TARGET + child, TARGET + child),
                         descends[child]);
        int any = (int)random_below(PIDS);
        assert_int_equal(keeps(judge, random_below(4) ? RECORD_SAMPLE : RECORD_EXEC, TARGET + any),
                         descends[any]);
    }
}
