#include <inttypes.h>

#include "tui/report/formats.h"

void write_folded(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    g_autoptr(GString) path = g_string_new(NULL);
    size_t *length_at = g_new0(size_t, snapshot->call_count);
    for (size_t i = 1; i < snapshot->call_count; i++) {
        const struct call *call = &snapshot->calls[i];
        g_string_truncate(path, length_at[call->parent]);
        if (call->parent)
            g_string_append_c(path, ';');
        size_t start = path->len;
        g_string_append(path, snapshot_name(snapshot, call->row));
        g_strdelimit(path->str + start, ";", ':');
        length_at[i] = path->len;
        uint64_t count = report_count(snapshot, call->samples, call->self);
        if (count)
            fprintf(report->out, "%s %" PRIu64 "\n", path->str, count);
    }
    g_free(length_at);
}
