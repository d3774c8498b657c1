/*
 * Runs in the kernel before each sample of a system call's entry, and writes the strings that its
 * arguments point to into the CPU's ring. The link's cookie has a bit for each such argument.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "engine/capture/strings_protocol.h"

char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct argument_string));
} scratch SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(uint32_t));
} outputs SEC(".maps");

int viewer_strings(char *context);
SEC("tracepoint") int viewer_strings(char *context)
{
    uint32_t first = 0;
    struct argument_string *string = bpf_map_lookup_elem(&scratch, &first);
    uint64_t wanted = bpf_get_attach_cookie(context);
    for (uint32_t i = 0; string && i < SYSCALL_ARGUMENT_COUNT; i++) {
        const void *address = NULL;
        if (!(wanted >> i & 1))
            continue;
        /* The kernel refuses a direct read beyond the arguments of the shortest call. */
        bpf_probe_read_kernel(&address, sizeof address,
                              context + FIRST_ARGUMENT_OFFSET + i * sizeof address);
        uint64_t size = (uint64_t)bpf_probe_read_user_str(string->text, LONGEST_STRING, address);
        if (size > LONGEST_STRING)
            size = 0;
        /* An unreadable one is still written, so that the last call's is not taken for it. */
        string->argument = size ? i : i + SYSCALL_ARGUMENT_COUNT;
        bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, string,
                              sizeof string->argument + size);
    }
    return 1; /* zero would drop the sample */
}
