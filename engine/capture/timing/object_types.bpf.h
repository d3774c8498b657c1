/* The kernel's structures that lead to objects, and what is noted of one until it is described. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "engine/model/object_facts.h"

/* libbpf finds the members by name, and ignores a type's name from the three underscores on. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode___io {
    unsigned short i_mode;
    unsigned long i_ino;
    uint32_t i_generation;
};

struct qstr___io {
    uint64_t hash_len;
    const char *name;
};

struct dentry___io {
    struct dentry___io *d_parent;
    struct qstr___io d_name;
};

struct vfsmount___io {
    struct dentry___io *mnt_root;
};

struct mount___io {
    struct mount___io *mnt_parent;
    struct dentry___io *mnt_mountpoint;
    struct vfsmount___io mnt;
};

struct path___io {
    struct vfsmount___io *mnt;
    struct dentry___io *dentry;
};

struct file___io {
    struct path___io f_path;
    struct inode___io *f_inode;
    const void *f_op;
    void *private_data;
};

struct fdtable___io {
    unsigned max_fds;
    struct file___io **fd;
};

struct files_struct___io {
    struct fdtable___io *fdt;
};

struct fs_struct___io {
    struct path___io root, pwd;
};

struct mm_struct___io {
    unsigned long start_stack, end_data;
};

struct hlist_node___io {
    void *next;
};

struct hlist_head___io {
    void *first;
};

struct pid___io {
    struct hlist_head___io tasks[1];
};

struct task_struct___io {
    int tgid;
    uint64_t start_time, self_exec_id;
    struct task_struct___io *group_leader;
    struct files_struct___io *files;
    struct fs_struct___io *fs;
    struct mm_struct___io *mm;
    struct hlist_node___io pid_links[1];
    char comm[16];
};

struct in6_addr___io {
    uint8_t bytes[16];
};

struct sock_common___io {
    uint32_t skc_daddr, skc_rcv_saddr;
    uint16_t skc_dport, skc_family;
    uint8_t skc_state;
    struct in6_addr___io skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock___io {
    uint8_t sk_userlocks;
    uint16_t sk_protocol;
    uint32_t sk_max_ack_backlog;
    struct pid___io *sk_peer_pid;
    struct socket___io *sk_socket;
};

struct socket___io {
    struct file___io *file;
    struct sock___io *sk;
};

struct inet_sock___io {
    uint16_t inet_sport;
};

struct sockaddr_un___io {
    char sun_path[108];
};

struct unix_address___io {
    int len;
    struct sockaddr_un___io name[1];
};

struct unix_sock___io {
    struct unix_address___io *addr;
    struct unix_sock___io *peer;
};

#ifdef BPF_FOR_aarch64
struct pt_regs___io {
    uint64_t regs[31], orig_x0;
};
#else
struct pt_regs___io {
    unsigned long bx, cx, dx, si, di, r8, r10;
};
#endif
#pragma clang attribute pop

/* A name in the tree of files. Its pointers are the kernel's. */
struct location {
    uint64_t mount, dentry;
};

/* It is good only until the program that made it returns. */
struct object_ref {
    uint64_t id;
    uint64_t kind;   /* enum object_kind */
    uint64_t number; /* as in its description */
    uint64_t text;   /* where a path or a Unix socket's address is in the process; or 0 */
    uint64_t sock;   /* the kernel's, of a Unix socket without `text` */
    union {
        struct {
            struct location location; /* of a file, or where a relative path starts; or zeroes */
            struct location root;     /* the process's */
        };
        struct socket_facts socket;
    };
};

static __always_inline uint64_t object_hash(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

enum { OBJECT_KIND_SHIFT = 60 };

/* Of an id that object_identify() gave. */
static __always_inline enum object_kind object_kind_of(uint64_t id)
{
    return (enum object_kind)(id >> OBJECT_KIND_SHIFT);
}

/* Completes the reference, given a hash of all that tells the object from others of its kind. */
static __always_inline uint64_t object_identify(struct object_ref *ref, enum object_kind kind,
                                                uint64_t hash)
{
    ref->kind = kind;
    ref->id = (uint64_t)kind << OBJECT_KIND_SHIFT |
              object_hash(hash, kind) >> (64 - OBJECT_KIND_SHIFT) | FIRST_OBJECT;
    return ref->id;
}

enum { LONGEST_PATH_ARGUMENT = 384 };

/* A hash of a string in the current process, or 0 if it is empty or its page is not resident. */
__attribute__((noinline)) uint64_t hash_user_text(uint64_t text);

__attribute__((noinline)) uint64_t hash_user_text(uint64_t text)
{
    enum { WORDS = 6, PIECE = WORDS * sizeof(uint64_t) };
    uint64_t hash = 0;
#pragma nounroll
    for (uint64_t done = 0; done < LONGEST_PATH_ARGUMENT; done += PIECE) {
        uint64_t words[WORDS + 1] = {0};
        long size = bpf_probe_read_user_str(words, PIECE + 1, (const void *)(text + done));
        if (size < 0)
            return 0;
        if (size <= 1)
            break;
        for (int i = 0; i < WORDS; i++)
            hash = object_hash(hash, words[i]);
        if (size <= (long)PIECE)
            break;
    }
    return hash;
}
