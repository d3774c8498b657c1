/*
 * Times waits and system calls in the kernel; see engine/model/timing.h. viewer loads a program
 * whose name begins with "waits_" or "syscalls_" only for that mode, and attaches in this order.
 */
#include "engine/capture/timing/stacks.bpf.h"

/* The kernel lends its helpers only to programs under a licence that is compatible with its own. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* The arguments are the parent and the child. */
int follow_fork(struct task_struct **context);
SEC("tp_btf/sched_process_fork") int follow_fork(struct task_struct **context)
{
    struct task_struct *parent = context[0], *child = context[1];
    struct thread *of_parent = thread_of(parent);
    if (!of_parent)
        return 0;
    is_in_target(parent, of_parent);
    if (!is_born_member(&settings.target, &of_parent->membership, child))
        return 0;
    struct thread *of_child = thread_of(child);
    if (of_child)
        of_child->membership.standing = STANDING_MEMBER;
    return 0;
}

/* An exec renames the thread before viewer hears of it, so these sums are still the old program's.
 */
int follow_rename(void *context);
SEC("raw_tp/task_rename") int follow_rename(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (!thread)
        return 0;
    struct output output = ring_output(context);
    flush_sums(&output, task, thread);
    return 0;
}

int follow_exec(void);
SEC("raw_tp/sched_process_exec") int follow_exec(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    if (!thread)
        return 0;
    is_in_target(task, thread);
    membership_follow_exec(&thread->membership);
    /* A thread that was not the leader has taken the leader's id. */
    read_ids(thread, address_of(task));
    __builtin_memset(thread->known_sites, 0, sizeof thread->known_sites);
    return 0;
}

int follow_exit(void *context);
SEC("raw_tp/sched_process_exit") int follow_exit(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
    if (!thread)
        return 0;
    struct output output = ring_output(context);
    close_buffer(&output, task, thread);
    return 0;
}

/* These two are not attached. The dispatcher's maps of sequels hold them. */
int raw_sequel(void *context);
SEC("raw_tp") int raw_sequel(void *context)
{
    return send_after_walk(context);
}

int probe_sequel(void *context);
SEC("kprobe") int probe_sequel(void *context)
{
    return send_after_walk(context);
}

#include "engine/capture/timing/syscalls.bpf.h"
#include "engine/capture/timing/waits.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};
#pragma clang attribute pop

/*
 * The kernel drops all that is written for a thread if some of it does not fit. So a thread is
 * begun only with this much room, of the eight pages that there are.
 */
enum { SWEEP_ROOM = 16384, TRY_AGAIN = 1 };

/* viewer runs this for every thread, by reading. */
int sweep(struct bpf_iter__task *context);
SEC("iter/task") int sweep(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct seq_file *file = context->meta->seq;
    struct thread *thread = task ? thread_of(task) : NULL;
    if (!thread)
        return 0;
    if (file->size - file->count < SWEEP_ROOM)
        return TRY_AGAIN;
    const struct output output = {.context = context,
                                  .now = bpf_ktime_get_ns(),
                                  .is_sweep = true,
                                  .file = file,
                                  .thread = thread,
                                  .cpu = (uint16_t)cpu_of(task)};
    /* It may have left the target since it made these. */
    flush_sums(&output, task, thread);
    if (!is_followed(task, thread))
        return 0;
    if (settings.times_syscalls)
        sweep_call(&output, thread);
    if (settings.times_waits)
        sweep_wait(&output, task, thread);
    return 0;
}
