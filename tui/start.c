#include "tui/start.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "engine/base/descriptors.h"
#include "engine/base/number.h"
#include "engine/formats/input.h"
#include "engine/host/kernel_files.h"
#include "engine/hosts/hosts_source.h"
#include "symbols/kallsyms.h"
#include "tui/flight.h"
#include "tui/push/push.h"
#include "tui/report/report.h"
#include "tui/run/signals.h"
#include "tui/screen/loop.h"
#include "tui/screen/terminal.h"
#include "tui/stream.h"

#define DEFAULT_HISTORY ((size_t)64 << 20)

enum front_end { FRONT_SCREEN, FRONT_REPORT, FRONT_FLIGHT, FRONT_PUSH, FRONT_STREAM, FRONT_ENDS };

static void catch_signals(struct run *run, enum front_end front_end)
{
    static const int wanted[FRONT_ENDS][5] = {
        [FRONT_SCREEN] = {SIGHUP, SIGWINCH, SIGTSTP, SIGCONT}, [FRONT_FLIGHT] = {SIGUSR1}};
    signals_set_command(run->command.pid);
    if (front_end == FRONT_SCREEN)
        signals_set_terminal((struct terminal_hooks){terminal_restore, terminal_unblock});
    signals_start(wanted[front_end]);
    run->signals = signals_bell();
}

/* -e picks a file's events only where it does not choose those of a live run. */
static struct source *open_file(const struct options *options, const char *path,
                                struct error *error)
{
    const struct input_request request = {
        .path = path,
        .weight = options->capture.weight,
        .event_lists = options->capture.events.lists,
        .event_list_count = options->input ? options->capture.events.count : 0,
        .history = options->history,
    };
    return input_open(&request, error);
}

static bool load_baseline(const struct options *options, const struct source *input,
                          struct engine_settings *settings, struct error *error)
{
    if (!options->baseline.path)
        return true;
    struct source *source = open_file(options, options->baseline.path, error);
    if (!source)
        return false;
    /* The files are for the profile's kernel, which the baseline may have had too. */
    const struct build_id kernel = input ? input->kernel.build_id : kallsyms_running_build_id();
    if (build_id_equal(&source->kernel.build_id, &kernel))
        kernel_files_attach(source, options->vmlinux, options->kallsyms, &(struct error){0});
    settings->baseline = engine_load(source, error);
    return settings->baseline != NULL;
}

static bool sorts_by_identity(const struct options *options)
{
    g_auto(GStrv) names = list_split(options->sort ?: "");
    for (char **name = names; *name; name++)
        if (key_named(*name) && key_named(*name)->needs_identity)
            return true;
    return false;
}

static struct source *open_live(const struct run *run, enum front_end front_end,
                                bool ignores_runtimes, struct error *error)
{
    struct capture_request request = run->options->capture;
    request.reads_cmdlines =
        front_end == FRONT_SCREEN || front_end == FRONT_STREAM || sorts_by_identity(run->options);
    request.sort_keys = run->options->sort;
    request.target.command_pid = run->command.pid;
    request.target.command_name = run->command.name;
    if (!ignores_runtimes)
        engine_expect_runtimes(&request);
    return engine_open_live(&request, error);
}

static struct source *open_hosts(const struct options *options, enum front_end front_end,
                                 uint64_t slice, struct error *error)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    for (const struct given_option *given = options->for_hosts;
         given < options->for_hosts + options->for_hosts_count; given++)
        g_ptr_array_add(arguments, g_strconcat("--", given->name, given->value ? "=" : NULL,
                                               given->value, NULL));
    bool has_stacks = options->capture.stacks.mode != STACKS_NONE;
    if (has_stacks)
        g_ptr_array_add(arguments, g_strdup("--stacks"));
    /* Some hosts could count cycles and some not, and those would not compare. */
    if (!options->capture.events.count)
        g_ptr_array_add(arguments, g_strdup("--event=cpu-clock"));
    g_ptr_array_add(arguments,
                    g_strdup_printf("--delay=%lu.%09lu", slice / SECOND, slice % SECOND));
    g_ptr_array_add(arguments, NULL);
    const struct target_request *target = &options->capture.target;
    bool has_names = target->pids && target->pids[strspn(target->pids, G_CSET_DIGITS ", ")];
    if (front_end == FRONT_SCREEN) {
        g_autoptr(Text) hosts = text_new(options->hosts);
        fprintf(stderr, "viewer: connecting to %.200s; Ctrl-C gives up\n", hosts->chars);
    }
    return hosts_open(&(struct hosts_request){.hosts = options->hosts,
                                              .ssh = options->ssh,
                                              .remote_viewer = options->remote_viewer,
                                              .arguments = (char **)arguments->pdata,
                                              .target = target->pids ?: target->tids,
                                              .may_restart = has_names || target->cgroup,
                                              .duration = options->capture.duration,
                                              .has_stacks = has_stacks,
                                              .awaits_last_samples = front_end != FRONT_SCREEN},
                      error);
}

static bool check_descriptors(struct error *error)
{
    if (descriptors_are_spare())
        return true;
    error_set(error, "the limit of %d open files is too low", getdtablesize());
    return error_remedy(error, "raise it with ulimit -n");
}

static bool start_engine(struct run *run, enum front_end front_end, struct error *error)
{
    const struct options *options = run->options;
    struct engine_settings settings = {.refresh = options_refresh(options),
                                       .window = options_window(options),
                                       .history = options->history ?: DEFAULT_HISTORY,
                                       .first_query = &run->first_query.query,
                                       .thins_whole_files = options->history != 0};
    settings.ignores_runtimes =
        options->native && (front_end == FRONT_REPORT || front_end == FRONT_PUSH);
    if (front_end == FRONT_REPORT)
        report_adjust_settings(options, &settings);
    if (front_end == FRONT_PUSH || front_end == FRONT_STREAM)
        run_ask_intervals(&settings);
    struct source *source = options->input ? open_file(options, options->input, error) : NULL;
    bool ready = (source || !options->input) && load_baseline(options, source, &settings, error);
    if (ready && options->hosts) {
        source = open_hosts(options, front_end, engine_slice(&settings), error);
        ready = source != NULL;
    }
    /* Until here there was nothing to report, so Ctrl-C simply ended a wait for a pipe. */
    signals_defer();
    if (ready && !source)
        source = open_live(run, front_end, settings.ignores_runtimes, error);
    ready = ready && source &&
            (options->hosts ||
             kernel_files_attach(source, options->vmlinux, options->kallsyms, error)) &&
            first_query_init(&run->first_query, options, source, error) &&
            trigger_find_event(&options->trigger, source, &(size_t){0}, error);
    if (ready && options->record) {
        run->recorder = recorder_open(options->record, source, error);
        ready = run->recorder != NULL;
    }
    if (!ready) {
        g_clear_pointer(&settings.baseline, engine_free);
        if (source)
            source->destroy(source);
        return false;
    }
    run->source = source;
    settings.observer = run->recorder ? recorder_observer(run->recorder) : NULL;
    run->engine = engine_start(source, &settings, error);
    signals_set_engine(run->engine);
    if (!run->engine || !check_descriptors(error) || !command_release(&run->command, error))
        return false;
    run->client = engine_main_client(run->engine);
    if (run->recorder)
        recorder_begin(run->recorder);
    return true;
}

static bool show(struct run *run, enum front_end front_end, struct error *error)
{
    const struct options *options = run->options;
    catch_signals(run, front_end);
    if (front_end == FRONT_SCREEN)
        return start_engine(run, front_end, error) && screen_loop(run, error);
    if (front_end == FRONT_FLIGHT)
        return flight_prepare(options, error) && start_engine(run, front_end, error) &&
               flight_loop(run, error);
    if (front_end == FRONT_PUSH) {
        struct http *http = http_open(options->push, error);
        bool done = http && start_engine(run, front_end, error) && push_loop(run, http, error);
        http_close(http);
        return done;
    }
    if (front_end == FRONT_STREAM) {
        struct stream *stream = stream_open(STDIN_FILENO, stdout, error);
        bool done =
            stream && start_engine(run, front_end, error) && stream_loop(stream, run, error);
        stream_close(stream);
        return done;
    }
    struct output output;
    bool done = output_open(&output, options->output, error) &&
                start_engine(run, front_end, error) && report_loop(run, &output, error);
    if (!output_close(&output) && done && errno != EPIPE)
        return error_errno(error, "cannot write %s", options->output);
    return done;
}

/* Whether nothing that the run writes would replace another of its files. */
static bool check_files_differ(const struct options *options, struct error *error)
{
    const char *output = g_strcmp0(options->output, "-") ? options->output : NULL;
    g_autofree char *kept = options->record && g_file_test(options->record, G_FILE_TEST_EXISTS)
                                ? g_strconcat(options->record, ".old", NULL)
                                : NULL;
    g_autofree char *program = options->command ? g_find_program_in_path(*options->command) : NULL;
    if (kept && g_file_test(kept, G_FILE_TEST_IS_DIR))
        return error_usage(error, "--record keeps the earlier file as %s, which is a folder", kept);
    const struct {
        const char *option, *path;
        bool is_written;
    } files[] = {
        {output ? "-o" : "standard output", output ?: "/dev/stdout", true},
        {"--record", options->record, true},
        {"the earlier file that --record keeps", kept, true},
        {"the command", program, false},
        {"-i", g_strcmp0(options->input, "-") ? options->input : "/dev/stdin", false},
        {"--baseline", options->baseline.path, false},
        {"-k", options->vmlinux, false},
        {"--kallsyms", options->kallsyms, false},
    };
    for (size_t i = 0; files[i].is_written; i++)
        for (size_t j = i + 1; files[i].path && j < G_N_ELEMENTS(files); j++)
            if (files[j].path && output_is_same_file(files[i].path, files[j].path))
                return error_usage(error, "%s and %s are one file, %s", files[i].option,
                                   files[j].option, files[j].path);
    return true;
}

static enum front_end choose_front_end(const struct options *options)
{
    if (options->streams)
        return FRONT_STREAM;
    if (options->push)
        return FRONT_PUSH;
    if (options->trigger.metric)
        return FRONT_FLIGHT;
    return report_is_wanted(options) || !isatty(STDOUT_FILENO) ? FRONT_REPORT : FRONT_SCREEN;
}

static enum command_output choose_command_output(const struct options *options,
                                                 enum front_end front_end)
{
    if (front_end == FRONT_SCREEN)
        return COMMAND_IS_HELD;
    if (front_end == FRONT_REPORT && options->output)
        return COMMAND_KEEPS_OUTPUT;
    return COMMAND_WRITES_TO_STDERR;
}

bool run_viewer(const struct options *options, struct error *error)
{
    enum front_end front_end = choose_front_end(options);
    enum command_output command_output = choose_command_output(options, front_end);
    struct run run = {.options = options};
    symbol_set_shown_mangled(options->is_mangled);
    disassemble_set_syntax(options->syntax);
    bool done = check_descriptors(error) && check_files_differ(options, error) &&
                (!options->command ||
                 command_fork(&run.command, options->command, command_output, error)) &&
                show(&run, front_end, error);
    if (run.engine)
        engine_stop(run.engine);
    done &= command_finish(&run.command, done ? error : &(struct error){0});
    signals_set_command(0);
    if (run.engine)
        engine_finish(run.engine);
    if (run.recorder)
        done = recorder_close(run.recorder, done, error);
    signals_set_engine(NULL);
    g_clear_pointer(&run.engine, engine_free);
    first_query_destroy(&run.first_query);
    return done;
}
