#include "tui/report/formats.h"

/* A spreadsheet runs a cell that starts like a formula, even in quotes; an apostrophe stops it. */
static void write_field(FILE *out, const char *text)
{
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@", first) && !g_str_equal(text, "-");
    bool needs_quotes = strpbrk(text, "\",;") != NULL;
    fprintf(out, ",%s%s", needs_quotes ? "\"" : "", is_formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(needs_quotes ? "\"" : "", out);
}

static void write_row(const struct report *report, const struct columns *columns, size_t event,
                      size_t row)
{
    fprintf(report->out, "%.2f", clock_seconds(report->snapshot->to));
    write_field(report->out, report->snapshot->source->events[event].name);
    for (const struct column *column = columns->at; column < columns->at + columns->count;
         column++) {
        if (column_has_name(column, report->snapshot, row))
            write_field(report->out, column_name(column, report->snapshot, row));
        else
            fprintf(report->out, ",%s", column_datum(column, report->snapshot, row).chars);
    }
    fputc('\n', report->out);
}

void write_csv(const struct report *report)
{
    for (size_t event = 0; event < report->snapshot->source->event_count; event++) {
        if (!report_lists_event(report, event))
            continue;
        struct columns columns;
        struct hierarchy rows;
        report_table(report, IN_DATA, event, &columns, &rows);
        if (report->is_first && event == 0) {
            fputs("time,event", report->out);
            for (size_t i = 0; i < columns.count; i++)
                write_field(report->out, columns.at[i].field);
            fputc('\n', report->out);
        }
        for (size_t position = 0; position < rows.count; position++) {
            struct hierarchy_line line = hierarchy_line(&rows, position);
            if (!line.is_group)
                write_row(report, &columns, event, line.row);
        }
        hierarchy_destroy(&rows);
    }
}
