/*
 * What each system call works on, and what else it does. This file is
 * compiled for the kernel and for tests, and uses nothing of libc.
 */
#pragma once

/* What the table's argument is. Positions count from 0. */
enum syscall_use {
    USE_NONE,
    USE_DESCRIPTOR,
    USE_MAPPED,       /* a descriptor, unless the flags before it ask for anonymous memory */
    USE_CONNECT,      /* a socket, followed by an address */
    USE_SEND_TO,      /* a socket; the fifth argument may be an address */
    USE_SEND_MESSAGE, /* a socket, followed by a message that may start with an address */
    USE_POLL,         /* a list of descriptors, followed by its length */
    USE_PATH,
    USE_PATH_AT, /* a directory's descriptor, followed by a path */
    USE_LOCK,    /* the flags of the futex whose address is the first argument */
};

enum syscall_effect {
    ANY_EFFECT,
    LEAVES_DESCRIPTORS, /* each that is open stands for the same object afterwards */
    MOVES_BYTES,        /* likewise, and a positive result is their number */
    SENDS,              /* as MOVES_BYTES, to what may be a peer */
    RECEIVES,           /* as MOVES_BYTES, from what may be one */
    CLOSES,             /* as LEAVES_DESCRIPTORS, but for the one that it works on */
};

/*
 * EACH(name, number on x86-64, on i386, on arm64, use, argument, effect). The includer defines
 * NO, which stands for the number of a call that a machine lacks.
 */
/* clang-format off */
#define SYSCALL_TABLE(EACH) \
    EACH(read,             0,   3,   63,  USE_DESCRIPTOR, 0, RECEIVES) \
    EACH(write,            1,   4,   64,  USE_DESCRIPTOR, 0, SENDS) \
    EACH(pread64,          17,  180, 67,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(pwrite64,         18,  181, 68,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(readv,            19,  145, 65,  USE_DESCRIPTOR, 0, RECEIVES) \
    EACH(writev,           20,  146, 66,  USE_DESCRIPTOR, 0, SENDS) \
    EACH(preadv,           295, 333, 69,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(pwritev,          296, 334, 70,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(preadv2,          327, 378, 286, USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(pwritev2,         328, 379, 287, USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(recvfrom,         45,  371, 207, USE_DESCRIPTOR, 0, RECEIVES) \
    EACH(recvmsg,          47,  372, 212, USE_DESCRIPTOR, 0, RECEIVES) \
    EACH(sendfile,         40,  187, 71,  USE_DESCRIPTOR, 0, SENDS) \
    EACH(sendfile64,       NO,  239, NO,  USE_DESCRIPTOR, 0, SENDS) \
    EACH(splice,           275, 313, 76,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(tee,              276, 315, 77,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(vmsplice,         278, 316, 75,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(copy_file_range,  326, 377, 285, USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(getdents,         78,  141, NO,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(getdents64,       217, 220, 61,  USE_DESCRIPTOR, 0, MOVES_BYTES) \
    EACH(sendto,           44,  369, 206, USE_SEND_TO, 0, SENDS) \
    EACH(sendmsg,          46,  370, 211, USE_SEND_MESSAGE, 0, SENDS) \
    EACH(connect,          42,  362, 203, USE_CONNECT, 0, ANY_EFFECT) \
    EACH(getrandom,        318, 355, 278, USE_NONE, 0, MOVES_BYTES) \
    EACH(close,            3,   6,   57,  USE_DESCRIPTOR, 0, CLOSES) \
    EACH(fstat,            5,   108, 80,  USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(fstat64,          NO,  197, NO,  USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(fstatfs,          138, 100, 44,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fstatfs64,        NO,  269, NO,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(lseek,            8,   19,  62,  USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(_llseek,          NO,  140, NO,  USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(ioctl,            16,  54,  29,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fcntl,            72,  55,  25,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fcntl64,          NO,  221, NO,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(flock,            73,  143, 32,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fsync,            74,  118, 82,  USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(fdatasync,        75,  148, 83,  USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(syncfs,           306, 344, 267, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(sync_file_range,  277, 314, 84,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(ftruncate,        77,  93,  46,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(ftruncate64,      NO,  194, NO,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fallocate,        285, 324, 47,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fadvise64,        221, 250, 223, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fadvise64_64,     NO,  272, NO,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(readahead,        187, 225, 213, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(cachestat,        451, 451, 451, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fchdir,           81,  133, 50,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fchmod,           91,  94,  52,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fchown,           93,  95,  55,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fchown32,         NO,  207, NO,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fgetxattr,        193, 231, 10,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fsetxattr,        190, 228, 7,   USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(flistxattr,       196, 234, 13,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(fremovexattr,     199, 237, 16,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(dup,              32,  41,  23,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(dup2,             33,  63,  NO,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(dup3,             292, 330, 24,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(accept,           43,  NO,  202, USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(accept4,          288, 364, 242, USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(bind,             49,  361, 200, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(listen,           50,  363, 201, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(shutdown,         48,  373, 210, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(getsockname,      51,  367, 204, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(getpeername,      52,  368, 205, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(getsockopt,       55,  365, 209, USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(setsockopt,       54,  366, 208, USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(sendmmsg,         307, 345, 269, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(recvmmsg,         299, 337, 243, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(epoll_wait,       232, 256, NO,  USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(epoll_pwait,      281, 319, 22,  USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(epoll_pwait2,     441, 441, 441, USE_DESCRIPTOR, 0, LEAVES_DESCRIPTORS) \
    EACH(io_uring_enter,   426, 426, 426, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(timerfd_settime,  286, 325, 86,  USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(mq_timedsend,     242, 279, 182, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(mq_timedreceive,  243, 280, 183, USE_DESCRIPTOR, 0, ANY_EFFECT) \
    EACH(epoll_ctl,        233, 255, 21,  USE_DESCRIPTOR, 2, LEAVES_DESCRIPTORS) \
    EACH(mmap,             9,   NO,  222, USE_MAPPED, 4, ANY_EFFECT) \
    EACH(mmap2,            NO,  192, NO,  USE_MAPPED, 4, ANY_EFFECT) \
    EACH(poll,             7,   168, NO,  USE_POLL, 0, LEAVES_DESCRIPTORS) \
    EACH(ppoll,            271, 309, 73,  USE_POLL, 0, LEAVES_DESCRIPTORS) \
    EACH(ppoll_time64,     NO,  414, NO,  USE_POLL, 0, ANY_EFFECT) \
    EACH(open,             2,   5,   NO,  USE_PATH, 0, LEAVES_DESCRIPTORS) \
    EACH(creat,            85,  8,   NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(stat,             4,   106, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(stat64,           NO,  195, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(lstat,            6,   107, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(lstat64,          NO,  196, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(statfs,           137, 99,  43,  USE_PATH, 0, ANY_EFFECT) \
    EACH(statfs64,         NO,  268, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(access,           21,  33,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(truncate,         76,  92,  45,  USE_PATH, 0, ANY_EFFECT) \
    EACH(truncate64,       NO,  193, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(chdir,            80,  12,  49,  USE_PATH, 0, ANY_EFFECT) \
    EACH(chroot,           161, 61,  51,  USE_PATH, 0, ANY_EFFECT) \
    EACH(mkdir,            83,  39,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(rmdir,            84,  40,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(mknod,            133, 14,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(rename,           82,  38,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(link,             86,  9,   NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(unlink,           87,  10,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(readlink,         89,  85,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(chmod,            90,  15,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(chown,            92,  182, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(chown32,          NO,  212, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(lchown,           94,  16,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(lchown32,         NO,  198, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(utime,            132, 30,  NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(utimes,           235, 271, NO,  USE_PATH, 0, ANY_EFFECT) \
    EACH(getxattr,         191, 229, 8,   USE_PATH, 0, ANY_EFFECT) \
    EACH(lgetxattr,        192, 230, 9,   USE_PATH, 0, ANY_EFFECT) \
    EACH(setxattr,         188, 226, 5,   USE_PATH, 0, ANY_EFFECT) \
    EACH(lsetxattr,        189, 227, 6,   USE_PATH, 0, ANY_EFFECT) \
    EACH(listxattr,        194, 232, 11,  USE_PATH, 0, ANY_EFFECT) \
    EACH(llistxattr,       195, 233, 12,  USE_PATH, 0, ANY_EFFECT) \
    EACH(removexattr,      197, 235, 14,  USE_PATH, 0, ANY_EFFECT) \
    EACH(lremovexattr,     198, 236, 15,  USE_PATH, 0, ANY_EFFECT) \
    EACH(execve,           59,  11,  221, USE_PATH, 0, ANY_EFFECT) \
    EACH(umount2,          166, 52,  39,  USE_PATH, 0, ANY_EFFECT) \
    EACH(symlink,          88,  83,  NO,  USE_PATH, 1, ANY_EFFECT) \
    EACH(mount,            165, 21,  40,  USE_PATH, 1, ANY_EFFECT) \
    EACH(inotify_add_watch,254, 292, 27,  USE_PATH, 1, ANY_EFFECT) \
    EACH(openat,           257, 295, 56,  USE_PATH_AT, 0, LEAVES_DESCRIPTORS) \
    EACH(openat2,          437, 437, 437, USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(newfstatat,       262, NO,  79,  USE_PATH_AT, 0, LEAVES_DESCRIPTORS) \
    EACH(fstatat64,        NO,  300, NO,  USE_PATH_AT, 0, LEAVES_DESCRIPTORS) \
    EACH(statx,            332, 383, 291, USE_PATH_AT, 0, LEAVES_DESCRIPTORS) \
    EACH(faccessat,        269, 307, 48,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(faccessat2,       439, 439, 439, USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(mkdirat,          258, 296, 34,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(mknodat,          259, 297, 33,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(unlinkat,         263, 301, 35,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(renameat,         264, 302, 38,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(renameat2,        316, 353, 276, USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(linkat,           265, 303, 37,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(readlinkat,       267, 305, 78,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(fchmodat,         268, 306, 53,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(fchmodat2,        452, 452, 452, USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(fchownat,         260, 298, 54,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(utimensat,        280, 320, 88,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(utimensat_time64, NO,  412, NO,  USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(execveat,         322, 358, 281, USE_PATH_AT, 0, ANY_EFFECT) \
    EACH(symlinkat,        266, 304, 36,  USE_PATH_AT, 1, ANY_EFFECT) \
    EACH(futex,            202, 240, 98,  USE_LOCK, 1, LEAVES_DESCRIPTORS) \
    EACH(futex_time64,     NO,  422, NO,  USE_LOCK, 1, ANY_EFFECT) \
    EACH(futex_wait,       455, 455, 455, USE_LOCK, 3, ANY_EFFECT) \
    EACH(futex_wake,       454, 454, 454, USE_LOCK, 3, ANY_EFFECT)
/* clang-format on */
