#include "engine/query/snapshot.h"

#include "engine/query/archive.h"
#include "engine/query/breakdown.h"
#include "engine/query/subtotals.h"
#include "engine/query/wait_rows.h"

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    values_hold(snapshot->values, snapshot->row_count * snapshot->query.key_count, -1);
    code_unref(snapshot->code);
    breakdown_free(snapshot->breakdown);
    subtotals_free(snapshot->subtotals);
    archive_free(snapshot->archive);
    process_facts_free(snapshot->processes, snapshot->process_count);
    wait_rows_free(snapshot->waits);
    g_free(snapshot->busy_cpus);
    g_free(snapshot->calls);
    g_free(snapshot->stall_shares);
    g_free(snapshot->latencies);
    g_free(snapshot->wait_lengths);
    g_free(snapshot->times);
    g_free(snapshot->values);
    g_free(snapshot->measures);
    g_free(snapshot->rows);
    g_free(snapshot->totals);
    g_clear_pointer(&snapshot->hosts, g_array_unref);
    g_free(snapshot->timeline);
    g_free(snapshot->loads);
    g_free(snapshot->last_loads);
    g_array_unref(snapshot->notes);
    g_free(snapshot);
}
