#include "tests/support/timings.h"

#include <seccomp.h>

#include "tests/support/testing.h"

size_t replay_time_waits(struct replay *replay)
{
    replay->kinds.has_timed_waits = true;
    return replay_derive_events(replay, true);
}

void replay_time_syscalls(struct replay *replay)
{
    static const char fields[] =
        "name: call\nID: 1\nformat:\n"
        "\tfield:long id;\toffset:8;\tsize:8;\tsigned:1;\n\nprint fmt: \"\"\n";
    replay_add_event(replay, "raw_syscalls:sys_enter", fields);
    replay_add_event(replay, "raw_syscalls:sys_exit", fields);
    kinds_at(&replay->kinds, 0)->is_derived = kinds_at(&replay->kinds, 1)->is_derived = true;
    replay_derive_events(replay, false);
}

void replay_timing(struct replay *replay, struct replay_timing timing)
{
    uint64_t count = timing.count ?: 1;
    int syscall = timing.syscall ? seccomp_syscall_resolve_name(timing.syscall) : NO_SYSCALL;
    require(!timing.syscall || syscall >= 0);
    const struct {
        struct timing_header header;
        struct timing_sum sum;
    } message = {
        .header = {.message = (uint8_t)timing.message,
                   .is_drawn = true,
                   .count = 1,
                   .is_alone = !timing.count},
        .sum = {.key = {.object = timing.object,
                        .waker = timing.waker,
                        .site = timing.site ?: g_str_hash(timing.kernel_stack ?: "") | 1,
                        .syscall = (int16_t)syscall,
                        .flags = timing.flags,
                        .error = timing.error,
.timed = (uint8_t)(timing.is_call ? TIMED_SYSCALL : timing.timed ?: TIMED_BLOCKED)},
.bytes = timing.bytes,
                .count = count,
                .time = timing.time,
                .longest = timing.longest ?: timing.time / count},
    };
    replay_sample(replay, (struct replay_sample){.type = RECORD_TIMING,
                                                 .pid = timing.pid,
                                                 .tid = timing.tid,
                                                 .event = timing.topic,
                                                 .raw = &message,
                                                 .raw_size = sizeof message,
                                                 .kernel_stack = timing.kernel_stack,
                                                 .user_chain = timing.user_chain});
}

static uint64_t describe(struct replay *replay, int pid, int tid, enum object_kind kind,
                         const char *name)
{
    struct {
        struct timing_header header;
        struct object_description description;
        char name[64];
    } message = {
        .header = {.message = MESSAGE_OBJECT},
        .description = {.id = (uint64_t)g_str_hash(name) << 32 | (uint64_t)tid << 8 | kind,
                        .kind = kind,
                        .size = (uint32_t)strlen(name) + 1,
                        .pid = pid,
                        .tid = tid},
    };
    require(g_strlcpy(message.name, name, sizeof message.name) < sizeof message.name);
    replay_sample(replay, (struct replay_sample){.type = RECORD_TIMING,
                                                 .pid = pid,
                                                 .tid = tid,
                                                 .raw = &message,
                                                 .raw_size = sizeof message});
    return message.description.id;
}

uint64_t replay_waker(struct replay *replay, int pid, int tid, const char *name)
{
    return describe(replay, pid, tid, OBJECT_IS_THREAD, name);
}

uint64_t replay_object(struct replay *replay, int pid, enum object_kind kind, const char *name)
{
    return describe(replay, pid, pid, kind, name);
}
