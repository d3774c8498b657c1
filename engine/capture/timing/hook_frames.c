#include "engine/capture/timing/hook_frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/model/timing.h"

enum { TRACEPOINT_FRAMES = 2 }; /* the program's, and that of the kernel's function that runs it */

#define SCHEDULER_START "__sched_text_start"
#define SCHEDULER_END "__sched_text_end"

static const char *const iterators[HOOK_ITERATORS] = {"__traceiter_sched_waking",
                                                      "__traceiter_sched_exit_tp"};

struct hook_code hook_code_ask(struct kernel_symbols *symbols)
{
    struct hook_code code = {.scheduler = {kernel_symbols_address_of(symbols, SCHEDULER_START),
                                           kernel_symbols_address_of(symbols, SCHEDULER_END)}};
    for (size_t i = 0; i < HOOK_ITERATORS; i++) {
        struct symbol found;
        if (kernel_symbols_find(symbols, kernel_symbols_address_of(symbols, iterators[i]), &found))
            code.iterators[i] = (struct code_range){found.start, found.start + found.size};
    }
    return code;
}

/* The list is in the order of addresses, and the scheduler comes after the iterators. */
struct hook_code hook_code_read(const char *kallsyms)
{
    struct hook_code code = {0};
    FILE *list = fopen(kallsyms, "re");
    char line[1024];
    while (list && !code.scheduler.end && fgets(line, sizeof line, list)) {
        uint64_t address = strtoull(line, NULL, 16);
        const char *name = (strrchr(g_strchomp(line), ' ') ?: " ") + 1;
        for (size_t i = 0; i < HOOK_ITERATORS; i++) {
            struct code_range *range = &code.iterators[i];
            if (g_str_equal(name, iterators[i]))
                range->start = range->end = address;
            else if (range->start && range->end == range->start)
                range->end = address;
        }
        if (g_str_equal(name, SCHEDULER_START))
            code.scheduler.start = address;
        else if (g_str_equal(name, SCHEDULER_END))
            code.scheduler.end = address;
    }
    g_clear_pointer(&list, fclose);
    return code;
}

static bool is_within(struct code_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static bool is_in_iterator(const struct hook_code *code, uint64_t address)
{
    for (size_t i = 0; i < HOOK_ITERATORS; i++)
        if (is_within(code->iterators[i], address))
            return true;
    return false;
}

/* Keeps the kernel's frames from `first` on, but for the iterators' and those within `unwanted`. */
static void keep_frames(struct sample_record *record, size_t first, const struct hook_code *code,
                        struct code_range unwanted)
{
    struct sampled_stack *stack = (struct sampled_stack *)sample_stack(record);
    if (stack->kernel_depth <= first)
        return;
    uint16_t kept = 0;
    for (size_t i = first; i < stack->kernel_depth; i++) {
        bool is_the_last_left = !kept && i + 1 == stack->kernel_depth;
        uint64_t address = stack->words[i];
        if (is_the_last_left || !(is_in_iterator(code, address) || is_within(unwanted, address)))
            stack->words[kept++] = address;
    }
    const uint64_t *rest = stack->words + stack->kernel_depth;
    const uint8_t *end = (const uint8_t *)sampled_copy(stack) + stack->copy_size;
    memmove(stack->words + kept, rest, (size_t)(end - (const uint8_t *)rest));
    stack->kernel_depth = kept;
    /* It was a return address. */
    record->ip = --stack->words[0];
}

void hook_frames_remove(struct sample_record *record, const struct hook_code *code,
                        bool probes_switches)
{
    const struct timing_header *header = (const void *)(record + 1);
    const struct timing_sum *first = (const void *)(header + 1);
    if (!record->has_stack || record->raw_size < sizeof *header + sizeof *first)
        return;
    const struct sampled_stack *stack = sample_stack(record);
    if (header->message == MESSAGE_WAKEUP) {
        keep_frames(record, TRACEPOINT_FRAMES, code, (struct code_range){0});
    } else if (first->key.timed == TIMED_SYSCALL && stack->user_depth) {
        /* On the way out of a system call, nothing else is left of the kernel's part. */
        record->mode = MODE_USER;
        record->ip = sampled_user_chain(stack)[0];
    } else {
        keep_frames(record, probes_switches ? 0 : TRACEPOINT_FRAMES, code, code->scheduler);
    }
}
