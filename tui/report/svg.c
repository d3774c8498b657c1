#include "tui/report/formats.h"
#include "tui/table/shorten.h"

#define NARROWEST 0.0001 /* of the whole; narrower calls are left out */

enum { WIDTH = 1200, LEVEL = 17, TOP = 60, BOTTOM = 30, CHARACTER = 7 };

static const char style[] =
    "text{font:12px monospace;fill:#111} .title{font:bold 16px sans-serif} "
    ".button{cursor:pointer;fill:#05a}"
    " .call{cursor:pointer} .call rect{stroke:#fff;stroke-width:.5} .call:hover rect{stroke:#000}"
    " .call text{pointer-events:none} .match rect{fill:#d6f}";

/* Each call is a nested svg, which clips its label. Names reach the script only as text nodes. */
static const char script[] =
    "const "
    "calls=[...document.querySelectorAll('.call')].map(e=>({e,x:parseFloat(e.getAttribute('x')),"
    "w:parseFloat(e.getAttribute('width')),name:e.firstChild.textContent}));\n"
    "const say=t=>document.getElementById('detail').textContent=t;\n"
    "function zoom(to){for(const c of calls){const "
    "a=Math.max(0,(c.x-to.x)/to.w),b=Math.min(1,(c.x+c.w-to.x)/to.w);\n"
    " c.e.style.display=b-a>1e-5?'':'none';c.e.setAttribute('x',100*a+'%');c.e.setAttribute('width'"
    ",100*Math.max(0,b-a)+'%');\n"
    " c.e.lastChild.style.display=(b-a)*innerWidth<21?'none':'inline'}}\n"
    "function search(t){let end=0,sum=0;for(const c of calls){const "
    "hit=!!t&&c.name.toLowerCase().includes(t.toLowerCase());\n"
    " c.e.classList.toggle('match',hit);if(hit&&c.x+c.w>end+1e-4){sum+=c.w;end=c.x+c.w}}say(t?sum."
    "toFixed(1)+'% matches '+t:'')}\n"
    "for(const c of calls){c.e.onclick=()=>zoom(c);c.e.onmouseover=()=>say(c.name)}\n"
    "document.getElementById('reset').onclick=()=>{zoom(calls[0]);search('')};\n"
    "document.getElementById('search').onclick=()=>search(prompt('Search'));\n";

G_GNUC_PRINTF(2, 3) static void print_escaped(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(markup, out);
}

static bool is_drawn(const struct snapshot *snapshot, const struct call *call)
{
    return (double)call->total >= NARROWEST * (double)snapshot->calls->total;
}

static void write_call(const struct report *report, const struct call *call, uint32_t levels)
{
    static const unsigned hues[] = {[CODE_USER] = 12,
                                    [CODE_KERNEL] = 190,
                                    [CODE_JIT] = 90,
                                    [CODE_UNKNOWN] = 0,
                                    [CODE_RUNTIME] = 140};
    const struct snapshot *snapshot = report->snapshot;
    const char *name = call->depth ? snapshot_name(snapshot, call->row) : "all";
    unsigned kind = call->depth ? snapshot->rows[call->row].kind : CODE_UNKNOWN,
             shade = g_str_hash(name);
    double share = call->depth ? percent_of(call->total, snapshot->calls->total) : 100;
    unsigned hue = hues[kind] + shade % 36, saturation = kind == CODE_UNKNOWN ? 0 : 85;
    if (snapshot->comparison.unit) {
        hue = comparison_change(&snapshot->comparison, call->total, call->before) > 0 ? 0 : 210;
        saturation = comparison_is_clear(&snapshot->comparison, call->total, call->before) ? 85 : 0;
    }
    int room = (int)(share * WIDTH / 100 / CHARACTER);
    g_autofree char *label = shorten_function(name, kind, MAX(room, 24));
    print_escaped(report->out,
                  "<svg class=\"call\" x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" "
                  "height=\"%d\"><title>%s (%.2f%%)</title>"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"hsl(%u,%u%%,%u%%)\"/><text "
                  "x=\"3\" y=\"12\" display=\"%s\">%s</text></svg>\n",
                  percent_of(call->left, snapshot->calls->total),
                  TOP + (levels - 1 - call->depth) * LEVEL, share, LEVEL, name, share, hue,
                  saturation, 64 + shade / 36 % 12, room < 3 ? "none" : "inline", label);
}

void write_svg(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    uint32_t levels = 1;
    for (size_t i = 0; i < snapshot->call_count; i++)
        if (is_drawn(snapshot, &snapshot->calls[i]))
            levels = MAX(levels, snapshot->calls[i].depth + 1);
    unsigned height = TOP + levels * LEVEL + BOTTOM;
    g_autoptr(Text) coverage = snapshot->percent_with_stacks > 0
                                   ? text_format(", of the %.1f%% of samples that have stacks",
                                                 snapshot->percent_with_stacks)
                                   : text_new("");
    g_autoptr(Text) title =
        text_format("%s: %s, %s%s", snapshot->source->target,
                    snapshot->source->events[snapshot->query.event].name,
                    show_span((double)(snapshot->to - snapshot->from)).chars, coverage->chars);
    print_escaped(
        report->out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
        "width=\"100%%\" height=\"%u\">\n<style>%s</style>\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<text class=\"title\" x=\"8\" "
        "y=\"24\">%s</text>\n"
        "<text class=\"button\" id=\"search\" x=\"8\" y=\"46\">Search</text><text class=\"button\" "
        "id=\"reset\" x=\"70\" y=\"46\">Reset</text>\n"
        "<text id=\"detail\" x=\"8\" y=\"%u\">Click a call to zoom.</text>\n",
        height, style, title->chars, height - 10);
    for (size_t i = 0; i < snapshot->call_count; i++)
        if (is_drawn(snapshot, &snapshot->calls[i]))
            write_call(report, &snapshot->calls[i], levels);
    fprintf(report->out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}
