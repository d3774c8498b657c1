#include "engine/query/bundles.h"

void bundles_total(const struct table *bundles, struct grouping *grouping)
{
    const struct profile *profile = grouping->selection->profile;
    struct snapshot *snapshot = grouping->snapshot;
    size_t events = snapshot->source->event_count;
    for (size_t row = 0; row < snapshot->row_count; row++)
        snapshot->rows[row].last_bundle = 0;
    table_warm(&profile->stacks.stacks, 4UL * bundles->count);
    for (uint32_t id = 1; id < bundles->limit; id++) {
        const struct bundle *bundle = table_at(bundles, id);
        struct subject subject = bundle_subject(profile, bundle);
        size_t event = bundle->cell->event;
        do {
            size_t levels = grouping_levels(grouping, &subject);
            for (subject.level = 0; subject.level < levels; subject.level++) {
                size_t row = grouping_row(grouping, &subject);
                if (snapshot->rows[row].last_bundle != id)
                    snapshot->measures[row * events + event].total += bundle->weight;
                snapshot->rows[row].last_bundle = id;
            }
        } while (subject_ascend(&profile->stacks, &subject));
    }
}
