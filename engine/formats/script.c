#include <inttypes.h>

#include "engine/formats/writers.h"
#include "engine/query/archive.h"

static void write_sample(FILE *out, const struct snapshot *snapshot, const struct cell *cell,
                         uint64_t time, uint64_t period, const struct text *fields)
{
    const struct archive *archive = snapshot->archive;
    const struct source *source = snapshot->source;
    const struct task *task = table_at(&archive->tasks, cell->task);
    time += source->start;
    fprintf(out, "%s %d/%d [%03d] %" PRIu64 ".%06" PRIu64 ": %" PRIu64 " %s: %s\n",
            task->name->chars, task->pid, task->tid, cell->cpu == CPU_UNKNOWN ? 0 : cell->cpu,
            time / SECOND, time % SECOND / 1000, period, source->events[cell->event].name,
            fields ? fields->chars : "");
    enum stack_view view = stack_view_choose(&archive->stacks, snapshot->query.is_native);
    for (struct callchain callchain = archive_callchain(archive, view, cell); callchain.frame;
         callchain = archive_caller(archive, view, callchain)) {
        const struct frame *frame = archive_frame(archive, callchain.frame);
        const char *dso = frame->naming.dso->chars;
        fprintf(out, "\t%16" PRIx64 " %s (%s)\n",
                frame->kind == CODE_RUNTIME ? 0 : frame->naming.address,
                frame->naming.symbol->chars,
                g_str_equal(dso, "[kernel]") ? "[kernel.kallsyms]" : dso);
    }
    fputc('\n', out);
}

/* A saved profile has counts and no single samples, so these are spread evenly over their slice. */
static void write_slice(FILE *out, const struct snapshot *snapshot, const struct slice *slice)
{
    uint64_t count = 0, written = 0;
    for (size_t i = 0; i < slice->cell_count; i++)
        count += cell_samples(&slice->cells[i]);
    for (const struct cell *cell = slice->cells; cell < slice->cells + slice->cell_count; cell++)
        for (uint64_t i = 0; i < cell_samples(cell) && !ferror(out); i++)
            write_sample(out, snapshot, cell,
                         slice->start + (slice->end - slice->start) / count * written++,
                         cell->weight / cell_samples(cell), NULL);
}

void script_write(FILE *out, const struct snapshot *snapshot)
{
    const struct archive *archive = snapshot->archive;
    for (size_t i = 0; archive->log && i < archive->log->len; i++) {
        const struct logged_sample *sample = &g_array_index(archive->log, struct logged_sample, i);
        write_sample(out, snapshot, &sample->cell, sample->time, sample->cell.weight,
                     sample->fields);
    }
    for (size_t i = 0; !archive->log && i < archive->slice_count; i++)
        write_slice(out, snapshot, &archive->slices[i]);
}
