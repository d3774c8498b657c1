#include "engine/model/syscalls.h"

#include <elf.h>
#include <glib.h>
#include <seccomp.h>

enum { FIRST_RECENT = 451 };

/* Calls that libseccomp 2.5.4 lacks. From 424 on, all of these architectures number them alike. */
static const char *const recent[] = {
    "cachestat",         "fchmodat2",         "map_shadow_stack", "futex_wake",
    "futex_wait",        "futex_requeue",     "statmount",        "listmount",
    "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
    "setxattrat",        "getxattrat",        "listxattrat",      "removexattrat",
    "open_tree_attr",    "file_getattr",      "file_setattr",     "listns",
    "rseq_slice_yield",
};

char *syscall_name(unsigned machine, uint64_t value)
{
    int32_t number = (int32_t)value;
    bool is_32_bit = value == syscall_value(value, true);
    /* libseccomp gives negative numbers meanings of its own. */
    if (number >= 0 && value == syscall_value(value, is_32_bit) &&
        (machine == EM_X86_64 || machine == EM_AARCH64)) {
        uint32_t x86 = is_32_bit ? SCMP_ARCH_X86 : SCMP_ARCH_X86_64,
                 arm = is_32_bit ? SCMP_ARCH_ARM : SCMP_ARCH_AARCH64;
        char *name = seccomp_syscall_resolve_num_arch(machine == EM_X86_64 ? x86 : arm, number);
        if (name)
            return name;
        if (number >= FIRST_RECENT && number < FIRST_RECENT + (int)G_N_ELEMENTS(recent))
            return g_strdup(recent[number - FIRST_RECENT]);
    }
    return g_strdup_printf("syscall %d", number);
}
