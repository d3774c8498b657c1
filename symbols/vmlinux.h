/* The kernel's own ELF file: its code, its lines, and names that do not depend on one boot. */
#pragma once

#include "symbols/binary.h"
#include "symbols/kernel_info.h"

struct vmlinux {
    struct binary *binary; /* the caller's to close; NULL when the file is of no use */
    uint64_t shift;        /* from an address in the file to the one that it had in memory */
};

enum vmlinux_failure {
    VMLINUX_OPENED,
    VMLINUX_UNREADABLE, /* errno says why */
    VMLINUX_NOT_ELF,
    VMLINUX_UNVERIFIED, /* the sampled kernel's build-id is not known */
    VMLINUX_OTHER_KERNEL,
    VMLINUX_STRIPPED,
    VMLINUX_NOT_PLACED, /* nothing tells where the sampled kernel lay */
    VMLINUX_HELPER_FAILED,
};

/*
 * Opens `path` if it is that kernel's file. `kallsyms` is the source's own list, or NULL. It calls
 * the helper. `vmlinux` is all zeroes after a failure.
 */
enum vmlinux_failure vmlinux_open(struct vmlinux *vmlinux, struct binary_cache *cache,
                                  const char *path, const struct kernel_info *kernel,
                                  const char *kallsyms);
/* Opens the file that the user gave, or else one from where distributions put them. */
struct vmlinux vmlinux_find(struct binary_cache *cache, const struct kernel_info *kernel,
                            const char *kallsyms);
/* Translates an address in memory to the file's. False outside its code, as in a module. */
bool vmlinux_address(const struct vmlinux *vmlinux, uint64_t sampled, uint64_t *address);
