/* Finds the very file that a process mapped. Its path is only a hint. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol.h"

/* What the kernel said about the file. */
struct origin {
    const char *path; /* as the process saw it */
    struct build_id build_id;
    uint64_t inode;     /* compared when there is no build-id */
    uint64_t mapped_at; /* seconds since 1970, or 0 when unknown */
};

/* A thread that had the file mapped, and where. It may have ended since. */
struct witness {
    int32_t pid, tid;
    uint64_t start, end;
};

/* NULL, with the reason in `gap`, when no file can be shown to be the right one. */
struct elf_file *origin_open(const struct origin *origin, const struct witness *witness,
                             enum gap *gap);

/* "/proc/TID" for a thread of the witness's process that is still running, or NULL. */
char *witness_directory(const struct witness *witness);
