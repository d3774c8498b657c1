/* Finds the very file that a process mapped. Its path is only a hint. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol.h"

/* What the kernel said about the file. */
struct origin {
    const char *path; /* as the process saw it */
    struct build_id build_id;
    uint64_t inode;     /* compared when there is no build-id */
    uint64_t mapped_at; /* nanoseconds since 1970, or 0 when unknown */
};

enum { ANCESTORS = 4 };

/* A thread that had the file mapped, and where. It may have ended since. */
struct process_ref {
    int32_t pid, tid;
    uint64_t start, end;
    bool is_recorded;             /* in a file, so whatever has its PID now is another process */
    uint64_t born;                /* the process, on CLOCK_BOOTTIME; 0 when unknown */
    int32_t ancestors[ANCESTORS]; /* nearest first; one of them may share its root, and live on */
};

/* NULL, with the reason in `failure`, when no file can be shown to be the right one. */
struct elf_file *origin_open(const struct origin *origin, const struct process_ref *process_ref,
                             enum name_failure *failure);

/* A descriptor for a mapped file that is not ELF, verified by its inode; or -1. */
int origin_open_plain(const struct origin *origin, const struct process_ref *process_ref);

/* Where perf keeps a copy of a file that it recorded. `name` is elf or kallsyms. Free with
 * g_free(). */
char *origin_cached_path(const struct build_id *id, const char *name);

/* "/proc/TID" for a thread of the process_ref's process that is still running, or NULL. */
char *process_ref_directory(const struct process_ref *process_ref);
/* "/proc/TID/root" for the process or else for its nearest living ancestor, or NULL. */
char *process_ref_root(const struct process_ref *process_ref);
/* Reads the process's memory. */
bool process_ref_read(const struct process_ref *process_ref, uint64_t address, void *bytes,
                      size_t size);

static inline int64_t nanoseconds(struct timespec time)
{
    return CLAMP(time.tv_sec, INT32_MIN, UINT32_MAX) * INT64_C(1000000000) + time.tv_nsec;
}
