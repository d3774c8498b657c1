/* Replayed user stacks, unwound with the test program's own call frame information. */
#include <fcntl.h>
#include <ucontext.h>
#include <unistd.h>

#include "engine/model/registers.h"
#include "tests/support/answers.h"
#include "tests/support/replay.h"
#include "tests/support/testing.h"
#include "tests/workloads/opaque.h"

#ifdef __x86_64__

/*
 * Code that is never run, so that its frames are the same with every compiler. The first function
 * is the outermost, the second keeps a frame pointer, and the last two do not.
 */
__asm__(".pushsection .text.walk, \"ax\"\n"
        ".type walk_start, @function\n"
        "walk_start: .cfi_startproc\n"
        ".cfi_undefined rip\n"
        "call walk_framed\n"
        ".Lin_start: hlt\n"
        ".cfi_endproc\n"
        ".size walk_start, . - walk_start\n"

        ".type walk_framed, @function\n"
        "walk_framed: .cfi_startproc\n"
        "pushq %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset rbp, -16\n"
        "movq %rsp, %rbp\n"
        ".cfi_def_cfa_register rbp\n"
        "subq %rdi, %rsp\n"
        "call walk_frameless\n"
        ".Lin_framed: hlt\n"
        ".cfi_endproc\n"
        ".size walk_framed, . - walk_framed\n"

        /* It ends in its call, so its return address is the next function's start. */
        ".type walk_frameless, @function\n"
        "walk_frameless: .cfi_startproc\n"
        "pushq %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset rbp, -16\n"
        "subq $16, %rsp\n"
        ".cfi_def_cfa_offset 32\n"
        "call walk_leaf\n"
        ".Lin_frameless: .cfi_endproc\n"
        ".size walk_frameless, . - walk_frameless\n"

        ".type walk_leaf, @function\n"
        "walk_leaf: .cfi_startproc\n"
        "nop\n"
        ".Lin_leaf: ret\n"
        ".cfi_endproc\n"
        ".size walk_leaf, . - walk_leaf\n"
        ".popsection\n"

        ".pushsection .data\n"
        ".balign 8\n"
        "walk_places: .quad .Lin_start, .Lin_framed, .Lin_frameless, .Lin_leaf\n"
        ".popsection");

/* Where each function is while the next one runs. */
extern const struct {
    uint64_t start, framed, frameless, leaf;
} walk_places;

enum { PID = 10, STACK = 0x7ffd0000, NO_POINTER = 0x5a5a };

/* In the kernel's order. */
struct frame_registers {
    uint64_t bp, sp, ip;
};

/* A file's unwind tables are waited for, however busy the machine is. */
static struct replay *recorded_self(bool has_switches)
{
    struct replay *replay = replay_new("syscall read schedule");
    replay->source.is_recorded = true;
    replay_derive_events(replay, has_switches);
    replay_task(replay, RECORD_FOUND, PID, PID, "app");
    replay_map_self(replay, PID, "app");
    return replay;
}

static const struct snapshot *calls_of(struct replay *replay, size_t event, bool hide_kernel)
{
    struct query query = query_of_calls(event);
    query.hide_kernel = hide_kernel;
    replay_end(replay, replay->now + 1);
    struct engine_settings settings = {SECOND, 10 * SECOND, .history = 64 << 20};
    return ask_engine(replay_engine(replay, settings), query);
}

enum { WHOLE_COPY = 9 };

/* Adds to `sample` the state in walk_leaf, with the first `words` of the stack. */
static void sample_in_leaf(struct replay *replay, struct replay_sample sample, size_t words)
{
    const uint64_t stack[WHOLE_COPY] = {
        walk_places.frameless,
        walk_places.start, /* walk_frameless's two variables, which look like callers */
        walk_places.leaf,
        STACK + 7 * 8, /* the frame pointer that it saved */
        walk_places.framed,
        walk_places.frameless, /* walk_framed's variables */
        0,
        0, /* the frame pointer that it saved */
        walk_places.start,
    };
    const struct frame_registers registers = {NO_POINTER, STACK, walk_places.leaf};
    sample.pid = sample.pid ?: PID;
    sample.tid = sample.pid;
    sample.user_chain = (const uint64_t[]){walk_places.leaf, 0};
    sample.register_mask = registers_mask(false);
    sample.registers = (const uint64_t *)&registers;
    sample.stack_copy = stack;
    sample.copy_size = words * sizeof *stack;
    replay_sample(replay, sample);
}

TEST(a_copy_of_the_stack_is_unwound_with_and_without_frame_pointers)
{
    struct replay *replay = recorded_self(false);
    sample_in_leaf(replay, (struct replay_sample){.period = 1}, WHOLE_COPY);
    sample_in_leaf(replay, (struct replay_sample){.period = 2}, WHOLE_COPY);
    sample_in_leaf(replay, (struct replay_sample){.period = 4, .kernel_stack = "syscall;read"},
                   WHOLE_COPY);
    const struct snapshot *snapshot = calls_of(replay, 0, false);
    assert_string_equal(stacks_text(snapshot),
                        "walk_start;walk_framed;walk_frameless;walk_leaf 3\n"
                        "walk_start;walk_framed;walk_frameless;walk_leaf;syscall;read 4\n");
    assert_int_equal(snapshot->cut_weight, 0);
}

TEST(a_copy_that_ends_early_gives_a_cut_stack_and_no_guess)
{
    struct replay *replay = recorded_self(false);
    sample_in_leaf(replay, (struct replay_sample){.period = 1}, 0);
    sample_in_leaf(replay, (struct replay_sample){.period = 2}, 4);
    sample_in_leaf(replay, (struct replay_sample){.period = 4}, 5);
    const struct snapshot *snapshot = calls_of(replay, 0, false);
    assert_string_equal(stacks_text(snapshot), "[cut];walk_framed;walk_frameless;walk_leaf 4\n"
                                               "[cut];walk_frameless;walk_leaf 2\n"
                                               "[cut];walk_leaf 1\n");
    assert_int_equal(snapshot->cut_weight, 7);
}

TEST(a_stack_deeper_than_the_limit_keeps_its_inner_frames)
{
    struct replay *replay = recorded_self(false);
    replay->source.max_stack = 3;
    sample_in_leaf(replay, (struct replay_sample){.kernel_stack = "syscall"}, WHOLE_COPY);
    assert_string_equal(stacks_text(calls_of(replay, 0, false)),
                        "[cut];walk_frameless;walk_leaf;syscall 1\n");
}

TEST(the_kernels_chain_goes_on_where_the_copy_ends)
{
    struct replay *replay = recorded_self(false);
    /* The leaf has no frame pointer, so its caller is in the copy and not in the chain. */
    const uint64_t chain[] = {walk_places.leaf, walk_places.framed, walk_places.start, 0};
    const struct frame_registers registers = {STACK + 0x400, STACK, walk_places.leaf};
    replay_sample(replay, (struct replay_sample){RECORD_SAMPLE, PID, PID, .user_chain = chain,
                                                 .register_mask = registers_mask(false),
                                                 .registers = (const uint64_t *)&registers,
                                                 .stack_copy = &walk_places.framed,
                                                 .copy_size = sizeof(uint64_t)});
    assert_string_equal(stacks_text(calls_of(replay, 0, false)),
                        "walk_start;walk_framed;walk_framed;walk_leaf 1\n");
}

TEST(a_chain_without_registers_is_named_by_the_calls_and_not_the_returns)
{
    struct replay *replay = recorded_self(false);
    const uint64_t chain[] = {walk_places.leaf, walk_places.frameless, walk_places.framed, 0};
    replay_sample(replay, (struct replay_sample){RECORD_SAMPLE, PID, PID, .user_chain = chain});
    assert_string_equal(stacks_text(calls_of(replay, 0, false)),
                        "[cut];walk_framed;walk_frameless;walk_leaf 1\n");
}

TEST(a_child_unwinds_as_its_parent_does_until_it_execs)
{
    struct replay *replay = recorded_self(false);
    replay_fork(replay, PID, 11, 11);
    sample_in_leaf(replay, (struct replay_sample){.pid = 11, .period = 1}, WHOLE_COPY);
    replay_task(replay, RECORD_EXEC, 11, 11, "other");
    sample_in_leaf(replay, (struct replay_sample){.pid = 11, .period = 2}, WHOLE_COPY);
    assert_string_equal(stacks_text(calls_of(replay, 0, false)),
                        "[cut];[unknown] 2\n"
                        "walk_start;walk_framed;walk_frameless;walk_leaf 1\n");
}

TEST(time_off_the_cpu_goes_to_the_user_code_that_waited)
{
    struct replay *replay = recorded_self(true);
    sample_in_leaf(replay,
                   (struct replay_sample){RECORD_SWITCH_STACK, .event = SWITCH_EVENT,
                                          .kernel_stack = "syscall;read;schedule"},
                   WHOLE_COPY);
    replay_switch(replay, PID, PID, SWITCH_BLOCKED);
    replay_advance(replay, 12345);
    replay_switch(replay, PID, PID, SWITCH_IN);
    assert_string_equal(stacks_text(calls_of(replay, 1, true)),
                        "walk_start;walk_framed;walk_frameless;walk_leaf 12345\n");
}

/* Samples this very thread. The stack is read through /proc, where no sanitizer objects. */
OPAQUE static void sample_here(struct replay *replay)
{
    static uint8_t copy[16 * 1024];
    ucontext_t context;
    require(getcontext(&context) == 0);
    const greg_t *values = context.uc_mcontext.gregs;
    const struct frame_registers registers = {(uint64_t)values[REG_RBP], (uint64_t)values[REG_RSP],
                                              (uint64_t)values[REG_RIP]};
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    ssize_t size = pread(memory, copy, sizeof copy, (off_t)registers.sp);
    close(memory);
    require(size > 0);
    replay_sample(replay, (struct replay_sample){RECORD_SAMPLE, PID, PID, .ip = registers.ip,
                                                 .register_mask = registers_mask(false),
                                                 .registers = (const uint64_t *)&registers,
                                                 .stack_copy = copy, .copy_size = (size_t)size});
}

/* Its frame has no fixed size, so its caller is found through the frame pointer. */
OPAQUE static void call_with_room(struct replay *replay, size_t size)
{
    volatile char *room = g_alloca(size);
    room[0] = 1;
    sample_here(replay);
    require(room[0]);
}

TEST(a_real_stack_of_compiled_code_is_unwound)
{
    struct replay *replay = recorded_self(false);
    call_with_room(replay, 100);
    assert_contains(stacks_text(calls_of(replay, 0, false)),
                    "a_real_stack_of_compiled_code_is_unwound;call_with_room;sample_here 1\n");
}

#else

TEST(replayed_stacks_are_unwound)
{
    test_skip("the code is x86-64");
}

#endif
