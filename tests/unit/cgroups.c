/* A process's cgroup comes from another thread, after its first samples have been counted. */
#include "engine/ingest/cgroups.h"

#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/host/cgroup.h"
#include "tests/support/testing.h"

enum { GONE = INT32_MAX - 1 /* above any pid_max */ };

static void take_answers(struct cgroups *cgroups)
{
    cgroups_send(cgroups);
    while (cgroups->awaited)
        jobs_finish_next(&cgroups->done, FOREVER);
}

static const char *cgroup_of_task(const struct tasks *tasks, uint32_t id)
{
    const struct text *cgroup = tasks_at(tasks, id)->cgroup;
    return cgroup ? cgroup->chars : "none";
}

TEST(the_first_answer_holds_for_earlier_samples_and_for_a_child_that_is_gone)
{
    char *own = test_keep(cgroup_of(getpid()), g_free);
    if (!own)
        test_skip("there are no cgroups");
    struct tasks tasks;
    struct cgroups cgroups;
    tasks_init(&tasks);
    cgroups_init(&cgroups, &tasks, true);
    struct record parent_head = {.time = 1, .pid = getpid(), .tid = getpid()};
    struct record child_head = {.time = 2, .pid = GONE, .tid = GONE};
    struct thread *parent = tasks_thread(&tasks, &parent_head);
    cgroups_follow(&cgroups, parent->process, 1);
    uint32_t parent_task = tasks_task_of(&tasks, parent);
    tasks_fork(&tasks, parent, &child_head);
    struct thread *child = tasks_thread(&tasks, &child_head);
    cgroups_follow(&cgroups, child->process, 2);
    uint32_t child_task = tasks_task_of(&tasks, child);
    assert_string_equal(cgroup_of_task(&tasks, parent_task), "none");

    take_answers(&cgroups);
    assert_string_equal(cgroup_of_task(&tasks, parent_task), own);
    assert_string_equal(cgroup_of_task(&tasks, child_task), own);
    assert_int_equal(tasks_task_of(&tasks, parent), parent_task);

    /* A move leaves the earlier samples where they were. */
    process_move(parent->process, text_new("/elsewhere"));
    assert_string_equal(cgroup_of_task(&tasks, tasks_task_of(&tasks, parent)), "/elsewhere");
    assert_string_equal(cgroup_of_task(&tasks, parent_task), own);
    require(cgroups_destroy(&cgroups));
    tasks_destroy(&tasks);
}
