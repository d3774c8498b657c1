/* Times system calls. Each is counted when it returns, unless a sweep finds it under way first. */
#pragma once

#include "engine/capture/timing/calls.bpf.h"
#include "engine/capture/timing/replies.bpf.h"
#include "engine/capture/timing/stacks.bpf.h"

enum { LAST_ERRNO = 4095 };

/* A sweep leaves a younger call alone, so that most returns need no atomic instruction. */
#define SWEPT_AGE MILLISECOND

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct files_struct___calls {
    struct {
        int counter;
    } count;
};

struct task_struct___calls {
    struct files_struct___calls *files;
};
#pragma clang attribute pop

/* The numbers of the calls that do not return to their callers, for 64-bit and 32-bit programs. */
#ifdef BPF_FOR_aarch64
enum { EXIT = 93, EXIT_GROUP = 94, EXECVE = 221, EXECVEAT = 281, RT_SIGRETURN = 139 };
enum { EXIT_GROUP_32 = 248, EXECVEAT_32 = 387 };
#else
enum { EXIT = 60, EXIT_GROUP = 231, EXECVE = 59, EXECVEAT = 322, RT_SIGRETURN = 15 };
enum { EXIT_GROUP_32 = 252, EXECVEAT_32 = 358 };
#endif
enum { EXIT_32 = 1, EXECVE_32 = 11, SIGRETURN_32 = 119, RT_SIGRETURN_32 = 173 };

static __always_inline bool ends_program(const struct call *call)
{
    int number = call->number;
    if (call->flags & TIMING_32_BIT)
        return number == EXIT_32 || number == EXIT_GROUP_32 || number == EXECVE_32 ||
               number == EXECVEAT_32;
    return number == EXIT || number == EXIT_GROUP || number == EXECVE || number == EXECVEAT;
}

/* Such a call's result is whatever the code that the signal interrupted had in that register. */
static __always_inline bool returns_from_signal(const struct call *call)
{
    if (call->flags & TIMING_32_BIT)
        return call->number == SIGRETURN_32 || call->number == RT_SIGRETURN_32;
    return call->number == RT_SIGRETURN;
}

static __always_inline void identify_call(struct call *call, struct task_struct *task,
                                          int64_t number)
{
    call->number = number >= 0 && number <= INT16_MAX ? (int16_t)number : NO_SYSCALL;
    call->flags = is_in_32_bit_call(task) ? TIMING_32_BIT : 0;
    call->site = takes_stacks() ? site_of(task, call->number, TIMED_SYSCALL) : 1;
    call->object = OBJECT_NONE;
}

static __always_inline struct timing_sum sum_of_call(const struct call *call, uint16_t flags,
                                                     uint32_t cpu)
{
    return (struct timing_sum){.key = {.object = call->object,
                                       .site = call->site,
                                       .syscall = call->number,
                                       .cpu = (uint16_t)cpu,
                                       .flags = call->flags | flags,
                                       .timed = TIMED_SYSCALL},
                               .count = 1};
}

/* Whether the caller is the one to count the entry of the call that began at `start`. */
static __always_inline bool take_entry(struct call *call, uint64_t start)
{
    return __sync_val_compare_and_swap(&call->untold_entry, start, 0) == start;
}

static __always_inline bool has_own_descriptors(const struct task_struct *task)
{
    return ((const struct task_struct___calls *)task)->files->count.counter == 1;
}

/*
 * Finding a descriptor's object is the dearest part of a call. So it is reused for a short while,
 * if no call of the thread since can have changed the descriptor, and no other thread shares it.
 */
static __always_inline uint64_t object_at_entry(const struct output *output,
                                                struct task_struct *task, struct thread *thread)
{
    struct call *call = &thread->call;
    bool is_32_bit = call->flags & TIMING_32_BIT;
    const struct syscall_traits *traits = traits_of((uint64_t)call->number, is_32_bit);
    /* A send can connect its socket. */
    bool may_connect = traits->use == USE_SEND_TO || traits->use == USE_SEND_MESSAGE;
    bool is_alone = has_own_descriptors(task);
    if (traits->effect == ANY_EFFECT || may_connect || !is_alone)
        call->last_other_call = output->now;
    bool is_reusable = traits->effect != ANY_EFFECT && traits->use == USE_DESCRIPTOR && is_alone;
    struct recent_descriptor *recent = NULL;
    uint32_t number = 0;
    if (is_reusable) {
        number = (uint32_t)syscall_argument((const void *)user_registers(task), traits->argument,
                                            is_32_bit);
        recent = &call->descriptors[number % RECENT_DESCRIPTORS];
        if (recent->number == number && recent->found_at > call->last_other_call &&
            output->now - recent->found_at < MILLISECOND) {
            if (traits->effect == CLOSES)
                recent->found_at = 0;
            return recent->object;
        }
    }
    uint64_t object = object_of_call(output, task, thread, call->number, is_32_bit);
    /* A number that is not open may be given out by the next call. */
    if (recent)
        *recent = (struct recent_descriptor){
            object, object && traits->effect != CLOSES ? output->now : 0, number};
    return object;
}

/* The arguments are the registers and the call's number. */
int syscalls_enter(struct bpf_raw_tracepoint_args *context);
SEC("raw_tp/sys_enter") int syscalls_enter(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = followed_thread(task);
    if (!thread)
        return 0;
    struct output output = ring_output(context);
    struct call *call = &thread->call;
    identify_call(call, task, (int32_t)context->args[1]);
    call->object = object_at_entry(&output, task, thread);
    call->start = output.now;
    if (settings.calls == CALLS_REPLIES)
        forget_if_connected(task, call);
    /* Which of the others count is known only at their return. */
    if (settings.calls != CALLS_ALL)
        return 0;
    if (!ends_program(call)) {
        call->untold_entry = output.now;
        return 0;
    }
    /* This is the last moment at which the program has a stack, and a name. */
    flush_sums(&output, task, thread);
    const struct timing_sum entry =
        sum_of_call(call, TIMING_ENTRY_ONLY, bpf_get_smp_processor_id());
    if (record_occurrence(&output, task, thread, &entry, FOR_SYSCALL, true))
        send_stack(context, thread, FOR_SYSCALL, &raw_dispatcher);
    return 0;
}

static __always_inline int64_t result_of(const struct call *call,
                                         const struct bpf_raw_tracepoint_args *context)
{
    return call->flags & TIMING_32_BIT ? (int32_t)context->args[1] : (int64_t)context->args[1];
}

/* The arguments are the registers and the call's result. */
int syscalls_exit(struct bpf_raw_tracepoint_args *context);
SEC("raw_tp/sys_exit") int syscalls_exit(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    if (!thread)
        return 0;
    /* This comes before the clock is read. So if the call is young, no sweep can have seen it. */
    struct call *call = &thread->call;
    uint64_t start = call->start;
    *(volatile uint64_t *)&call->start = 0;
    if (!is_followed(task, thread))
        return 0;
    struct output output = ring_output(context);
    uint16_t flags = 0;
    int64_t outcome = result_of(call, context);
    if (settings.calls == CALLS_REPLIES) {
        start = end_of_awaiting(task, call, start, &outcome);
        /* Another thread may have sent since this one read the clock. */
        if (!start || start > output.now)
            return 0;
    } else if (settings.calls == CALLS_ON_FILES) {
        enum object_kind kind = object_kind_of(call->object);
        if (!start || (kind != OBJECT_IS_FILE && kind != OBJECT_IS_PATH))
            return 0;
    } else if (!start) {
        /* It was under way at the start, is a fork's return in the child, or seccomp refused it. */
        identify_call(call, task, user_syscall(user_registers(task)));
        flags = TIMING_RETURN_ONLY | TIMING_UNTIMED;
        outcome = result_of(call, context);
    } else if (output.now - start < SWEPT_AGE / 2 ? call->untold_entry != start
                                                  : !take_entry(call, start)) {
        flags = TIMING_RETURN_ONLY;
    }
    /* A path that was not resident at the entry is now. */
    bool is_32_bit = call->flags & TIMING_32_BIT;
    if (!call->object && syscall_takes_path(call->number, is_32_bit) && !ends_program(call))
        call->object = object_of_call(&output, task, thread, call->number, is_32_bit);
    struct timing_sum one = sum_of_call(call, flags, bpf_get_smp_processor_id());
    set_time(&one, start ? output.now - start : 0);

    if (outcome < 0 && outcome >= -LAST_ERRNO && !returns_from_signal(call)) {
        one.key.error = (uint16_t)-outcome;
        /* Callers can share a site, and failures must not borrow the stack of one that has none. */
        if (takes_stacks())
            one.key.site = (uint32_t)hash_in(one.key.site, one.key.error) | 1;
    }
    if (outcome > 0 && syscall_moves_bytes(call->number, is_32_bit))
        one.bytes = (uint64_t)outcome;
    if (record_occurrence(&output, task, thread, &one, FOR_SYSCALL, false))
        send_stack(context, thread, FOR_SYSCALL, &raw_dispatcher);
    return 0;
}

/* Counts the entry of a call that is under way, since it may last for the rest of the run. */
static __always_inline void sweep_call(const struct output *output, struct thread *thread)
{
    struct call *call = &thread->call;
    uint64_t start = call->start;
    if (!start || output->now < start + SWEPT_AGE)
        return;
    struct single_message message = {{.message = MESSAGE_SUMS, .count = 1},
                                     sum_of_call(call, TIMING_ENTRY_ONLY, output->cpu)};
    if (take_entry(call, start))
        send_message(output, &message, sizeof message, start);
}
