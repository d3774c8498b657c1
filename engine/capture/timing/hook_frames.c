#include "engine/capture/timing/hook_frames.h"

#include <string.h>

#include "engine/model/timing.h"

enum { TRACEPOINT_FRAMES = 2 }; /* the program's, and that of the kernel's function that runs it */

void hook_frames_remove(struct sample_record *record, bool probes_switches)
{
    const struct timing_header *header = (const void *)(record + 1);
    const struct timing_sum *first = (const void *)(header + 1);
    if (!record->has_stack || record->raw_size < sizeof *header + sizeof *first)
        return;
    struct sampled_stack *stack = (struct sampled_stack *)sample_stack(record);
    bool is_wakeup = header->message == MESSAGE_WAKEUP;
    /* On the way out of a system call, nothing else is left of the kernel's part. */
    if (!is_wakeup && first->key.timed == TIMED_SYSCALL && stack->user_depth) {
        record->mode = MODE_USER;
        record->ip = sampled_user_chain(stack)[0];
    } else if ((is_wakeup || !probes_switches) && stack->kernel_depth > TRACEPOINT_FRAMES) {
        const uint64_t *kept = stack->words + TRACEPOINT_FRAMES;
        const uint8_t *end = (const uint8_t *)sampled_copy(stack) + stack->copy_size;
        memmove(stack->words, kept, (size_t)(end - (const uint8_t *)kept));
        stack->kernel_depth -= TRACEPOINT_FRAMES;
        /* It was a return address. */
        record->ip = --stack->words[0];
    }
}
