#include "engine/base/number.h"
#include "tui/report/formats.h"
#include "tui/table/branches.h"

bool report_lists_calls(const struct options *options)
{
    return options->call_graph.style && !options->call_graph.is_off && !options->annotate &&
           report_format_chosen(options)->write == write_text;
}

static void write_tree(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct call_graph *graph = &report->options->call_graph;
    const struct call *calls = snapshot->calls;
    bool is_relative = graph->style == CALLS_FRACTAL;
    fprintf(report->out, "%6s  %6s  Function, then its %s\n", is_relative ? "Share" : "Total",
            "Self", snapshot->query.inverted ? "callers" : "callees");
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct branch));
    branches_push_children(stack, calls, (struct branch){0}, graph);
    while (stack->len) {
        struct branch branch = g_array_index(stack, struct branch, --stack->len);
        const struct call *call = &calls[branch.call];
        uint64_t whole = is_relative ? calls[call->parent].total : calls->total;
        fprintf(report->out, "%6s  %6s  %*s%s\n",
                show_percent(percent_of(call->total, whole)).chars,
                call->self ? show_percent(percent_of(call->self, calls->total)).chars : "",
                (int)branch.indent, "", snapshot_name(snapshot, call->row));
        branches_push_children(stack, calls, branch, graph);
    }
}

static int heaviest_first(const void *first, const void *second)
{
    const struct call *a = *(const struct call *const *)first,
                      *b = *(const struct call *const *)second;
    return COMPARE(b->self, a->self) ?: COMPARE(a, b);
}

static void write_paths(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    const struct call_graph *graph = &report->options->call_graph;
    struct call *calls = snapshot->calls;
    g_autoptr(GPtrArray) ends = g_ptr_array_new();
    for (struct call *call = calls + 1; call < calls + snapshot->call_count; call++)
        if (call->self && percent_of(call->self, calls->total) >= graph->threshold)
            g_ptr_array_add(ends, call);
    g_ptr_array_sort(ends, heaviest_first);
    fprintf(report->out, "%6s  Stack\n", "Self");
    for (size_t i = 0; i < ends->len && (!graph->limit || i < graph->limit); i++) {
        const struct call *end = ends->pdata[i];
        g_autoptr(GString) path = g_string_new(snapshot_name(snapshot, end->row));
        for (const struct call *call = &calls[end->parent]; call != calls;
             call = &calls[call->parent]) {
            g_string_prepend_c(path, ';');
            g_string_prepend(path, snapshot_name(snapshot, call->row));
        }
        fprintf(report->out, "%6s  %s\n", show_percent(percent_of(end->self, calls->total)).chars,
                path->str);
    }
}

void write_calls(const struct report *report)
{
    fputc('\n', report->out);
    if (report->options->call_graph.style == CALLS_FOLDED)
        write_paths(report);
    else
        write_tree(report);
}
