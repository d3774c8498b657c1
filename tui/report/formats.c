#include "tui/report/formats.h"

#include "engine/formats/writers.h"

static void write_script(const struct report *report)
{
    script_write(report->out, report->snapshot);
}

static void write_pprof(const struct report *report)
{
    pprof_write(report->out, report->snapshot);
}

const struct report_format report_formats[] = {
    {"text", ".txt", write_text, .holds_notes = true},
    {"json", ".json", write_json, .holds_notes = true},
    {"csv", ".csv", write_csv, .holds_notes = false},
    {"folded", ".folded", write_folded, .shape = SHAPE_TREE, .needs_stacks = true},
    {"svg", ".svg", write_svg, .shape = SHAPE_TREE, .needs_stacks = true},
    {"pprof", ".pb.gz", write_pprof, .shape = SHAPE_ARCHIVE},
    {"script", ".script", write_script, .shape = SHAPE_ARCHIVE, .needs_samples = true},
    {0},
};

const struct report_format *report_format_named(const char *name)
{
    for (const struct report_format *format = report_formats; format->name; format++)
        if (g_ascii_strcasecmp(format->name, name) == 0)
            return format;
    return NULL;
}

/* The format that a file's name implies, or NULL. */
static const struct report_format *format_of_path(const char *path)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    const char *dot = strrchr(name, '.');
    if (g_str_has_suffix(name, ".jsonl") || g_str_has_suffix(name, ".ndjson"))
        return report_format_named("json");
    for (const struct report_format *format = report_formats; format->name; format++)
        if (g_str_has_suffix(name, format->extension) ||
            (dot && g_str_equal(dot + 1, format->name)))
            return format;
    return NULL;
}

const struct report_format *report_format_chosen(const struct options *options)
{
    if (options->format)
        return options->format;
    if (!options->output || options->plain_text)
        return report_formats;
    return format_of_path(options->output) ?: report_formats;
}

/* Extensions that stand for other formats than text, and what comes closest to them. */
static const char *const foreign_extensions[][2] = {
    {"html htm xhtml pdf png jpg jpeg gif webp ps svgz",
     "-o FILE.svg, a flame graph for a browser"},
    {"xml yaml yml toml speedscope cpuprofile", "-o FILE.json"},
    {"tsv xls xlsx ods parquet db sqlite", "-o FILE.csv"},
    {"gz tgz zip zst xz bz2 lz4 tar pb prof jfr", "-o FILE.pb.gz, which viewer and pprof open"},
    {"data perf", "--record FILE for perf.data"},
    {"collapsed stacks", "-o FILE.folded"},
};

bool report_check_extension(const struct options *options, struct error *error)
{
    if (!options->output || options->format || options->plain_text || options->trigger.metric)
        return true;
    const char *dot = strrchr(options->output, '.');
    if (!dot || format_of_path(options->output))
        return true;
    g_autofree char *extension = g_ascii_strdown(dot + 1, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(foreign_extensions); i++) {
        g_auto(GStrv) extensions = g_strsplit(foreign_extensions[i][0], " ", -1);
        if (g_strv_contains((const char *const *)extensions, extension)) {
            error_usage(error, "-o writes no %s files", dot);
            return error_remedy(error, "use %s; or name the format with --format",
                                foreign_extensions[i][1]);
        }
    }
    return true;
}

void report_table(const struct report *report, enum medium medium, size_t event,
                  struct columns *columns, struct hierarchy *rows)
{
    const struct options *options = report->options;
    columns_lay_out(columns, &(struct layout_request){
                                 .snapshot = report->snapshot,
                                 .medium = medium,
                                 .event = event,
                                 .show_samples = options->show_samples,
                                 .every_event = report_format_chosen(options)->write == write_csv,
                             });
    if (medium == IN_TEXT && report->snapshot->subtotals)
        hierarchy_lay_out(columns, &report->snapshot->query);
    /* An annotation keeps all of its instructions, in their order. */
    bool is_code = report->snapshot->query.shape == SHAPE_CODE;
    const struct listing_request listing = {
        .event = event,
        .sort = is_code ? &columns->at[CODE_KEY_OFFSET]
                        : columns_default_sort(columns, report->snapshot, event),
        .percent_limit = options->percent_limit,
        .row_limit = options->row_limit,
        .hides_empty = kind_is_wakeups(&report->snapshot->source->events[event]),
        .sampled_only = medium == IN_DATA && !is_code};
    hierarchy_init(rows, report->snapshot, &(struct hierarchy_request){listing, .medium = medium});
}

uint64_t report_count(const struct snapshot *snapshot, uint64_t samples, uint64_t weight)
{
    const struct event_kind *kind = &snapshot->source->events[snapshot->query.event];
    if (kind->weighs_time)
        return weight / 1000;
    return kind->weight || kind->has_amounts ? weight : samples;
}
