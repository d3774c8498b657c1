/*
 * Finds what a system call works on. Each object gets an id that is a hash of what it is, and never
 * of a descriptor's number or of a pointer alone, since both are used again.
 */
#pragma once

#include "engine/capture/timing/describe.bpf.h"
#include "engine/capture/timing/sockets.bpf.h"
#include "engine/capture/timing/syscall_table.h"

enum {
    MODE_TYPE = 0170000,
    MODE_SOCKET = 0140000,
    MODE_REGULAR = 0100000,
    MODE_BLOCK_DEVICE = 0060000,
    MODE_DIRECTORY = 0040000,
    MODE_PIPE = 0010000,
    CURRENT_DIRECTORY = -100,
    ANONYMOUS_MEMORY = 0x20,
    PRIVATE_FUTEX = 128,
};

/* A file's id changes every few hundred ticks, so the renaming of a directory above it shows. */
enum { PATH_LIFETIME_SHIFT = 8 };

enum { SYSCALL_NUMBERS = 512 };

struct syscall_traits {
    uint8_t use; /* enum syscall_use */
    uint8_t argument;
    uint8_t effect; /* enum syscall_effect */
};

/* Each call that the machine lacks gets a slot of its own, past those that are read. */
#define NO (SYSCALL_NUMBERS + __COUNTER__)
#define ON_X86_64(name, x86_64, i386, arm64, ...) [x86_64] = {__VA_ARGS__},
#define ON_I386(name, x86_64, i386, arm64, ...) [i386] = {__VA_ARGS__},
#define ON_ARM64(name, x86_64, i386, arm64, ...) [arm64] = {__VA_ARGS__},

/* By whether the program is a 32-bit one, and by number. */
static const struct syscall_traits
    syscall_traits[2][2 * SYSCALL_NUMBERS] SEC(".rodata.syscalls") = {
#ifdef BPF_FOR_aarch64
        {SYSCALL_TABLE(ON_ARM64)},
#else
        {SYSCALL_TABLE(ON_X86_64)},
        {SYSCALL_TABLE(ON_I386)},
#endif
};
#undef NO

static __always_inline const struct syscall_traits *traits_of(uint64_t number, bool is_32_bit)
{
    if (number >= SYSCALL_NUMBERS)
        return &syscall_traits[0][SYSCALL_NUMBERS - 1];
    barrier_var(number);
    number &= SYSCALL_NUMBERS - 1;
    return is_32_bit ? &syscall_traits[1][number] : &syscall_traits[0][number];
}

/* Whether a positive result of the call is a number of bytes. */
static __always_inline bool syscall_moves_bytes(int64_t number, bool is_32_bit)
{
    enum syscall_effect effect = traits_of((uint64_t)number, is_32_bit)->effect;
    return effect == MOVES_BYTES || effect == SENDS || effect == RECEIVES;
}

static __always_inline bool syscall_takes_path(int64_t number, bool is_32_bit)
{
    enum syscall_use use = traits_of((uint64_t)number, is_32_bit)->use;
    return use == USE_PATH || use == USE_PATH_AT;
}

/* The verifier allows only constant offsets from the registers, which the barriers keep so. */
#define RETURN_REGISTER(value)                                                                     \
    do {                                                                                           \
        uint64_t word = (value);                                                                   \
        barrier_var(word);                                                                         \
        return word;                                                                               \
    } while (0)

#ifdef BPF_FOR_aarch64
static __always_inline uint64_t syscall_argument(const struct pt_regs___io *regs, unsigned position,
                                                 bool is_32_bit)
{
    (void)is_32_bit;
    if (position == 0)
        RETURN_REGISTER(regs->orig_x0);
    if (position == 1)
        RETURN_REGISTER(regs->regs[1]);
    if (position == 2)
        RETURN_REGISTER(regs->regs[2]);
    if (position == 3)
        RETURN_REGISTER(regs->regs[3]);
    RETURN_REGISTER(regs->regs[4]);
}
#else
static __always_inline uint64_t syscall_argument(const struct pt_regs___io *regs, unsigned position,
                                                 bool is_32_bit)
{
    if (is_32_bit) {
        const void *place = position == 0 ? &regs->bx
                            : position == 1 ? &regs->cx
                            : position == 2 ? &regs->dx
                            : position == 3 ? &regs->si
                                            : &regs->di;
        uint32_t word;
        bpf_probe_read_kernel(&word, sizeof word, place);
        return word;
    }
    if (position == 0)
        RETURN_REGISTER(regs->di);
    if (position == 1)
        RETURN_REGISTER(regs->si);
    if (position == 2)
        RETURN_REGISTER(regs->dx);
    if (position == 3)
        RETURN_REGISTER(regs->r10);
    RETURN_REGISTER(regs->r8);
}
#endif

/* What a call's arguments say of its object. The addresses are in the current process, or 0. */
struct object_request {
    uint64_t path, socket_address;
    uint64_t files, file_count; /* the task's table of descriptors */
    int32_t descriptor;
    bool connects;
};

uint64_t identify_request(struct object_ref *ref, const struct object_request *request);

static __always_inline struct location location_at(const struct path___io *path)
{
    return (struct location){(uint64_t)BPF_CORE_READ(path, mnt),
                             (uint64_t)BPF_CORE_READ(path, dentry)};
}

/* A name's hash is salted with its directory, so it changes when the file is moved or renamed. */
static __always_inline uint64_t hash_location(const struct object_ref *ref)
{
    const struct dentry___io *dentry = (const void *)ref->location.dentry;
    uint64_t hash = object_hash(bpf_jiffies64() >> PATH_LIFETIME_SHIFT, ref->location.mount);
    hash = object_hash(object_hash(hash, ref->root.dentry), BPF_CORE_READ(dentry, d_name.hash_len));
    return object_hash(hash, BPF_CORE_READ(dentry, d_parent, d_name.hash_len));
}

static __always_inline uint64_t identify_file(struct object_ref *ref, const struct file___io *file,
                                              const struct object_request *request)
{
    const struct inode___io *inode = BPF_CORE_READ(file, f_inode);
    unsigned type = BPF_CORE_READ(inode, i_mode) & MODE_TYPE;
    uint64_t number = BPF_CORE_READ(inode, i_ino);
    if (type == MODE_SOCKET) {
        ref->root = (struct location){0};
        return identify_socket(ref, file, number, request->socket_address, request->connects);
    }
    const struct dentry___io *dentry = BPF_CORE_READ(file, f_path.dentry);
    if (type == MODE_PIPE && !BPF_CORE_READ(dentry, d_name.hash_len)) {
        ref->number = number;
        return object_identify(ref, OBJECT_IS_PIPE, number);
    }
    ref->location = (struct location){(uint64_t)BPF_CORE_READ(file, f_path.mnt), (uint64_t)dentry};
    /* An eventfd, an epoll and their like share one inode, and differ in their operations. */
    uint64_t hash = object_hash(hash_location(ref), (uint64_t)BPF_CORE_READ(file, f_op));
    hash = object_hash(hash, number << 32 ^ number >> 32 ^ BPF_CORE_READ(inode, i_generation));
    if (type == MODE_PIPE)
        return object_identify(ref, OBJECT_IS_PIPE, hash);
    bool is_file = type == MODE_REGULAR || type == MODE_DIRECTORY || type == MODE_BLOCK_DEVICE;
    return object_identify(ref, is_file ? OBJECT_IS_FILE : OBJECT_IS_OTHER_DESCRIPTOR, hash);
}

/*
 * The reference comes with the process's root, and with its current directory if that is where a
 * path starts. An empty path stands for its descriptor.
 */
__attribute__((noinline)) uint64_t identify_request(struct object_ref *ref,
                                                    const struct object_request *request)
{
    if (!ref || !request)
        return OBJECT_NONE;
    const struct file___io *file = NULL;
    if ((uint32_t)request->descriptor < request->file_count)
        bpf_probe_read_kernel(&file, sizeof(void *),
                              (void *const *)request->files + (uint32_t)request->descriptor);
    char first = '\0';
    if (request->path && bpf_probe_read_user(&first, 1, (const void *)request->path))
        return OBJECT_NONE;
    if (!first)
        return file ? identify_file(ref, file, request) : OBJECT_NONE;
    ref->text = request->path;
    if (first == '/')
        ref->location = (struct location){0};
    else if (file)
        ref->location = location_at(&file->f_path);
    uint64_t start = ref->location.dentry ? hash_location(ref) : 0,
             text = hash_user_text(ref->text);
    return text ? object_identify(ref, OBJECT_IS_PATH, object_hash(start, text)) : OBJECT_NONE;
}

/* A lock that may be shared is taken to be so among the processes that were forked from one. */
static __always_inline uint64_t identify_lock(struct object_ref *ref,
                                              const struct task_struct___io *task, uint64_t address,
                                              bool is_private)
{
    ref->number = address;
    if (!is_private) {
        uint64_t family = object_hash(task->mm->start_stack, task->mm->end_data);
        return object_identify(ref, OBJECT_IS_SHARED_ADDRESS, object_hash(family, address));
    }
    uint64_t process = object_hash((uint64_t)task->tgid << 32 | (uint32_t)task->self_exec_id,
                                   task->group_leader->start_time);
    return object_identify(ref, OBJECT_IS_ADDRESS, object_hash(process, address));
}

/* Fills in what is in the process's memory, or behind the argument at `position`. */
static __always_inline void read_indirect(struct object_request *request,
                                          const struct pt_regs___io *regs,
                                          const struct syscall_traits *traits, bool is_32_bit)
{
    enum syscall_use use = traits->use;
    uint64_t next =
        syscall_argument(regs, use == USE_SEND_TO ? 4 : traits->argument + 1U, is_32_bit);
    if (use == USE_PATH_AT) {
        request->path = next;
    } else if (use == USE_SEND_MESSAGE) {
        bpf_probe_read_user(&request->socket_address, is_32_bit ? 4 : 8, (const void *)next);
    } else if (use == USE_POLL) {
        const void *list = (const void *)syscall_argument(regs, 0, is_32_bit);
        if (next != 1 || bpf_probe_read_user(&request->descriptor, sizeof(int32_t), list))
            request->descriptor = -1;
    } else {
        request->socket_address = next;
        request->connects = use == USE_CONNECT;
    }
}

/*
 * The id of what the task's system call works on, or OBJECT_NONE. It fills `ref` for
 * object_describe(). Only the current task's memory can be read, so for another there are no paths.
 */
static __always_inline uint64_t object_of_syscall(struct object_ref *ref, const void *any_task,
                                                  int64_t number, bool is_32_bit, bool is_current)
{
    const struct task_struct___io *task = any_task;
    const struct syscall_traits *traits = traits_of((uint64_t)number, is_32_bit);
    enum syscall_use use = traits->use;
    if (use == USE_NONE ||
        (!is_current && (use == USE_PATH || use == USE_PATH_AT || use == USE_POLL)))
        return OBJECT_NONE;
    const struct pt_regs___io *regs = (const void *)bpf_task_pt_regs((void *)any_task);
    uint64_t argument = syscall_argument(regs, traits->argument, is_32_bit);
    *ref = (struct object_ref){0};
    if (use == USE_LOCK)
        return identify_lock(ref, task, syscall_argument(regs, 0, is_32_bit),
                             argument & PRIVATE_FUTEX);
    if (use == USE_MAPPED && syscall_argument(regs, 3, is_32_bit) & ANONYMOUS_MEMORY)
        return OBJECT_NONE;
    const struct fdtable___io *table = task->files->fdt;
    struct object_request request = {.files = (uint64_t)table->fd,
                                     .file_count = table->max_fds,
                                     .descriptor = (int32_t)argument};
    if (use == USE_PATH) {
        request.path = argument;
        request.descriptor = CURRENT_DIRECTORY;
    } else if (is_current && use != USE_DESCRIPTOR && use != USE_MAPPED) {
        read_indirect(&request, regs, traits, is_32_bit);
    }
    const struct fs_struct___io *fs = task->fs;
    ref->root = (struct location){(uint64_t)fs->root.mnt, (uint64_t)fs->root.dentry};
    if (request.path && request.descriptor == CURRENT_DIRECTORY)
        ref->location = (struct location){(uint64_t)fs->pwd.mnt, (uint64_t)fs->pwd.dentry};
    return identify_request(ref, &request);
}
