/* Looks up one kernel symbol. It is attached to nothing, and runs only when viewer calls it. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "engine/capture/kernel_symbols_protocol.h"

char licence[] SEC("license") = "Dual MIT/GPL";

int viewer_symbols(struct symbol_question *asked);
SEC("syscall") int viewer_symbols(struct symbol_question *asked)
{
    static const char with_offset_and_size[] = "%pS";
    /* Older kernels let no helper touch the context. */
    struct symbol_question question = *asked;
    if (question.address)
        bpf_snprintf(question.text, sizeof question.text, with_offset_and_size,
                     (__u64 *)&question.address, sizeof question.address);
    else
        bpf_kallsyms_lookup_name(question.text, sizeof question.text, 0,
                                 (__u64 *)&question.address);
    *asked = question;
    return 0;
}
