#include <inttypes.h>

#include "engine/base/wall_time.h"
#include "tui/report/formats.h"
#include "tui/table/bytes.h"
#include "tui/table/code_lines.h"
#include "tui/table/command_text.h"
#include "tui/table/process_columns.h"

/* A longer name is printed whole and pushes the rest of its own line along. */
enum { WIDEST_COLUMN = 48 };
enum { LEVEL_INDENT = 3 };

/* A longer command line keeps only its telling parts. JSON and CSV have all of it. */
enum { WIDEST_COMMAND = 72 };

static void write_clock_times(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct spike *spike = &snapshot->source->spike;
    uint64_t start = snapshot->source->wall_start;
    if (!start)
        return;
    uint64_t end = snapshot->source->is_timeless ? snapshot->from : snapshot->to;
    g_autofree char *range = show_clock_range(start + snapshot->from, start + end);
    fprintf(report->out, "# %s\n", range);
    if (!*spike->condition)
        return;
    g_autofree char *held = show_clock_range(start + spike->from, start + spike->to);
    fprintf(report->out, "# trigger: %s from %.2f s to %.2f s, %s\n", spike->condition,
            clock_seconds(spike->from), clock_seconds(spike->to), held);
}

static void write_heading(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct source *source = snapshot->source;
    g_autoptr(Text) where =
        text_format("%s%s%s", source->target, *source->host ? " on " : "", source->host);
    fprintf(report->out, "%s# %s", report->is_first ? "" : "\n", where->chars);
    if (!source->is_timeless)
        fprintf(report->out, ", from %.2f s to %.2f s", clock_seconds(snapshot->from),
                clock_seconds(snapshot->to));
    fprintf(report->out, ", lost %" PRIu64 "\n", snapshot->tallies[TALLY_LOST]);
    write_clock_times(report);
    if (snapshot->overhead.out_of)
        fprintf(report->out, "# overhead %s\n",
                show_overhead(overhead_percent(snapshot->overhead)).chars);
    for (size_t i = 0; i < source->event_count; i++) {
        if (!report_lists_event(report, i))
            continue;
        struct number_text sampling = show_sampling(&source->events[i]);
        if (source->events[i].holds) {
            g_autofree char *held = describe_held(snapshot, i);
            fprintf(report->out, "# %s: %s\n", source->events[i].name, held);
            continue;
        }
        fprintf(report->out, "# %s%s%s: %" PRIu64 " samples\n", source->events[i].name,
                *sampling.chars ? " " : "", sampling.chars, snapshot->totals[i].samples);
    }
    if (snapshot->comparison.unit)
        fprintf(report->out, "# change in %s\n", comparison_unit_name(snapshot->comparison.unit));
    for (size_t i = 0; i < snapshot->notes->len; i++) {
        const struct note *note = notes_at(snapshot->notes, i);
        fprintf(report->out, "# note: %s\n", note->text->chars);
        if (*note->remedy->chars)
            fprintf(report->out, "#       %s\n", note->remedy->chars);
    }
}

static void write_line(FILE *out, const struct columns *columns, const int widths[],
                       const char *const texts[])
{
    for (size_t i = 0; i < columns->count; i++) {
        bool is_last = i + 1 == columns->count, is_name = columns->at[i].look == LOOK_NAME;
        int padding = is_last && is_name ? 0 : MAX(0, widths[i] - text_width(texts[i]));
        fprintf(out, "%*s%s%*s%s", is_name ? 0 : padding, "", texts[i], is_name ? padding : 0, "",
                is_last ? "\n" : "  ");
    }
}

static void write_code(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct code *code = snapshot->code;
    fprintf(report->out, "# %s in %s\n", code->symbol->chars, code->dso->chars);
    int width = code->source && snapshot->row_count
                    ? text_width(code_row_address(snapshot, snapshot->row_count - 1))
                    : 0;

    for (size_t row = 0; row < snapshot->row_count; row++) {
        const char *address = code_row_address(snapshot, row);
        g_autofree char *source =
            code_row_starts_line(snapshot, row) ? code_row_source(snapshot, row) : NULL;
        g_autofree char *instruction = code_row_instruction(snapshot, row);
        double percent = figures_percent(figures_of(snapshot, row, snapshot->query.event));
        if (source)
            fprintf(report->out, "%*s%s\n", text_width(address) + 10, "", source);
        fprintf(report->out, "%6s  %*s    %s\n", percent > 0 ? show_percent(percent).chars : "",
                width, address, instruction);
    }
}

/* In a hierarchy the last column has the line's own key, indented by its level. */
static void write_row(const struct report *report, const struct columns *columns,
                      const int widths[], const struct hierarchy_line *line)
{
    const char *texts[MAX_COLUMNS] = {0};
    struct number_text room[MAX_COLUMNS];
    g_autofree char *indented = NULL, *command = NULL;
    if (report->snapshot->subtotals) {
        g_autofree char *name = hierarchy_name(line);
        indented = g_strdup_printf("%*s%s", (int)line->level * LEVEL_INDENT, "", name);
    }
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        if (indented && column->key)
            texts[i] = indented;
        else if (indented && !hierarchy_has_figure(column, line->snapshot, IN_TEXT))
            texts[i] = "";
        else
            texts[i] = column_text(column, line->snapshot, line->row, &room[i]);
        if (!indented && column_is_command(column)) {
            command = shorten_command(texts[i], WIDEST_COMMAND);
            texts[i] = command;
        }
    }
    write_line(report->out, columns, widths, texts);
}

static void write_table(const struct report *report)
{
    struct columns columns;
    struct hierarchy rows;
    report_table(report, IN_TEXT, report->snapshot->query.event, &columns, &rows);

    int widths[MAX_COLUMNS] = {0};
    const char *titles[MAX_COLUMNS] = {0};
    for (size_t i = 0; i < columns.count; i++) {
        titles[i] = columns.at[i].title;
        widths[i] = MAX(columns.at[i].width, text_width(titles[i]));
        bool is_measured = columns.at[i].key && !report->snapshot->subtotals;
        for (size_t position = 0; is_measured && position < rows.count; position++) {
            struct number_text room;
            int width = text_width(column_text(&columns.at[i], report->snapshot,
                                               hierarchy_line(&rows, position).row, &room));
            int widest = column_is_command(&columns.at[i]) ? WIDEST_COMMAND : WIDEST_COLUMN;
            widths[i] = MAX(widths[i], MIN(width, widest));
        }
    }
    write_line(report->out, &columns, widths, titles);
    for (size_t position = 0; position < rows.count; position++) {
        struct hierarchy_line line = hierarchy_line(&rows, position);
        write_row(report, &columns, widths, &line);
    }
    hierarchy_destroy(&rows);
}

void write_text(const struct report *report)
{
    write_heading(report);
    if (report->snapshot->query.shape != SHAPE_CODE)
        write_table(report);
    else if (report->snapshot->code)
        write_code(report);
    if (report->snapshot->calls)
        write_calls(report);
}
