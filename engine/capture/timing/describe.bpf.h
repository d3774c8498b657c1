/* Writes an object's description. That is rare, so it may walk a whole path. */
#pragma once

#include "engine/capture/timing/object_types.bpf.h"

enum {
    MOST_PATH_STEPS = 48,
    MOST_NAME_BYTES = 1024, /* a power of two; the name that passes it is the last */
    LONGEST_NAME = 256,
    LONGEST_UNIX_ADDRESS = 108,
};

struct described_object {
    struct object_description head;
    union {
        char names[MOST_NAME_BYTES + LONGEST_NAME + 8];
        struct socket_facts socket;
    };
};

/* The verifier checks a global function once, however often it is called. */
int describe_step(struct object_ref *ref, struct described_object *out);
uint32_t object_describe(struct object_ref *ref, struct described_object *out);

/* Adds the name at the reference's location, and moves that outwards. Returns 0 at the end. */
__attribute__((noinline)) int describe_step(struct object_ref *ref, struct described_object *out)
{
    if (!ref || !out)
        return 0;
    const struct vfsmount___io *vfsmount = (const void *)ref->location.mount;
    const struct dentry___io *dentry = (const void *)ref->location.dentry;
    char *end = out->names + (out->head.size & (MOST_NAME_BYTES - 1));
    bool is_root =
        ref->location.mount == ref->root.mount && ref->location.dentry == ref->root.dentry;
    if (!is_root && dentry == BPF_CORE_READ(vfsmount, mnt_root)) {
        const struct mount___io *mount =
            (const void *)((const char *)vfsmount -
                           bpf_core_field_offset(((struct mount___io *)0)->mnt));
        const struct mount___io *parent = BPF_CORE_READ(mount, mnt_parent);
        ref->location = (struct location){(uint64_t)&parent->mnt,
                                          (uint64_t)BPF_CORE_READ(mount, mnt_mountpoint)};
        if (parent != mount)
            return 1;
        is_root = true;
    }
    if (is_root) {
        *end = '\0';
        out->head.size++;
        return 0;
    }
    long size = bpf_probe_read_kernel_str(end, LONGEST_NAME, BPF_CORE_READ(dentry, d_name.name));
    if (size <= 0)
        return 0;
    out->head.size += (uint32_t)size;
    /* What is in no directory, such as an eventfd, is its own parent. */
    ref->location.dentry = (uint64_t)BPF_CORE_READ(dentry, d_parent);
    return ref->location.dentry != (uint64_t)dentry;
}

static __always_inline void describe_path(struct object_ref *ref, struct described_object *out)
{
    if (ref->text) {
        long size =
            bpf_probe_read_user_str(out->names, LONGEST_PATH_ARGUMENT + 1, (const void *)ref->text);
        out->head.size = size > 0 ? (uint32_t)size : 0;
    }
    if (!ref->location.dentry)
        return;
#pragma nounroll
    for (int steps = 0; steps < MOST_PATH_STEPS && out->head.size < MOST_NAME_BYTES; steps++)
        if (!describe_step(ref, out))
            return;
    uint64_t size = out->head.size;
    if (size <= MOST_NAME_BYTES + LONGEST_NAME) {
        __builtin_memcpy(out->names + size, "...", sizeof "...");
        out->head.size += sizeof "...";
    }
}

/* Both ends go by the lesser of their inodes, as those of a pipe go by one. */
static __always_inline void describe_unix_pair(const struct object_ref *ref,
                                               struct described_object *out)
{
    const struct sock___io *sock = (const void *)ref->sock;
    const struct sock___io *peer =
        (const void *)BPF_CORE_READ((const struct unix_sock___io *)sock, peer);
    uint64_t inode = BPF_CORE_READ(peer, sk_socket, file, f_inode, i_ino);
    if (inode && inode < out->head.number)
        out->head.number = inode;
    const char *link = BPF_CORE_READ(sock, sk_peer_pid, tasks[0].first);
    const struct task_struct___io *task =
        (const void *)(link - bpf_core_field_offset(((struct task_struct___io *)0)->pid_links));
    if (link && !bpf_core_read(out->names, sizeof task->comm, &task->comm))
        out->head.size = sizeof task->comm;
}

static __always_inline void describe_unix_socket(const struct object_ref *ref,
                                                 struct described_object *out)
{
    if (ref->text) {
        bpf_probe_read_user(out->names, 1, (const void *)ref->text);
        long size = bpf_probe_read_user_str(out->names + 1, LONGEST_UNIX_ADDRESS,
                                            (const void *)(ref->text + 1));
        out->head.size = size > 0 ? (uint32_t)size : 0;
        return;
    }
    const struct unix_sock___io *sock = (const void *)ref->sock;
    const struct unix_address___io *address =
        BPF_CORE_READ(sock, peer, addr) ?: BPF_CORE_READ(sock, addr);
    if (!address) {
        describe_unix_pair(ref, out);
        return;
    }
    uint64_t size = (uint64_t)BPF_CORE_READ(address, len) - sizeof(uint16_t);
    out->head.number = 0;
    if (size <= LONGEST_UNIX_ADDRESS &&
        !bpf_probe_read_kernel(out->names, (uint32_t)size,
                               (const char *)&address->name + sizeof(uint16_t)))
        out->head.size = (uint32_t)size;
}

/*
 * Fills `out`, and returns how much of it is to be sent, which the verifier cannot know to be
 * within it. It uses up the reference.
 */
__attribute__((noinline)) uint32_t object_describe(struct object_ref *ref,
                                                   struct described_object *out)
{
    if (!ref || !out)
        return 0;
    out->head = (struct object_description){
        .id = ref->id, .kind = (uint32_t)ref->kind, .number = ref->number};
    if (ref->kind == OBJECT_IS_SOCKET) {
        out->socket = ref->socket;
        out->head.size = sizeof out->socket;
    } else if (ref->kind == OBJECT_IS_UNIX_SOCKET) {
        describe_unix_socket(ref, out);
    } else {
        describe_path(ref, out);
    }
    return sizeof out->head + out->head.size;
}
