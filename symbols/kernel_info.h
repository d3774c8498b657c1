/* Which kernel was sampled, where it lay in memory, and the files that the user gave for it. */
#pragma once

#include "symbols/elf_file.h"

struct kernel_info {
    struct build_id build_id; /* of size 0 when it is not known */
    /*
     * KASLR moves the whole image at each boot, so one symbol's address tells where all are. A
     * recording names that symbol. Without `reference`, a list of symbols has to tell.
     */
    const char *reference;
    uint64_t reference_address;

    const char *vmlinux;  /* or NULL, to look in the usual places */
    const char *kallsyms; /* in place of the source's own list, or NULL */
};
