/*
 * Times how long peers take to answer. An event loop never waits for one in a call of its own, so
 * this goes from the last send on a client's socket to the call that ends the waiting. A connection
 * that fails is timed in the same way, from its connect.
 */
#pragma once

#include "engine/capture/timing/calls.bpf.h"

enum { MOST_AWAITED = 32768 };
enum {
    INTERRUPTED = 4,
    WOULD_BLOCK = 11,
    IS_CONNECTED = 106,
    NOT_CONNECTED = 107,
    IS_CONNECTING = 114
};
enum { IN_PROGRESS = 115, FIRST_RESTART = 512 };
enum { TCP_HAS_SENT_SYN = 2, TCP_IS_CLOSED = 7 };

struct awaited_reply {
    uint64_t since, object;
    uint64_t is_connection; /* nothing has been sent yet, so only a failure counts */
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
    return result == -WOULD_BLOCK || result == -INTERRUPTED || result == -IS_CONNECTING ||
           result <= -FIRST_RESTART;
}

static __always_inline uint64_t awaited_key(struct task_struct *task, const struct call *call)
{
    uint32_t descriptor = (uint32_t)syscall_argument((const void *)user_registers(task), 0,
                                                     call->flags & TIMING_32_BIT);
    return bpf_get_current_pid_tgid() >> 32 << 32 | descriptor;
}

/* At a call's entry. To close a connection that was made and never used is no failure. */
static __always_inline void forget_if_connected(struct task_struct *task, const struct call *call)
{
    bool is_32_bit = call->flags & TIMING_32_BIT;
    if (traits_of((uint64_t)call->number, is_32_bit)->effect != CLOSES)
        return;
    uint64_t key = awaited_key(task, call);
    const struct awaited_reply *reply = bpf_map_lookup_elem(&awaited, &key);
    struct object_ref ref;
    if (!reply || !reply->is_connection ||
        !object_of_syscall(&ref, task, call->number, is_32_bit, true))
        return;
    const struct sock_common___io *sock = (const void *)ref.sock;
    uint8_t state = BPF_CORE_READ(sock, skc_state);
    if (state != TCP_HAS_SENT_SYN && state != TCP_IS_CLOSED)
        bpf_map_delete_elem(&awaited, &key);
}

/*
 * Hears of the return of a call that began at `start`. If that gets an answer, or gives up on one,
 * it returns since when the answer has been awaited; otherwise 0. The close of a connection that
 * never came about is given a result that says so.
 */
static __always_inline uint64_t end_of_awaiting(struct task_struct *task, const struct call *call,
                                                uint64_t start, int64_t *outcome)
{
    int64_t result = *outcome;
    const struct syscall_traits *traits =
        traits_of((uint64_t)call->number, call->flags & TIMING_32_BIT);
    enum syscall_effect effect = traits->effect;
    bool connects = traits->use == USE_CONNECT;
    enum object_kind kind = object_kind_of(call->object);
    if (kind != OBJECT_IS_SOCKET && kind != OBJECT_IS_UNIX_SOCKET)
        return 0;
    if (!start || (!connects && effect != SENDS && effect != RECEIVES && effect != CLOSES) ||
        is_to_be_tried_again(result))
        return 0;
    uint64_t key = awaited_key(task, call);
    if (connects ? result == -IN_PROGRESS : effect == SENDS && result >= 0) {
        if (connects || (result > 0 && is_on_client_socket(task, call)))
            bpf_map_update_elem(&awaited, &key,
                                &(struct awaited_reply){start, call->object, connects}, BPF_ANY);
        return 0;
    }
    bool has_failed = result < 0 && result != -IS_CONNECTED;
    uint64_t since = connects && has_failed ? start : 0;
    const struct awaited_reply *reply = bpf_map_lookup_elem(&awaited, &key);
    if (!reply)
        return since;
    if (reply->object == call->object && (!reply->is_connection || has_failed || effect == CLOSES))
        since = reply->since;
    if (reply->is_connection && effect == CLOSES)
        *outcome = -NOT_CONNECTED;
    bpf_map_delete_elem(&awaited, &key);
    return since;
}
