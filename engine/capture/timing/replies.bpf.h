/*
 * Times how long peers take to answer. An event loop never waits for one in a call of its own, so
 * this goes from the last send on a client's socket to the call that ends the waiting.
 */
#pragma once

#include "engine/capture/timing/calls.bpf.h"

enum { MOST_AWAITED = 32768, WOULD_BLOCK = 11, INTERRUPTED = 4, FIRST_RESTART = 512 };

struct awaited_reply {
    uint64_t since, object;
};

/* By process and descriptor. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MOST_AWAITED);
    __type(key, uint64_t);
    __type(value, struct awaited_reply);
} awaited SEC(".maps");

/* Of the two ends of a Unix socket's connection, only the accepted one has an address. */
static __always_inline bool is_on_client_socket(struct task_struct *task, const struct call *call)
{
    struct object_ref ref;
    if (!object_of_syscall(&ref, task, call->number, call->flags & TIMING_32_BIT, true))
        return false;
    if (ref.kind == OBJECT_IS_SOCKET)
        return ref.socket.role == SOCKET_CLIENT;
    const struct unix_sock___io *sock = (const void *)ref.sock;
    return ref.kind == OBJECT_IS_UNIX_SOCKET && sock && !BPF_CORE_READ(sock, addr) &&
           BPF_CORE_READ(sock, peer, addr);
}

static __always_inline bool is_to_be_tried_again(int64_t result)
{
    return result == -WOULD_BLOCK || result == -INTERRUPTED || result <= -FIRST_RESTART;
}

/*
 * Hears of the return of a call that began at `start`. If that gets an answer, or gives up on one,
 * it returns since when the answer has been awaited; otherwise 0.
 */
static __always_inline uint64_t end_of_awaiting(struct task_struct *task, const struct call *call,
                                                uint64_t start, int64_t result)
{
    bool is_32_bit = call->flags & TIMING_32_BIT;
    enum syscall_effect effect = traits_of((uint64_t)call->number, is_32_bit)->effect;
    enum object_kind kind = object_kind_of(call->object);
    if (kind != OBJECT_IS_SOCKET && kind != OBJECT_IS_UNIX_SOCKET)
        return 0;
    if (!start || (effect != SENDS && effect != RECEIVES && effect != CLOSES) ||
        is_to_be_tried_again(result))
        return 0;
    uint32_t descriptor =
        (uint32_t)syscall_argument((const void *)user_registers(task), 0, is_32_bit);
    uint64_t key = bpf_get_current_pid_tgid() >> 32 << 32 | descriptor;
    if (effect == SENDS) {
        if (result > 0 && is_on_client_socket(task, call))
            bpf_map_update_elem(&awaited, &key, &(struct awaited_reply){start, call->object},
                                BPF_ANY);
        return 0;
    }
    const struct awaited_reply *reply = bpf_map_lookup_elem(&awaited, &key);
    if (!reply)
        return 0;
    uint64_t since = reply->object == call->object ? reply->since : 0;
    bpf_map_delete_elem(&awaited, &key);
    return since;
}
