#include "engine/capture/sleepers.h"

#include <sys/uio.h>

#include "engine/host/proc.h"
#include "engine/model/registers.h"

enum { PAGE = 4096, PAGES = 15 };

/* A read that runs off the end of the stack is kept only up to the last whole piece. */
static uint16_t copy_stack(int32_t tid, uint64_t sp, void *copy)
{
    struct iovec pieces[PAGES];
    for (size_t i = 0; i < PAGES; sp += pieces[i++].iov_len)
        pieces[i] = (struct iovec){GSIZE_TO_POINTER(sp), PAGE - sp % PAGE};
    ssize_t size =
        process_vm_readv(tid, &(struct iovec){copy, (size_t)PAGES * PAGE}, 1, pieces, PAGES, 0);
    return (uint16_t)MAX(size, 0);
}

struct place {
    uint64_t sp, pc; /* zeroes unless the thread is asleep */
};

/* The file ends with the stack pointer and the program counter. It has no frame pointer. */
static struct place read_place(const struct record *head)
{
    g_autofree char *call = proc_read("/proc/%d/task/%d/syscall", head->pid, head->tid);
    g_auto(GStrv) words = g_strsplit(call ?: "", " ", -1);
    size_t count = g_strv_length(words);
    if (count < 3)
        return (struct place){0};
    return (struct place){.sp = g_ascii_strtoull(words[count - 2], NULL, 16),
                          .pc = g_ascii_strtoull(words[count - 1], NULL, 16)};
}

bool sleeper_add_copy(struct sample_record *sample)
{
    struct sampled_stack *stack = (void *)sample_stack(sample);
    struct unwind_input input;
    if (!registers_translate(OWN_MACHINE, stack, &input))
        return false;
    uint64_t sp = input.registers[input.machine->sp], pc = input.registers[input.machine->pc];
    uint16_t size = copy_stack(sample->head.tid, sp, (void *)sampled_copy(stack));
    /* Had it gone on meanwhile, the copy would be of something else. */
    struct place now = read_place(&sample->head);
    if (now.sp != sp || now.pc != pc)
        return false;
    stack->copy_size = size;
    sample->head.size += record_align(size);
    return true;
}

static void add_stack(GByteArray *batch, struct record head)
{
    struct place place = read_place(&head);
    if (!place.pc)
        return;
    head.type = RECORD_SLEEPER;
    struct sample_record *sample =
        record_start(batch_reserve(batch), sizeof *sample + sizeof(struct sampled_stack), head);
    struct sampled_stack *stack = (void *)(sample + 1);
    sample->event = SWITCH_EVENT;
    sample->has_stack = true;
    stack->register_mask = registers_mask_of_sleeper();
    stack->register_count = 2;
    stack->words[0] = place.sp;
    stack->words[1] = sample->ip = place.pc;
    sample->head.size += 2 * sizeof *stack->words;
    if (sleeper_add_copy(sample))
        batch_commit(batch);
}

void sleeper_scan(GByteArray *batch, struct record head, bool with_stack)
{
    struct proc_stat stat;
    if (!proc_stat(head.pid, head.tid, &stat) || stat.state == 'Z' || stat.state == 'X')
        return;
    if (with_stack && stat.state != 'R')
        add_stack(batch, head);
    head.type = RECORD_SWITCH;
    record_count(batch_reserve(batch), head,
                 stat.state == 'R' ? SWITCH_FOUND_RUNNING : SWITCH_FOUND_ASLEEP, SWITCH_EVENT);
    batch_commit(batch);
}
