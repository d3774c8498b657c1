#include "tui/call_graph.h"

#include "engine/base/number.h"
#include "tui/run/settings.h"

/* As in perf, the start of a word will do, and means the first word that it fits. */
static bool abbreviates(const char *typed, const char *word)
{
    return g_ascii_strncasecmp(typed, word, strlen(typed)) == 0;
}

static bool take_word(struct call_graph *graph, const char *word)
{
    if (g_ascii_strcasecmp(word, "fp") == 0)
        graph->mode = STACKS_POINTERS;
    else if (g_ascii_strcasecmp(word, "dwarf") == 0)
        graph->mode = STACKS_WHOLE;
    else if (abbreviates(word, "none"))
        graph->is_off = true;
    else if (abbreviates(word, "graph"))
        graph->style = CALLS_GRAPH;
    else if (abbreviates(word, "flat") || abbreviates(word, "folded"))
        graph->style = CALLS_FOLDED;
    else if (abbreviates(word, "fractal"))
        graph->style = CALLS_FRACTAL;
    else if (abbreviates(word, "caller"))
        graph->from_callees = false;
    else if (abbreviates(word, "callee"))
        graph->from_callees = true;
    else /* calls always go by function and show their share */
        return abbreviates(word, "function") || abbreviates(word, "address") ||
               abbreviates(word, "srcline") || abbreviates(word, "percent") ||
               abbreviates(word, "period") || abbreviates(word, "count");
    return true;
}

/* The kernel takes the size of the copy as a multiple of 8 that fits in 16 bits. */
static bool take_copy_size(struct call_graph *graph, const char *text)
{
    enum { LARGEST_TYPED = 64 * 1024, LARGEST_COPY = LARGEST_TYPED - 8 };
    double bytes;
    if (!value_parse_bytes(text, 1, LARGEST_TYPED, &bytes))
        return false;
    graph->copy = (uint32_t)MIN(record_align((size_t)bytes), LARGEST_COPY);
    return true;
}

/* A number right after `dwarf` is a size. Of the others, the threshold comes before the limit. */
static bool parse_call_graph(const char *text, void *value)
{
    struct call_graph graph = {.is_given = true, .mode = STACKS_WHOLE};
    g_auto(GStrv) words = list_split(text);
    size_t numbers = 0;
    for (char **word = words; *word; word++) {
        bool is_valid;
        if (g_ascii_isalpha(**word))
            is_valid = take_word(&graph, *word);
        else if (word > words && g_ascii_strcasecmp(word[-1], "dwarf") == 0)
            is_valid = take_copy_size(&graph, *word);
        else if (++numbers == 1)
            is_valid = as_percent.parse(*word, &graph.threshold);
        else
            is_valid = numbers == 2 && number_parse(*word, 0, UINT32_MAX, &graph.limit);
        if (!is_valid)
            return false;
    }
    if (graph.style && !numbers)
        graph.threshold = 0.5;
    *(struct call_graph *)value = graph;
    return *words != NULL;
}

static const char *choice(size_t index)
{
    static const char *const words[] = {"fp",   "dwarf",  "none",   "graph", "fractal",
                                        "flat", "folded", "caller", "callee"};
    return index < G_N_ELEMENTS(words) ? words[index] : NULL;
}

const struct value_kind as_call_graph = {
    .parse = parse_call_graph,
    .expected = "fp, or dwarf[,BYTES] up to 64K, and if you like a style, as in graph,0.5,caller; "
                "in place of lbr and branch, use dwarf",
    .choice = choice};
