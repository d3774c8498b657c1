#include "tui/usage.h"

#include "tui/options.h"
#include "tui/screen/help.h"
#include "tui/values.h"

/* tui/package/options.awk relies on two spaces or more between a term and its text. */
enum { WIDTH = 80, GAP = 2, OPTION_WIDTH = 29, EXAMPLE_WIDTH = 43, KEY_WIDTH = 10 };

static const char *const examples[][2] = {
    {"viewer -a", "the whole machine"},
    {"viewer -g -p postgres", "one server, with its callers"},
    {"viewer -- make -j8", "a command and all that it starts"},
    {"viewer --off-cpu -p nginx", "where its threads wait"},
    {"viewer --syscalls -p 1234", "its system calls, and how slow"},
    {"viewer --memory -p 1234", "what makes it grow"},
    {"viewer -H -s process,dso,symbol", "nested rows, with subtotals"},
    {"viewer -a --duration 10 --stdio", "a report in place of the screen"},
    {"viewer -a --duration 30 -o flame.svg", "a flame graph for a browser"},
    {"viewer -a --trigger 'cpu>80' -o spikes", "save each spike in that folder"},
    {"viewer -i new.pb.gz --baseline old.pb.gz", "what changed between two profiles"},
};

/* Writes `term`, and `text` from the column `indent` on, in as many lines as it takes. */
static void print_entry(FILE *out, const char *term, int indent, const char *text)
{
    int column = fprintf(out, "  %s", term);
    if (column + GAP > indent) {
        fputc('\n', out);
        column = 0;
    }
    for (const char *end; *text; text = end, column = 0) {
        end = text_line_end(text, WIDTH - indent);
        g_autofree char *line = g_strchomp(g_strndup(text, (size_t)(end - text)));
        fprintf(out, "%*s%s\n", indent - column, "", line);
    }
}

static void print_option(FILE *out, const struct option_entry *entry)
{
    g_autofree char *name = g_strjoin(" ", entry->name, entry->argument, NULL);
    g_autofree char *term = entry->letter ? g_strdup_printf("-%c, --%s", entry->letter, name)
                                          : g_strdup_printf("    --%s", name);
    g_autofree char *choices = entry->kind->lists_choices ? value_choices(entry->kind, ", ") : NULL;
    print_entry(out, term, OPTION_WIDTH + GAP, entry->help);
    g_autofree char *among = choices ? g_strdup_printf("(choose from: %s)", choices) : NULL;
    if (among)
        print_entry(out, "", OPTION_WIDTH + GAP, among);
}

void usage_print_help(FILE *out)
{
    fputs("Usage: viewer [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
          "Show where time goes on this machine, live. Press ? on the screen for its keys.\n"
          "\nExamples:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
        print_entry(out, examples[i][0], EXAMPLE_WIDTH + GAP, examples[i][1]);
    size_t count;
    const struct option_entry *entries = options_entries(&count);
    for (const struct option_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->name)
            print_option(out, entry);
        else
            fprintf(out, "\n%s:\n", entry->help);
    }
    fputs("\nAny other option of perf top is accepted, or says what to use instead.\n", out);
}

static void print_key(void *out, const char *label, const char *text)
{
    if (label)
        print_entry(out, label, KEY_WIDTH + GAP, text);
    else
        fprintf(out, "\n%s:\n", text);
}

void usage_print_keys(FILE *out)
{
    fputs("The keys of the screen. There, ? lists those of the present view first.\n", out);
    help_list_keys(NULL, print_key, out);
}
