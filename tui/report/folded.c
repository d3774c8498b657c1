#include <inttypes.h>

#include "tui/report/formats.h"

/* Writes `count` times ten to the power `exponent`, exactly. */
static void write_count(FILE *out, uint64_t count, int exponent)
{
    while (exponent < 0 && count % 10 == 0) {
        count /= 10;
        exponent++;
    }
    if (!exponent) {
        fprintf(out, "%" PRIu64, count);
        return;
    }
    g_autoptr(GString) digits = g_string_new(NULL);
    g_string_printf(digits, "%0*" PRIu64, 1 - MIN(exponent, 0), count);
    if (exponent < 0)
        g_string_insert_c(digits, (gssize)digits->len + exponent, '.');
    for (int i = 0; i < exponent; i++)
        g_string_append_c(digits, '0');
    fputs(digits->str, out);
}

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
        for (char *separator = path->str + start; (separator = strchr(separator, ';'));)
            *separator = ':';
        length_at[i] = path->len;
        uint64_t count = report_count(snapshot, call->samples, call->self);
        if (!count)
            continue;
        fwrite(path->str, 1, path->len, report->out);
        fputc(' ', report->out);
        write_count(report->out, count,
                    snapshot->source->events[snapshot->query.event].count_exponent);
        fputc('\n', report->out);
    }
    g_free(length_at);
}
