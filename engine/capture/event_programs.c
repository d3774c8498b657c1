#include "engine/capture/event_programs.h"

#include "engine/capture/strings.h"

void event_attach_program(struct walkers *walkers, struct event *event, int fd)
{
    if (event->dispatch == DISPATCH_NONE || event->has_tracepoint_program)
        return;
    if (event->timer) {
        timer_use_walkers(event->timer, walkers);
        return;
    }
    bool is_attached = walkers_attach(walkers, fd, event->dispatch);
    /* Only the kernel knows which tracepoints are probes. */
    if (!is_attached && event->dispatch == DISPATCH_TRACEPOINT) {
        event->dispatch = DISPATCH_PROBE;
        is_attached = walkers_attach(walkers, fd, event->dispatch);
    }
    if (!is_attached)
        event->dispatch = DISPATCH_NONE;
    event->has_tracepoint_program = is_attached && event->attr.type == PERF_TYPE_TRACEPOINT;
}

void event_give_output(const struct walkers *walkers, const struct event *event, int cpu, int fd)
{
    bool has_stack = event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
    if (event->timer)
        timer_set_output(event->timer, has_stack ? OUTPUT_WITH_STACK : OUTPUT_PLAIN, cpu, fd);
    else if (event->strings)
        strings_set_output(event->strings, cpu, fd);
    else
        walkers_set_output(walkers, cpu, fd);
}
