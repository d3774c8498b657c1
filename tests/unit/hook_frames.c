/* Which of the kernel's frames a timer's stacks lose. */
#include "engine/capture/timing/hook_frames.h"

#include "engine/model/timing.h"
#include "tests/support/testing.h"

enum { PROGRAM = 0x9000, RUNNER = 0x1010, USER = 0x400000 };

static const char kallsyms[] = "1000 T bpf_trace_run1\n"
                               "2000 T __traceiter_sched_waking\n"
                               "2000 t an_alias\n"
                               "2100 T __traceiter_sched_exit_tp\n"
                               "2200 T try_to_wake_up\n"
                               "3000 T futex_wait\n"
                               "5000 T __sched_text_start\n"
                               "5000 t __schedule\n"
                               "5100 T mutex_unlock\n"
                               "6000 T __sched_text_end\n";

/* The kernel's frames that are left of `chain`, which ends with 0, in hexadecimal. */
static const char *left_of(const char *list, enum timing_message message, bool probes_switches,
                           const uint64_t *chain)
{
    struct hook_code code = hook_code_read(scratch_file("kallsyms", list));
    g_autofree struct sample_record *record = g_malloc0(RECORD_MAX_SIZE);
    struct timing_header *header = (void *)(record + 1);
    *header = (struct timing_header){.message = message, .count = 1};
    ((struct timing_sum *)(header + 1))->key.timed = TIMED_BLOCKED;
    record->raw_size = sizeof *header + sizeof(struct timing_sum);
    record->has_stack = true;
    struct sampled_stack *stack = (void *)sample_stack(record);
    while (*chain)
        stack->words[stack->kernel_depth++] = *chain++;
    stack->words[stack->kernel_depth] = USER;
    stack->user_depth = 1;

    hook_frames_remove(record, &code, probes_switches);
    assert_int_equal(sampled_user_chain(stack)[0], USER);
    assert_int_equal(record->ip, stack->words[0]);
    const char *text = "";
    for (size_t i = 0; i < stack->kernel_depth; i++)
        text = format("%s %x", text, (unsigned)stack->words[i]);
    return text;
}

#define CHAIN(...) ((const uint64_t[]){__VA_ARGS__, 0})

TEST(a_wait_has_one_stack_whichever_hook_took_it)
{
    const uint64_t *alone = CHAIN(PROGRAM, RUNNER, 0x5010, 0x3011, 0x3020);
    const uint64_t *among_others = CHAIN(PROGRAM, RUNNER, 0x2110, 0x5010, 0x3011, 0x5110, 0x3020);
    assert_string_equal(left_of(kallsyms, MESSAGE_SUMS, false, alone), " 3010 3020");
    assert_string_equal(left_of(kallsyms, MESSAGE_SUMS, false, among_others), " 3010 3020");
    assert_string_equal(left_of(kallsyms, MESSAGE_SUMS, true, alone + 2), " 3010 3020");
    assert_string_equal(left_of(kallsyms, MESSAGE_SUMS, true, CHAIN(0x5010, 0x5021)), " 5020");
}

TEST(a_waker_loses_only_the_frames_of_the_hook)
{
    const uint64_t *chain = CHAIN(PROGRAM, RUNNER, 0x2010, 0x2211, 0x5110);
    assert_string_equal(left_of(kallsyms, MESSAGE_WAKEUP, false, chain), " 2210 5110");
}

TEST(where_addresses_are_hidden_the_scheduler_stays)
{
    const char *hidden = "0 T __traceiter_sched_waking\n0 T __sched_text_start\n"
                         "0 T __sched_text_end\n";
    assert_string_equal(
        left_of(hidden, MESSAGE_SUMS, false, CHAIN(PROGRAM, RUNNER, 0x5011, 0x3010)), " 5010 3010");
}
