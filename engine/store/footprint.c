#include "engine/store/footprint.h"

/* These are beyond the budget, and part of the constant that the manual states. */
#define WORKING_ROOM ((size_t)32 << 20)
#define SMALLEST_TABLES ((size_t)2 << 20)

#define LARGEST_BUDGET ((size_t)32 << 30)

/*
 * As much again must be free: for the copy that is saved to a file, for the answer to a query,
 * or for the scratch memory of merging and thinning.
 */
size_t footprint_limit(const struct profile *profile)
{
    size_t budget = MIN(profile->budget ?: LARGEST_BUDGET, LARGEST_BUDGET);
    return MIN(budget, (budget + WORKING_ROOM) / 2);
}

size_t footprint_answer_limit(const struct profile *profile)
{
    return MAX(footprint_limit(profile), WORKING_ROOM / 2);
}

size_t footprint_table_limit(const struct profile *profile)
{
    /* The rest of the largest is for what one record adds before the limit is looked at again. */
    return CLAMP(footprint_limit(profile) / 4 * 3, SMALLEST_TABLES, LARGEST_TABLES / 64 * 63);
}

size_t footprint_of_tables(const struct profile *profile)
{
    const struct history_state *history = &profile->store.history;
    size_t bytes = profile->stacks.stacks.count * BYTES_PER_STACK +
                   profile->tasks.table.count * BYTES_PER_TASK;
    if (!footprint_has_frames(profile))
        return bytes;
    /* Names come from other threads too. All that are new since the sweep are taken to be ours. */
    size_t new_texts = MAX(text_total_bytes(), history->all_text_bytes) - history->all_text_bytes;
    return bytes + profile->stacks.frames.count * BYTES_PER_FRAME + history->name_bytes + new_texts;
}

size_t footprint_of_frame(const struct frame *frame)
{
    size_t bytes =
        BYTES_PER_FRAME + text_share(frame->naming.dso) + text_share(frame->naming.symbol);
    for (size_t i = 0; frame->lines && i < frame->lines->count; i++) {
        const struct frame_line *line = &frame->lines->at[i];
        bytes += text_share(line->inlined) + text_share(line->srcline);
        bytes += text_share(line->srcfile) + text_share(line->path);
        bytes += i ? sizeof *line : 0;
    }
    return bytes;
}

size_t footprint_of_task(const struct task *task)
{
    return BYTES_PER_TASK + text_share(task->name) + text_share(task->process_name) +
           text_share(task->cgroup) + text_share(task->cgroup_unit) +
           identity_share(task->identity);
}

void footprint_recount(struct profile *profile, size_t modules)
{
    size_t bytes = modules * BYTES_PER_MODULE;
    for (uint32_t id = 1; id < profile->stacks.frames.limit; id++)
        bytes += footprint_of_frame(stacks_frame(&profile->stacks, id)) - BYTES_PER_FRAME;
    for (uint32_t id = 1; id < profile->tasks.table.limit; id++)
        bytes += footprint_of_task(tasks_at(&profile->tasks, id)) - BYTES_PER_TASK;
    profile->store.history.name_bytes = bytes;
    profile->store.history.all_text_bytes = text_total_bytes();
}
