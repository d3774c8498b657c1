/*
 * What each system call works on, and whether its result is a number of bytes. This file is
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

/*
 * EACH(name, number on x86-64, on i386, on arm64, use, argument, moves bytes). The includer defines
 * NO, which stands for the number of a call that a machine lacks.
 */
/* clang-format off */
#define SYSCALL_TABLE(EACH) \
    EACH(read,             0,   3,   63,  USE_DESCRIPTOR, 0, true) \
    EACH(write,            1,   4,   64,  USE_DESCRIPTOR, 0, true) \
    EACH(pread64,          17,  180, 67,  USE_DESCRIPTOR, 0, true) \
    EACH(pwrite64,         18,  181, 68,  USE_DESCRIPTOR, 0, true) \
    EACH(readv,            19,  145, 65,  USE_DESCRIPTOR, 0, true) \
    EACH(writev,           20,  146, 66,  USE_DESCRIPTOR, 0, true) \
    EACH(preadv,           295, 333, 69,  USE_DESCRIPTOR, 0, true) \
    EACH(pwritev,          296, 334, 70,  USE_DESCRIPTOR, 0, true) \
    EACH(preadv2,          327, 378, 286, USE_DESCRIPTOR, 0, true) \
    EACH(pwritev2,         328, 379, 287, USE_DESCRIPTOR, 0, true) \
    EACH(recvfrom,         45,  371, 207, USE_DESCRIPTOR, 0, true) \
    EACH(recvmsg,          47,  372, 212, USE_DESCRIPTOR, 0, true) \
    EACH(sendfile,         40,  187, 71,  USE_DESCRIPTOR, 0, true) \
    EACH(sendfile64,       NO,  239, NO,  USE_DESCRIPTOR, 0, true) \
    EACH(splice,           275, 313, 76,  USE_DESCRIPTOR, 0, true) \
    EACH(tee,              276, 315, 77,  USE_DESCRIPTOR, 0, true) \
    EACH(vmsplice,         278, 316, 75,  USE_DESCRIPTOR, 0, true) \
    EACH(copy_file_range,  326, 377, 285, USE_DESCRIPTOR, 0, true) \
    EACH(getdents,         78,  141, NO,  USE_DESCRIPTOR, 0, true) \
    EACH(getdents64,       217, 220, 61,  USE_DESCRIPTOR, 0, true) \
    EACH(sendto,           44,  369, 206, USE_SEND_TO, 0, true) \
    EACH(sendmsg,          46,  370, 211, USE_SEND_MESSAGE, 0, true) \
    EACH(connect,          42,  362, 203, USE_CONNECT, 0, false) \
    EACH(getrandom,        318, 355, 278, USE_NONE, 0, true) \
    EACH(close,            3,   6,   57,  USE_DESCRIPTOR, 0, false) \
    EACH(fstat,            5,   108, 80,  USE_DESCRIPTOR, 0, false) \
    EACH(fstat64,          NO,  197, NO,  USE_DESCRIPTOR, 0, false) \
    EACH(fstatfs,          138, 100, 44,  USE_DESCRIPTOR, 0, false) \
    EACH(fstatfs64,        NO,  269, NO,  USE_DESCRIPTOR, 0, false) \
    EACH(lseek,            8,   19,  62,  USE_DESCRIPTOR, 0, false) \
    EACH(_llseek,          NO,  140, NO,  USE_DESCRIPTOR, 0, false) \
    EACH(ioctl,            16,  54,  29,  USE_DESCRIPTOR, 0, false) \
    EACH(fcntl,            72,  55,  25,  USE_DESCRIPTOR, 0, false) \
    EACH(fcntl64,          NO,  221, NO,  USE_DESCRIPTOR, 0, false) \
    EACH(flock,            73,  143, 32,  USE_DESCRIPTOR, 0, false) \
    EACH(fsync,            74,  118, 82,  USE_DESCRIPTOR, 0, false) \
    EACH(fdatasync,        75,  148, 83,  USE_DESCRIPTOR, 0, false) \
    EACH(syncfs,           306, 344, 267, USE_DESCRIPTOR, 0, false) \
    EACH(sync_file_range,  277, 314, 84,  USE_DESCRIPTOR, 0, false) \
    EACH(ftruncate,        77,  93,  46,  USE_DESCRIPTOR, 0, false) \
    EACH(ftruncate64,      NO,  194, NO,  USE_DESCRIPTOR, 0, false) \
    EACH(fallocate,        285, 324, 47,  USE_DESCRIPTOR, 0, false) \
    EACH(fadvise64,        221, 250, 223, USE_DESCRIPTOR, 0, false) \
    EACH(fadvise64_64,     NO,  272, NO,  USE_DESCRIPTOR, 0, false) \
    EACH(readahead,        187, 225, 213, USE_DESCRIPTOR, 0, false) \
    EACH(cachestat,        451, 451, 451, USE_DESCRIPTOR, 0, false) \
    EACH(fchdir,           81,  133, 50,  USE_DESCRIPTOR, 0, false) \
    EACH(fchmod,           91,  94,  52,  USE_DESCRIPTOR, 0, false) \
    EACH(fchown,           93,  95,  55,  USE_DESCRIPTOR, 0, false) \
    EACH(fchown32,         NO,  207, NO,  USE_DESCRIPTOR, 0, false) \
    EACH(fgetxattr,        193, 231, 10,  USE_DESCRIPTOR, 0, false) \
    EACH(fsetxattr,        190, 228, 7,   USE_DESCRIPTOR, 0, false) \
    EACH(flistxattr,       196, 234, 13,  USE_DESCRIPTOR, 0, false) \
    EACH(fremovexattr,     199, 237, 16,  USE_DESCRIPTOR, 0, false) \
    EACH(dup,              32,  41,  23,  USE_DESCRIPTOR, 0, false) \
    EACH(dup2,             33,  63,  NO,  USE_DESCRIPTOR, 0, false) \
    EACH(dup3,             292, 330, 24,  USE_DESCRIPTOR, 0, false) \
    EACH(accept,           43,  NO,  202, USE_DESCRIPTOR, 0, false) \
    EACH(accept4,          288, 364, 242, USE_DESCRIPTOR, 0, false) \
    EACH(bind,             49,  361, 200, USE_DESCRIPTOR, 0, false) \
    EACH(listen,           50,  363, 201, USE_DESCRIPTOR, 0, false) \
    EACH(shutdown,         48,  373, 210, USE_DESCRIPTOR, 0, false) \
    EACH(getsockname,      51,  367, 204, USE_DESCRIPTOR, 0, false) \
    EACH(getpeername,      52,  368, 205, USE_DESCRIPTOR, 0, false) \
    EACH(getsockopt,       55,  365, 209, USE_DESCRIPTOR, 0, false) \
    EACH(setsockopt,       54,  366, 208, USE_DESCRIPTOR, 0, false) \
    EACH(sendmmsg,         307, 345, 269, USE_DESCRIPTOR, 0, false) \
    EACH(recvmmsg,         299, 337, 243, USE_DESCRIPTOR, 0, false) \
    EACH(epoll_wait,       232, 256, NO,  USE_DESCRIPTOR, 0, false) \
    EACH(epoll_pwait,      281, 319, 22,  USE_DESCRIPTOR, 0, false) \
    EACH(epoll_pwait2,     441, 441, 441, USE_DESCRIPTOR, 0, false) \
    EACH(io_uring_enter,   426, 426, 426, USE_DESCRIPTOR, 0, false) \
    EACH(timerfd_settime,  286, 325, 86,  USE_DESCRIPTOR, 0, false) \
    EACH(mq_timedsend,     242, 279, 182, USE_DESCRIPTOR, 0, false) \
    EACH(mq_timedreceive,  243, 280, 183, USE_DESCRIPTOR, 0, false) \
    EACH(epoll_ctl,        233, 255, 21,  USE_DESCRIPTOR, 2, false) \
    EACH(mmap,             9,   NO,  222, USE_MAPPED, 4, false) \
    EACH(mmap2,            NO,  192, NO,  USE_MAPPED, 4, false) \
    EACH(poll,             7,   168, NO,  USE_POLL, 0, false) \
    EACH(ppoll,            271, 309, 73,  USE_POLL, 0, false) \
    EACH(ppoll_time64,     NO,  414, NO,  USE_POLL, 0, false) \
    EACH(open,             2,   5,   NO,  USE_PATH, 0, false) \
    EACH(creat,            85,  8,   NO,  USE_PATH, 0, false) \
    EACH(stat,             4,   106, NO,  USE_PATH, 0, false) \
    EACH(stat64,           NO,  195, NO,  USE_PATH, 0, false) \
    EACH(lstat,            6,   107, NO,  USE_PATH, 0, false) \
    EACH(lstat64,          NO,  196, NO,  USE_PATH, 0, false) \
    EACH(statfs,           137, 99,  43,  USE_PATH, 0, false) \
    EACH(statfs64,         NO,  268, NO,  USE_PATH, 0, false) \
    EACH(access,           21,  33,  NO,  USE_PATH, 0, false) \
    EACH(truncate,         76,  92,  45,  USE_PATH, 0, false) \
    EACH(truncate64,       NO,  193, NO,  USE_PATH, 0, false) \
    EACH(chdir,            80,  12,  49,  USE_PATH, 0, false) \
    EACH(chroot,           161, 61,  51,  USE_PATH, 0, false) \
    EACH(mkdir,            83,  39,  NO,  USE_PATH, 0, false) \
    EACH(rmdir,            84,  40,  NO,  USE_PATH, 0, false) \
    EACH(mknod,            133, 14,  NO,  USE_PATH, 0, false) \
    EACH(rename,           82,  38,  NO,  USE_PATH, 0, false) \
    EACH(link,             86,  9,   NO,  USE_PATH, 0, false) \
    EACH(unlink,           87,  10,  NO,  USE_PATH, 0, false) \
    EACH(readlink,         89,  85,  NO,  USE_PATH, 0, false) \
    EACH(chmod,            90,  15,  NO,  USE_PATH, 0, false) \
    EACH(chown,            92,  182, NO,  USE_PATH, 0, false) \
    EACH(chown32,          NO,  212, NO,  USE_PATH, 0, false) \
    EACH(lchown,           94,  16,  NO,  USE_PATH, 0, false) \
    EACH(lchown32,         NO,  198, NO,  USE_PATH, 0, false) \
    EACH(utime,            132, 30,  NO,  USE_PATH, 0, false) \
    EACH(utimes,           235, 271, NO,  USE_PATH, 0, false) \
    EACH(getxattr,         191, 229, 8,   USE_PATH, 0, false) \
    EACH(lgetxattr,        192, 230, 9,   USE_PATH, 0, false) \
    EACH(setxattr,         188, 226, 5,   USE_PATH, 0, false) \
    EACH(lsetxattr,        189, 227, 6,   USE_PATH, 0, false) \
    EACH(listxattr,        194, 232, 11,  USE_PATH, 0, false) \
    EACH(llistxattr,       195, 233, 12,  USE_PATH, 0, false) \
    EACH(removexattr,      197, 235, 14,  USE_PATH, 0, false) \
    EACH(lremovexattr,     198, 236, 15,  USE_PATH, 0, false) \
    EACH(execve,           59,  11,  221, USE_PATH, 0, false) \
    EACH(umount2,          166, 52,  39,  USE_PATH, 0, false) \
    EACH(symlink,          88,  83,  NO,  USE_PATH, 1, false) \
    EACH(mount,            165, 21,  40,  USE_PATH, 1, false) \
    EACH(inotify_add_watch,254, 292, 27,  USE_PATH, 1, false) \
    EACH(openat,           257, 295, 56,  USE_PATH_AT, 0, false) \
    EACH(openat2,          437, 437, 437, USE_PATH_AT, 0, false) \
    EACH(newfstatat,       262, NO,  79,  USE_PATH_AT, 0, false) \
    EACH(fstatat64,        NO,  300, NO,  USE_PATH_AT, 0, false) \
    EACH(statx,            332, 383, 291, USE_PATH_AT, 0, false) \
    EACH(faccessat,        269, 307, 48,  USE_PATH_AT, 0, false) \
    EACH(faccessat2,       439, 439, 439, USE_PATH_AT, 0, false) \
    EACH(mkdirat,          258, 296, 34,  USE_PATH_AT, 0, false) \
    EACH(mknodat,          259, 297, 33,  USE_PATH_AT, 0, false) \
    EACH(unlinkat,         263, 301, 35,  USE_PATH_AT, 0, false) \
    EACH(renameat,         264, 302, 38,  USE_PATH_AT, 0, false) \
    EACH(renameat2,        316, 353, 276, USE_PATH_AT, 0, false) \
    EACH(linkat,           265, 303, 37,  USE_PATH_AT, 0, false) \
    EACH(readlinkat,       267, 305, 78,  USE_PATH_AT, 0, false) \
    EACH(fchmodat,         268, 306, 53,  USE_PATH_AT, 0, false) \
    EACH(fchmodat2,        452, 452, 452, USE_PATH_AT, 0, false) \
    EACH(fchownat,         260, 298, 54,  USE_PATH_AT, 0, false) \
    EACH(utimensat,        280, 320, 88,  USE_PATH_AT, 0, false) \
    EACH(utimensat_time64, NO,  412, NO,  USE_PATH_AT, 0, false) \
    EACH(execveat,         322, 358, 281, USE_PATH_AT, 0, false) \
    EACH(symlinkat,        266, 304, 36,  USE_PATH_AT, 1, false) \
    EACH(futex,            202, 240, 98,  USE_LOCK, 1, false) \
    EACH(futex_time64,     NO,  422, NO,  USE_LOCK, 1, false) \
    EACH(futex_wait,       455, 455, 455, USE_LOCK, 3, false) \
    EACH(futex_wake,       454, 454, 454, USE_LOCK, 3, false)
/* clang-format on */
