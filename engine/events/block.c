#include "engine/events/block.h"

#include "engine/events/tracepoints.h"
#include "engine/model/requests.h"

/* The first that tells of the step at each occurrence, or NULL. */
static struct event_spec *find_step(const struct event_specs *specs, enum request_step step,
                                    uint64_t period)
{
    for (size_t i = 0; i < specs->list->len; i++) {
        struct event_spec *spec = specs_at(specs, i);
        if (spec->attr.type == PERF_TYPE_TRACEPOINT && request_step_of(spec->name) == step &&
            !spec->attr.freq && (spec->attr.sample_period ?: period) <= 1)
            return spec;
    }
    return NULL;
}

void block_complete_specs(struct event_specs *specs, uint64_t period)
{
    if (!find_step(specs, REQUEST_ISSUED, period) || !find_step(specs, REQUEST_COMPLETED, period))
        return;
    for (enum request_step step = REQUEST_CREATED; step < REQUEST_STEPS; step++) {
        struct event_spec *spec = find_step(specs, step, period);
        if (!spec) {
            spec = tracepoints_add(specs, request_step_event(step));
            spec->needs_every_sample = true;
        }
        spec->is_in_any_task = true;
    }
}
