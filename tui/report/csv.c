#include "tui/report/formats.h"

/* A spreadsheet runs a cell that starts like a formula, even in quotes; an apostrophe stops it. */
static void add_field(GString *line, const char *text)
{
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@", first) && !g_str_equal(text, "-");
    bool needs_quotes = strpbrk(text, "\",;") != NULL;
    g_string_append(line, needs_quotes ? ",\"" : ",");
    if (is_formula)
        g_string_append_c(line, '\'');
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1)
        g_string_append(g_string_append_len(line, text, quote - text), "\"\"");
    g_string_append(line, text);
    if (needs_quotes)
        g_string_append_c(line, '"');
}

static void add_columns(GString *line, const struct snapshot *snapshot,
                        const struct columns *columns, size_t row)
{
    for (const struct column *column = columns->at; column < columns->at + columns->count;
         column++) {
        if (column_has_name(column, snapshot, row))
            add_field(line, column_name(column, snapshot, row));
        else
            g_string_append(g_string_append_c(line, ','),
                            column_datum(column, snapshot, row).chars);
    }
}

static void write_titles(FILE *out, const struct columns *columns)
{
    g_autoptr(GString) line = g_string_new("time,event");
    for (size_t i = 0; i < columns->count; i++)
        add_field(line, columns->at[i].field);
    fprintf(out, "%s\n", line->str);
}

static void write_rows(const struct report *report, const struct columns *columns, size_t event,
                       struct hierarchy *rows)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%.2f", clock_seconds(report->snapshot->to));
    add_field(line, report->snapshot->source->events[event].name);
    size_t shared = line->len;
    for (size_t position = 0; position < rows->count; position++) {
        struct hierarchy_line at = hierarchy_line(rows, position);
        if (at.is_group)
            continue;
        add_columns(g_string_truncate(line, shared), report->snapshot, columns, at.row);
        g_string_append_c(line, '\n');
        fwrite(line->str, 1, line->len, report->out);
    }
}

void write_csv(const struct report *report)
{
    for (size_t event = 0; event < report->snapshot->source->event_count; event++) {
        if (!report_lists_event(report, event))
            continue;
        struct columns columns;
        struct hierarchy rows;
        report_table(report, IN_DATA, event, &columns, &rows);
        if (report->is_first && event == 0)
            write_titles(report->out, &columns);
        write_rows(report, &columns, event, &rows);
        hierarchy_destroy(&rows);
    }
}
