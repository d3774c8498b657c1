#include "tui/options.h"

#include <getopt.h>

#include "engine/base/nearest.h"
#include "engine/base/number.h"
#include "tui/call_graph.h"
#include "tui/completion.h"
#include "tui/perf_options.h"
#include "tui/report/formats.h"
#include "tui/report/report.h"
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

    {.help = "Other machines"},
    {0, "host", "HOST,...", &as_string, AT(hosts), "watch the target on each of these, through ssh"},
    {0, "ssh", "COMMAND", &as_string, AT(ssh), "in place of ssh, as in 'ssh -p 2222'"},
    {0, "remote-viewer", "COMMAND", &as_string, AT(remote_viewer), "in place of viewer there, as in 'sudo viewer'"},
    {0, "stream", NULL, &as_flag, AT(streams), "what --host runs there"},

    {.help = "Events"},
    {'e', "event", "EVENT,...", &as_events, AT(capture.events), "what to count (default: cycles, or else cpu-clock)"},
    {0, "pfm-events", "EVENT,...", &as_events, AT(capture.events), "as -e, which takes vendors' names too"},
    {0, "filter", "EXPRESSION", &as_filter, AT(capture.events), "for the tracepoints and probes of the last -e"},
    {0, "weight", "FIELD", &as_string, AT(capture.weight), "sum a field, such as arg1, in place of counting"},
    {0, "syscalls", NULL, &as_flag, AT(syscalls), "system calls and their latency"},
    {0, "memory", NULL, &as_flag, AT(memory), "what makes it grow: who first touched its pages"},
    {0, "allocations", NULL, &as_flag, AT(allocations), "who allocated blocks that are not freed"},
    {0, "every-call", NULL, &as_flag, AT(capture.watches_every_call),
     "--allocations of every call, though it slows the target by more than 10%"},
    {0, "list", "[PATTERN]", &as_string, AT(list), "this machine's events, or a target's static probes"},
    {'F', "freq", "HZ", &as_frequency, AT(capture.frequency),
     "samples a second, or max (default: about 1000)"},
    {'c', "count", "PERIOD", &as_count, AT(capture.period), "one sample every PERIOD events"},
    {'m', "mmap-pages", "SIZE", &as_ring_size, AT(capture.ring_size),
     "each CPU's ring, in pages or with K, M or G"},

    {.help = "Stacks"},
    {'g', "stacks", NULL, &as_flag, AT(whole_stacks), "whole stacks, with or without frame pointers"},
    {0, "call-graph", "MODE", &as_call_graph, AT(call_graph),
     "fp (the cheapest), dwarf or none; and how to list calls, as in graph,0.5,caller"},
    {0, "children", NULL, &as_totals, AT(totals), "take stacks, and sort by Total (with callees)"},
    {0, "no-children", NULL, &as_no_totals, AT(totals), "leave the Total column out"},
    {0, "max-stack", "FRAMES", &as_count, AT(capture.max_stack), "cut deeper stacks (default: 1024)"},
    {0, "no-inline", NULL, &as_flag, AT(not_inlined), "leave inlined functions out of stacks"},
    {0, "off-cpu", NULL, &as_flag, AT(capture.switches), "also waits, with reasons and wakers (samples the CPU at 241 Hz)"},

    {.help = "Rows"},
    {'s', "sort", "KEY,...", &as_sort_keys, AT(sort), "what a row stands for (default: dso,symbol)"},
    {'H', "hierarchy", NULL, &as_flag, AT(is_hierarchy), "nest the rows by those keys, with subtotals"},
    {0, "inline", NULL, &as_flag, AT(inlined), "show inlined functions under their own names"},
    {0, "native", NULL, &as_flag, AT(native), "interpreters and VMs as the machine runs them"},
    {0, "debuginfod", NULL, &as_flag, AT(debuginfod), "download debug files from DEBUGINFOD_URLS"},
    {'n', "show-nr-samples", NULL, &as_flag, AT(show_samples), "show sample counts"},
    {0, "show-total-period", NULL, &as_flag, AT(show_weights), "show the sum of the samples' periods"},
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
    {0, "time", "FROM,TO", &as_range, AT(range), "only these seconds or clock times of a file"},
    {0, "baseline", "FILE", &as_baseline, AT(baseline), "compare with a file, or with the range FROM,TO"},

    {.help = "Reports, in place of the screen"},
    {0, "stdio", NULL, &as_flag, AT(plain_text), "the same as --format text"},
    {0, "format", "FORMAT", &as_format, AT(format), "the report's format"},
    {0, "annotate", "SYMBOL", &as_string, AT(annotate), "report one function by instruction or line"},
    {'o', "output", "FILE", &as_string, AT(output), "write it to FILE, in the extension's format"},
    {0, "tui", NULL, &as_flag, AT(wants_screen), "no report: the screen, as by default"},

    {.help = "Recording"},
    {0, "record", "FILE", &as_string, AT(record), "write perf.data too"},
    {0, "trigger", "CONDITION", &as_trigger, AT(trigger), "as in 'cpu>80': save snapshots in -o FOLDER"},
    {0, "keep", "FILES", &as_count, AT(kept_files), "of those, the latest this many (default: 20)"},
    {0, "push", "URL", &as_string, AT(push), "send to Pyroscope every 15 s, sampling at 19 Hz"},

    {.help = "About"},
    {0, "check", NULL, &as_flag, AT(check), "what this machine and user allow"},
    {0, "completion", "SHELL", &as_shell, AT(shell), "print completions for bash, zsh or fish"},
    {0, "keys", NULL, &as_flag, AT(keys), "list the keys of the screen"},
    {'h', "help", NULL, &as_flag, AT(help), "show this help"},
    {'V', "version", NULL, &as_flag, AT(version), "show the version"},
};
/* clang-format on */

enum {
    ENTRIES = G_N_ELEMENTS(entries),
    FIRST_LONG_CODE = 256,
    FIRST_PERF_CODE = FIRST_LONG_CODE + ENTRIES
};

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

static int perf_code_of(const struct perf_option *option)
{
    return option->letter ? option->letter : FIRST_PERF_CODE + (int)(option - perf_options);
}

static const struct perf_option *perf_option_of(int code)
{
    for (const struct perf_option *option = perf_options; option->name; option++)
        if (perf_code_of(option) == code)
            return option;
    return NULL;
}

static char *spelling(char letter, const char *name)
{
    return letter ? g_strdup_printf("-%c/--%s", letter, name) : g_strconcat("--", name, NULL);
}

static int argument_rule(const struct option_entry *entry)
{
    if (!entry->argument)
        return no_argument;
    return *entry->argument == '[' ? optional_argument : required_argument;
}

static void describe_to_getopt(GString *letters, GArray *names, const char *name, int rule,
                               int code)
{
    if (code < FIRST_LONG_CODE)
        g_string_append_printf(letters, rule == no_argument ? "%c" : "%c:", code);
    const struct option option = {.name = name, .has_arg = rule, .val = code};
    g_array_append_val(names, option);
}

static void describe_all(GString *letters, GArray *names)
{
    for (const struct option_entry *entry = entries; entry < entries + ENTRIES; entry++)
        if (entry->name)
            describe_to_getopt(letters, names, entry->name, argument_rule(entry), code_of(entry));
    for (const struct perf_option *option = perf_options; option->name; option++)
        describe_to_getopt(letters, names, option->name,
                           option->argument ? required_argument : no_argument,
                           perf_code_of(option));
}

/* The name of the option that `word` is nearest to, or NULL if none is close. */
static const char *nearest_option(const char *word)
{
    word += strspn(word, "-");
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    struct nearest nearest = {.typed = name};
    for (const struct option_entry *entry = entries; entry < entries + ENTRIES; entry++)
        if (entry->name)
            nearest_offer(&nearest, entry->name);
    for (const struct perf_option *option = perf_options; option->name; option++)
        nearest_offer(&nearest, option->name);
    return nearest_if_close(&nearest);
}

static bool reject_letter(char letter, struct error *error)
{
    error_usage(error, "unknown option -%c", letter);
    const struct option_entry *entry =
        entry_of(g_ascii_isupper(letter) ? g_ascii_tolower(letter) : g_ascii_toupper(letter));
    if (entry)
        return error_remedy(error, "the nearest is -%c (--%s); see viewer --help", entry->letter,
                            entry->name);
    return error_remedy(error, "see viewer --help");
}

static bool reject_word(const char *word, struct error *error)
{
    error_usage(error, "unknown option %s", word);
    const char *nearest = nearest_option(word);
    if (nearest)
        return error_remedy(error, "the nearest is --%s; see viewer --help", nearest);
    return error_remedy(error, "see viewer --help");
}

static bool take_perf_option(const struct perf_option *option, struct error *error)
{
    if (!option->instead || (option->usual && g_strcmp0(optarg, option->usual) == 0))
        return true;
    g_autofree char *name = spelling(option->letter, option->name);
    error_usage(error, "perf top's %s%s%s is not offered", name, optarg ? " " : "", optarg ?: "");
    return error_remedy(error, "%s", option->instead);
}

static bool reject_bare_input(struct error *error)
{
    error_usage(error, "-i/--input needs FILE");
    return error_remedy(error, "for perf top's -i, use --no-inherit");
}

/* `code` is what getopt returned for `word`. */
static bool reject(int code, const char *word, struct error *error)
{
    const struct option_entry *entry = entry_of(optopt);
    const struct perf_option *of_perf = perf_option_of(optopt);
    if (!entry && !of_perf)
        return optopt ? reject_letter((char)optopt, error) : reject_word(word, error);
    if (optopt == 'i')
        return reject_bare_input(error);
    if (!entry && of_perf->instead && !of_perf->argument)
        return take_perf_option(of_perf, error);
    g_autofree char *option =
        entry ? spelling(entry->letter, entry->name) : spelling(of_perf->letter, of_perf->name);
    if (code == ':')
        error_usage(error, "%s needs %s", option, entry ? entry->argument : of_perf->argument);
    else
        error_usage(error, "%s takes no value", option);
    return error_remedy(error, "see viewer --help");
}

static bool reject_value(const struct option_entry *entry, const char *value, struct error *error)
{
    const struct value_kind *kind = entry->kind;
    g_autofree char *option = spelling(entry->letter, entry->name);
    error_usage(error, "%s cannot be '%s'", option, value);
    g_autofree char *choices = kind->lists_choices ? value_choices(kind, ", ") : NULL;
    struct nearest nearest = {.typed = value};
    for (size_t i = 0; kind->choice && kind->choice(i); i++)
        nearest_offer(&nearest, kind->choice(i));
    if (nearest_if_close(&nearest))
        return error_remedy(error, "the nearest is %s", nearest.name);
    return error_remedy(error, "give %s%s", choices ? "one of " : "", choices ?: kind->expected);
}

/* With one dash, -stdio would read as -s tdio, and fail as that. */
static bool check_dashes(const char *word, struct error *error)
{
    for (const struct option_entry *entry = entries; entry < entries + ENTRIES; entry++) {
        if (entry->name && *word == '-' && g_str_equal(word + 1, entry->name)) {
            error_usage(error, "unknown option %s", word);
            return error_remedy(error, "the nearest is --%s, with two dashes", entry->name);
        }
    }
    return true;
}

/* Whether --host hands it on. The others say what to make of the samples, which is done here. */
static bool is_for_hosts(const struct option_entry *entry)
{
    static const size_t others[] = {AT(syscalls), AT(memory),    AT(allocations), AT(call_graph),
                                    AT(sort),     AT(inlined),   AT(debuginfod),  AT(vmlinux),
                                    AT(kallsyms), AT(is_mangled)};
    static_assert(AT(capture) == 0, "the request comes first");
    bool is_other = false;
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        is_other |= entry->offset == others[i];
    return is_other || entry->offset < sizeof(struct capture_request);
}

static bool take_option(struct options *options, int code, int argc, char **argv,
                        struct error *error)
{
    const struct option_entry *entry = entry_of(code);
    if (!entry && perf_option_of(code))
        return take_perf_option(perf_option_of(code), error);
    if (!entry)
        return reject(code, argv[optind - 1], error);
    /* getopt takes an optional argument only after "=", and people also put a space. */
    const char *value = optarg ?: "";
    if (!optarg && entry->argument && optind < argc && *argv[optind] != '-')
        value = argv[optind++];
    if (code == 'i' && value[0] == '-' && value[1] && !g_file_test(value, G_FILE_TEST_EXISTS))
        return reject_bare_input(error);
    if (is_for_hosts(entry) && options->for_hosts_count == MAX_HOST_OPTIONS)
        return error_usage(error, "there are more than %d options", MAX_HOST_OPTIONS);
    if (is_for_hosts(entry))
        options->for_hosts[options->for_hosts_count++] =
            (struct given_option){entry->name, entry->argument ? value : NULL};
    return entry->kind->parse(value, (char *)options + entry->offset) ||
           reject_value(entry, value, error);
}

static void choose_stacks(struct options *options)
{
    const struct call_graph *graph = &options->call_graph;
    bool are_asked_for =
        graph->is_given || options->whole_stacks || options->totals == TOTALS_FIRST;
    bool are_needed =
        options->capture.switches || options->holds || report_format_chosen(options)->needs_stacks;
    if (are_needed || (are_asked_for && !graph->is_off)) {
        options->capture.stacks.mode = graph->mode ?: STACKS_WHOLE;
        options->capture.stacks.copy = graph->copy;
    }
}

/* What is held was taken at any time, so all of the run is shown. In a file they pick the event. */
static void add_held_events(struct options *options)
{
    struct event_request *events = &options->capture.events;
    for (size_t i = 0; i < events->count; i++) {
        g_auto(GStrv) names = list_split(events->lists[i]);
        options->holds |= g_strv_contains((const char *const *)names, "memory") ||
                          g_strv_contains((const char *const *)names, "allocations");
    }
    options->holds |= options->memory && as_events.parse("memory", events);
    options->holds |= (options->allocations || options->capture.watches_every_call) &&
                      as_events.parse("allocations", events);
    if (options->holds && !options->window && !options->last_refresh_only && !options->input)
        options->window = FOREVER;
}

static bool sorts_by_registers(const char *list)
{
    g_auto(GStrv) names = list_split(list + (*list == '+'));
    for (char **name = names; *name; name++)
        if (g_str_equal(*name, "ret") || g_str_has_prefix(*name, "args["))
            return true;
    return false;
}

/* The kernel's sums of waits and system calls will not do for these options. */
static void limit_timing(struct options *options)
{
    struct timing_limits *limits = &options->capture.timing_limits;
    if (options->record)
        limits->for_switches = limits->for_syscalls = "--record";
    else if (report_format_chosen(options)->needs_samples)
        limits->for_syscalls = "--format script";
    else if (options->capture.weight)
        limits->for_syscalls = "--weight";
    else if (options->capture.period > 1)
        limits->for_syscalls = "-c";
    else if (options->sort && sorts_by_registers(options->sort))
        limits->for_syscalls = "-s with ret or args";
}

/* An agent runs for good, so it samples seldom. A clock gives the time that Pyroscope wants. */
static void choose_for_push(struct options *options)
{
    enum { PUSH_SECONDS = 15, PUSH_FREQUENCY = 19 };
    options->refresh = options->refresh ?: PUSH_SECONDS * SECOND;
    options->capture.usual_frequency = PUSH_FREQUENCY;
    if (!options->capture.events.count)
        as_events.parse("cpu-clock", &options->capture.events);
}

static bool check_push(const struct options *options, struct error *error)
{
    if (options->input)
        return error_usage(error, "--push needs a live run, and takes no -i");
    if (report_is_wanted(options) || options->trigger.metric || options->wants_screen)
        return error_usage(error, "--push takes the place of the screen, reports and --trigger");
    if (options->baseline.path || options->baseline.range.text)
        return error_usage(error, "--push compares nothing, and takes no --baseline");
    return true;
}

static bool check_hosts(const struct options *options, struct error *error)
{
    if (!options->hosts)
        return !(options->ssh || options->remote_viewer) ||
               error_usage(error, "--ssh and --remote-viewer need --host");
    if (options->input || options->command)
        return error_usage(error,
                           "--host watches what runs there, and takes neither -i nor a command");
    if (options->record || options->annotate || report_format_chosen(options)->needs_samples) {
        error_usage(error, "hosts send sums by function, so --host takes no --record, --annotate "
                           "or --format script");
        return error_remedy(error, "run viewer on the host, or save a snapshot with -o FILE.pb.gz");
    }
    if (options->check || options->list)
        return error_usage(error,
                           "--check and --list are about one machine: run them there, with ssh");
    if (options->push || options->trigger.metric || options->streams)
        return error_usage(error, "run --push and --trigger on each host, without --host");
    return true;
}

static bool check(const struct options *options, struct error *error)
{
    if ((options->push && !check_push(options, error)) || !check_hosts(options, error))
        return false;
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
    if (options->holds && !options->input &&
        (options->record || report_format_chosen(options)->needs_samples)) {
        error_usage(error, "single samples do not tell what is still held, so --memory and "
                           "--allocations take neither --record nor --format script");
        return error_remedy(error, "save a snapshot with -o FILE.pb.gz");
    }
    if (options->range.text && !options->input)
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
    if (options->wants_screen && (report_is_wanted(options) || options->trigger.metric))
        return error_usage(error, "give --tui or a report, not both");
    return report_check_extension(options, error);
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    *options = (struct options){0};
    g_autoptr(GString) letters = g_string_new("+:");
    g_autoptr(GArray) names = g_array_new(TRUE, FALSE, sizeof(struct option));
    describe_all(letters, names);
    const struct option *long_options = &g_array_index(names, struct option, 0);
    optind = 0;
    for (int code, word = 1;
         (code = getopt_long(argc, argv, letters->str, long_options, NULL)) != -1; word = optind)
        if (!check_dashes(argv[word], error) || !take_option(options, code, argc, argv, error))
            return false;
    if (optind < argc && !g_str_equal(argv[optind - 1], "--")) {
        error_usage(error, "unexpected argument '%s'", argv[optind]);
        bool follows_g = g_str_equal(argv[optind - 1], "-g") && g_ascii_isalpha(*argv[optind]);
        if (follows_g && as_call_graph.parse(argv[optind], &(struct call_graph){0}))
            return error_remedy(error, "-g takes no value; use --call-graph %s", argv[optind]);
        return error_remedy(error,
                            "put -- before a command to run, or -p before a process to watch");
    }
    options->command = optind < argc ? argv + optind : NULL;
    if (options->push)
        choose_for_push(options);
    add_held_events(options);
    options->capture.syscalls =
        options->syscalls && as_events.parse(SYSCALL_EVENTS, &options->capture.events);
    limit_timing(options);
    choose_stacks(options);
    return check(options, error);
}
