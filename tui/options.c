#include "tui/options.h"

#include <getopt.h>

#include "tui/completion.h"
#include "tui/report/formats.h"
#include "tui/values.h"

#define AT(member) offsetof(struct options, member)

/* clang-format off */
static const struct option_entry entries[] = {
    {.help = "Target (default: everything you may see)"},
    {'a', "all-cpus", NULL, &as_flag, AT(capture.target.all_cpus), "all CPUs"},
    {'p', "pid", "PID,...", &as_string, AT(capture.target.pids),
     "processes, by id or name, and their children"},
    {0, "no-inherit", NULL, &as_flag, AT(capture.target.no_inherit), "leave child processes out"},
    {'t', "tid", "TID,...", &as_string, AT(capture.target.tids), "threads"},
    {'C', "cpu", "LIST", &as_string, AT(capture.target.cpus), "only these CPUs, as in 0-3,8"},
    {'u', "uid", "USER", &as_string, AT(capture.target.user), "a user's processes"},
    {'G', "cgroup", "CGROUP", &as_string, AT(capture.target.cgroup),
     "a cgroup, by path or by the name of its unit"},
    {'i', "input", "FILE", &as_string, AT(input), "a perf.data, pprof or folded file; - is stdin"},

    {.help = "Events"},
    {'e', "event", "EVENT,...", &as_events, AT(capture.events), "what to count (default: cycles)"},
    {0, "pfm-events", "EVENT,...", &as_events, AT(capture.events), "as -e, which takes vendors' names too"},
    {0, "filter", "EXPRESSION", &as_filter, AT(capture.events), "for the tracepoints of the last -e"},
    {0, "weight", "FIELD", &as_string, AT(capture.weight), "sum a tracepoint's field in place of counting"},
    {0, "syscalls", NULL, &as_flag, AT(syscalls), "system calls and their latency"},
    {0, "list", "[PATTERN]", &as_string, AT(list), "the events that this machine offers"},
    {'F', "freq", "HZ", &as_frequency, AT(capture.frequency),
     "samples a second, or max (default: about 1000)"},
    {'c', "count", "PERIOD", &as_count, AT(capture.period), "one sample every PERIOD events"},
    {'m', "mmap-pages", "SIZE", &as_ring_size, AT(capture.ring_size),
     "each CPU's ring, in pages or with K, M or G"},

    {.help = "Stacks"},
    {'g', "stacks", NULL, &as_flag, AT(whole_stacks), "whole stacks, with or without frame pointers"},
    {0, "call-graph", "MODE", &as_stacks, AT(capture.stacks), "fp (the cheapest), or dwarf[,BYTES]"},
    {0, "no-children", NULL, &as_flag, AT(no_totals), "leave the Total column out"},
    {0, "max-stack", "FRAMES", &as_count, AT(capture.max_stack), "cut deeper stacks (default: 1024)"},
    {0, "no-inline", NULL, &as_flag, AT(not_inlined), "leave inlined functions out of stacks"},
    {0, "off-cpu", NULL, &as_flag, AT(capture.switches), "also time spent blocked or preempted"},

    {.help = "Rows"},
    {'s', "sort", "KEY,...", &as_string, AT(sort), "what a row stands for (default: dso,symbol)"},
    {0, "inline", NULL, &as_flag, AT(inlined), "show inlined functions under their own names"},
    {0, "native", NULL, &as_flag, AT(native), "interpreters and VMs as the machine runs them"},
    {0, "debuginfod", NULL, &as_flag, AT(debuginfod), "download debug files from DEBUGINFOD_URLS"},
    {'n', "show-nr-samples", NULL, &as_flag, AT(show_samples), "show sample counts"},
    {'K', "hide_kernel_symbols", NULL, &as_flag, AT(hide_kernel), "hide kernel code"},
    {'U', "hide_user_symbols", NULL, &as_flag, AT(hide_user), "hide user code"},
    {0, "comms", "NAME,...", &as_string, AT(name_lists[0]), "only threads with these names"},
    {0, "dsos", "NAME,...", &as_string, AT(name_lists[1]), "only these libraries"},
    {0, "symbols", "NAME,...", &as_string, AT(name_lists[2]), "only these symbols"},
    {'E', "entries", "ROWS", &as_count, AT(row_limit), "at most this many rows"},
    {0, "percent-limit", "PERCENT", &as_percent, AT(percent_limit), "no rows below this share"},

    {.help = "Names and code"},
    {'k', "vmlinux", "FILE", &as_string, AT(vmlinux), "the kernel's ELF file, for its lines and code"},
    {0, "kallsyms", "FILE", &as_string, AT(kallsyms), "kernel names, in place of /proc/kallsyms"},
    {0, "no-demangle", NULL, &as_flag, AT(is_mangled), "leave C++ and Rust names mangled"},
    {0, "demangle", NULL, &as_flag_off, AT(is_mangled), "demangle them (the default)"},
    {'M', "disassembler-style", "STYLE", &as_syntax, AT(syntax), "att (the default) or intel"},

    {.help = "Time"},
    {'d', "delay", "SECONDS", &as_span, AT(refresh), "between refreshes (default: 1)"},
    {0, "window", "SECONDS", &as_window, AT(window), "how far back to look, or all (default: 10)"},
    {'z', "zero", NULL, &as_flag, AT(last_refresh_only), "show only the last refresh"},
    {0, "duration", "SECONDS", &as_span, AT(capture.duration), "stop after this long"},
    {0, "history", "SIZE", &as_history, AT(history), "memory for the past (default: 64M)"},
    {0, "time", "FROM,TO", &as_range, AT(range), "only these seconds of a file"},
    {0, "baseline", "FILE", &as_baseline, AT(baseline), "compare with a file, or with seconds FROM,TO"},

    {.help = "Output (any of these gives a report in place of the screen)"},
    {0, "stdio", NULL, &as_flag, AT(plain_text), "the same as --format text"},
    {0, "format", "FORMAT", &as_format, AT(format), "the report's format"},
    {0, "annotate", "SYMBOL", &as_string, AT(annotate), "report one function by instruction or line"},
    {'o', "output", "FILE", &as_string, AT(output), "write the report to FILE"},

    {.help = "Recording"},
    {0, "record", "FILE", &as_string, AT(record), "write perf.data too"},
    {0, "trigger", "CONDITION", &as_trigger, AT(trigger), "as in 'cpu>80': save snapshots in -o FOLDER"},
    {0, "keep", "FILES", &as_count, AT(kept_files), "of those, the latest this many (default: 20)"},

    {.help = "About"},
    {0, "check", NULL, &as_flag, AT(check), "what this machine and user allow"},
    {0, "completion", "SHELL", &as_shell, AT(shell), "print completions for bash, zsh or fish"},
    {'h', "help", NULL, &as_flag, AT(help), "show this help"},
    {'V', "version", NULL, &as_flag, AT(version), "show the version"},
};
/* clang-format on */

enum { ENTRIES = G_N_ELEMENTS(entries), FIRST_LONG_CODE = 256 };

const struct option_entry *options_entries(size_t *count)
{
    *count = ENTRIES;
    return entries;
}

static int code_of(const struct option_entry *entry)
{
    return entry->letter ? entry->letter : FIRST_LONG_CODE + (int)(entry - entries);
}

static const struct option_entry *entry_of(int code)
{
    for (const struct option_entry *entry = entries; entry < entries + ENTRIES; entry++)
        if (entry->name && code_of(entry) == code)
            return entry;
    return NULL;
}

static char *spelling(const struct option_entry *entry)
{
    return entry->letter ? g_strdup_printf("-%c/--%s", entry->letter, entry->name)
                         : g_strconcat("--", entry->name, NULL);
}

static int argument_rule(const struct option_entry *entry)
{
    if (!entry->argument)
        return no_argument;
    return *entry->argument == '[' ? optional_argument : required_argument;
}

static void describe_to_getopt(GString *letters, struct option *names)
{
    for (const struct option_entry *entry = entries; entry < entries + ENTRIES; entry++) {
        if (entry->letter)
            g_string_append_printf(letters, entry->argument ? "%c:" : "%c", entry->letter);
        if (entry->name)
            *names++ = (struct option){
                .name = entry->name, .has_arg = argument_rule(entry), .val = code_of(entry)};
    }
}

static bool reject(int code, const char *word, struct error *error)
{
    const struct option_entry *entry = entry_of(optopt);
    g_autofree char *option = NULL;
    if (entry)
        option = spelling(entry);
    else
        option = optopt ? g_strdup_printf("-%c", optopt) : g_strdup(word);
    if (!entry)
        error_usage(error, "unknown option %s", option);
    else if (code == ':')
        error_usage(error, "%s needs %s", option, entry->argument);
    else
        error_usage(error, "%s takes no value", option);
    return error_remedy(error, "see viewer --help");
}

static bool check(const struct options *options, struct error *error)
{
    if (options->capture.frequency && options->capture.period)
        return error_usage(error, "give -F or -c, not both");
    const struct capture_request *capture = &options->capture;
    const struct target_request *target = &capture->target;
    bool has_target = target->all_cpus || target->pids || target->tids || target->user ||
                      target->cpus || target->cgroup || options->command;
    bool says_how_to_sample =
        capture->frequency || capture->period || capture->duration || capture->switches;
    bool records = options->record || options->trigger.metric;
    if (options->input && (has_target || says_how_to_sample || records))
        return error_usage(
            error, "-i reads what was recorded: it takes no target, rate, duration or recording");
    for (size_t i = 0; options->input && i < capture->events.count; i++)
        if (capture->events.filters[i])
            return error_usage(error, "the kernel applies --filter, so it needs a live run");
    if (options->range.to && !options->input)
        return error_usage(error, "--time needs -i");
    if (options->trigger.metric && (!options->output || options->format || options->plain_text))
        return error_usage(error, "--trigger needs -o FOLDER, and no other format");
    if (options->hide_kernel && options->hide_user)
        return error_usage(error, "-K with -U would hide everything");
    if (options->last_refresh_only && options->window)
        return error_usage(error, "give -z or --window, not both");
    if (options->capture.max_stack > LARGEST_MAX_STACK)
        return error_usage(error, "--max-stack can be at most %d", LARGEST_MAX_STACK);
    if (options->annotate && report_format_chosen(options)->shape != SHAPE_ROWS)
        return error_usage(error, "--annotate needs the format text, json or csv");
    return true;
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    *options = (struct options){0};
    g_autoptr(GString) letters = g_string_new("+:");
    struct option names[ENTRIES + 1] = {0};
    describe_to_getopt(letters, names);
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters->str, names, NULL)) != -1;) {
        const struct option_entry *entry = entry_of(code);
        if (!entry)
            return reject(code, argv[optind - 1], error);
        /* getopt takes an optional argument only after "=", and people also put a space. */
        const char *value = optarg ?: "";
        if (!optarg && entry->argument && optind < argc && *argv[optind] != '-')
            value = argv[optind++];
        if (!entry->kind->parse(value, (char *)options + entry->offset)) {
            g_autofree char *option = spelling(entry);
            error_usage(error, "%s cannot be '%s'", option, value);
            return error_remedy(error, "give %s", entry->kind->expected);
        }
    }
    if (optind < argc && !g_str_equal(argv[optind - 1], "--")) {
        error_usage(error, "unexpected argument '%s'", argv[optind]);
        return error_remedy(error,
                            "put -- before a command to run, or -p before a process to watch");
    }
    options->command = optind < argc ? argv + optind : NULL;
    if (options->syscalls)
        as_events.parse("raw_syscalls:sys_enter,raw_syscalls:sys_exit", &options->capture.events);
    bool implies_stacks = options->whole_stacks || options->capture.switches ||
                          report_format_chosen(options)->needs_stacks;
    if (implies_stacks && !options->capture.stacks.mode)
        options->capture.stacks.mode = STACKS_WHOLE;
    return check(options, error);
}

void options_print_help(FILE *out)
{
    fputs("Usage: viewer [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
          "Show where time goes on this machine, live. Press ? on the screen for its keys.\n",
          out);
    for (const struct option_entry *entry = entries; entry < entries + ENTRIES; entry++) {
        if (!entry->name) {
            fprintf(out, "\n%s:\n", entry->help);
            continue;
        }
        g_autofree char *usage = g_strjoin(" ", entry->name, entry->argument, NULL);
        if (entry->letter)
            fprintf(out, "  -%c, --%-22s %s\n", entry->letter, usage, entry->help);
        else
            fprintf(out, "      --%-22s %s\n", usage, entry->help);
    }
    fputs("\nKeys for -s:", out);
    for (size_t i = 0; i < NAMED_KEYS; i++)
        fprintf(out, " %s", fixed_keys[i].name);
    fputs("\nFormats:", out);
    for (const struct report_format *format = report_formats; format->name; format++)
        fprintf(out, " %s", format->name);
    fputc('\n', out);
}
