#include <inttypes.h>
#include <json.h>

#include "engine/base/wall_time.h"
#include "tui/report/formats.h"

enum { JSON_VERSION = 1 };

/* The library quotes the strings. A tree of the whole report would take a kilobyte a row. */
static void write_string(FILE *out, const char *before, const char *string)
{
    struct json_object *object = json_object_new_string(string);
    fputs(before, out);
    fputs(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE), out);
    json_object_put(object);
}

static void write_row(const struct report *report, const struct columns *columns, size_t event,
                      size_t row)
{
    for (const struct column *column = columns->at; column < columns->at + columns->count;
         column++) {
        write_string(report->out, column == columns->at ? "{" : ",", column->field);
        if (column_has_name(column, report->snapshot, row))
            write_string(report->out, ":", column_name(column, report->snapshot, row));
        else
            fprintf(report->out, ":%s", column_datum(column, report->snapshot, row).chars);
    }
    if (report->snapshot->rows[row].kind == CODE_RUNTIME &&
        query_code_keys(&report->snapshot->query))
        fputs(",\"is_runtime\":true", report->out);
    const struct latency *latency = snapshot_latency(report->snapshot, row, event);
    for (size_t bin = 0; latency && latency->max && bin < LATENCY_BINS; bin++)
        fprintf(report->out, "%s%" PRIu64 "%s", bin ? "," : ",\"histogram\":[", latency->bins[bin],
                bin + 1 < LATENCY_BINS ? "" : "]");
    fputc('}', report->out);
}

static void write_rows(const struct report *report, const struct columns *columns, size_t event,
                       const struct hierarchy *rows)
{
    const char *separator = "";
    for (size_t position = 0; position < rows->count; position++) {
        struct hierarchy_line line = hierarchy_line(rows, position);
        if (line.is_group)
            continue;
        fputs(separator, report->out);
        write_row(report, columns, event, line.row);
        separator = ",";
    }
}

/* A group is written as the row that it is without -H and with only the keys that lead to it. */
static void write_subtotals(const struct report *report, size_t event, const struct hierarchy *rows)
{
    const char *separator = "";
    struct report level = *report;
    struct columns columns;
    for (size_t position = 0; position < rows->count; position++) {
        struct hierarchy_line line = hierarchy_line(rows, position);
        if (!line.is_group)
            continue;
        level.snapshot = line.snapshot;
        columns_lay_out(&columns, &(struct layout_request){line.snapshot, IN_DATA, .event = event});
        fputs(separator, report->out);
        write_row(&level, &columns, event, line.row);
        separator = ",";
    }
}

static void write_event(const struct report *report, size_t event)
{
    struct columns columns;
    struct hierarchy rows;
    report_table(report, IN_DATA, event, &columns, &rows);
    write_string(report->out, event ? ",{\"name\":" : "{\"name\":",
                 report->snapshot->source->events[event].name);
    fprintf(report->out, ",\"samples\":%" PRIu64 ",\"rows\":[",
            report->snapshot->totals[event].samples);
    write_rows(report, &columns, event, &rows);
    if (report->snapshot->query.is_hierarchy) {
        fputs("],\"subtotals\":[", report->out);
        write_subtotals(report, event, &rows);
    }
    fputs("]}", report->out);
    hierarchy_destroy(&rows);
}

void write_json(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    bool has_times = !snapshot->source->is_timeless;
    fprintf(report->out,
            "{\"version\":%d,\"time\":%.6f,\"duration\":%.6f,\"lost\":%" PRIu64
            ",\"throttled\":%" PRIu64 ",\"notes\":[",
            JSON_VERSION, has_times ? clock_seconds(snapshot->to) : 0,
            has_times ? snapshot_seconds(snapshot) : 0, snapshot->tallies[TALLY_LOST],
            snapshot->tallies[TALLY_THROTTLES]);
    for (size_t i = 0; i < snapshot->notes->len; i++)
        write_string(report->out, i ? "," : "", notes_at(snapshot->notes, i)->text->chars);
    fputs("],\"remedies\":[", report->out);
    for (size_t i = 0; i < snapshot->notes->len; i++)
        write_string(report->out, i ? "," : "", notes_at(snapshot->notes, i)->remedy->chars);
    fputc(']', report->out);
    if (snapshot->overhead.out_of)
        fprintf(report->out, ",\"overhead_percent\":%.2f", overhead_percent(snapshot->overhead));
    if (snapshot->tallies[TALLY_HEAP_TIME])
        fprintf(report->out, ",\"watched_percent\":%.2f", snapshot_watched_percent(snapshot));
    if (snapshot->source->wall_start)
        write_string(report->out,
                     ",\"start_time\":", show_rfc3339(snapshot->source->wall_start).chars);
    const struct spike *spike = &snapshot->source->spike;
    if (*spike->condition) {
        write_string(report->out, ",\"trigger\":{\"condition\":", spike->condition);
        fprintf(report->out, ",\"from\":%.6f,\"to\":%.6f}", clock_seconds(spike->from),
                clock_seconds(spike->to));
    }
    if (snapshot->comparison.unit)
        write_string(report->out,
                     ",\"change_in\":", comparison_unit_name(snapshot->comparison.unit));
    fputs(",\"events\":[", report->out);
    for (size_t event = 0; event < snapshot->source->event_count; event++)
        if (report_lists_event(report, event))
            write_event(report, event);
    fputs("]}\n", report->out);
}
