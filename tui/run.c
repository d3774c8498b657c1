#include "tui/run.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "engine/capture/live.h"
#include "engine/formats/input.h"
#include "tui/flight.h"
#include "tui/report/report.h"
#include "tui/screen/loop.h"

#define DEFAULT_HISTORY ((size_t)64 << 20)

enum front_end { FRONT_SCREEN, FRONT_REPORT, FRONT_FLIGHT };

/* Blocks the signals that front ends handle. Threads started later inherit that. */
static void catch_signals(struct run *run, enum front_end front_end)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGCHLD);
    /* A blocked signal arrives even if it is ignored, and a report under nohup must go on. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN || front_end == FRONT_SCREEN)
        sigaddset(&set, SIGHUP);
    if (front_end == FRONT_SCREEN) {
        sigaddset(&set, SIGWINCH);
        sigaddset(&set, SIGTSTP);
        sigaddset(&set, SIGCONT);
    }
    if (front_end == FRONT_FLIGHT)
        sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    run->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int run_take_signal(struct run *run)
{
    struct signalfd_siginfo info;
    while (read(run->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo != SIGCHLD)
            return (int)info.ssi_signo;
        if (command_reap(&run->command))
            engine_stop(run->engine);
    }
    return 0;
}

static bool load_baseline(const struct options *options, struct engine_settings *settings,
                          struct error *error)
{
    if (!options->baseline.path)
        return true;
    struct source *source = input_open(options->baseline.path, options->capture.weight, error);
    return source && (settings->baseline = engine_load(source, error));
}

static struct source *open_live(const struct run *run, struct error *error)
{
    struct capture_request request = run->options->capture;
    request.target.command_pid = run->command.pid;
    request.target.command_name = run->command.name;
    return live_open(&request, error);
}

/* Files are opened before signals are caught, so that Ctrl-C ends a wait for a pipe. */
static bool start_engine(struct run *run, enum front_end front_end, struct error *error)
{
    const struct options *options = run->options;
    struct engine_settings settings = {options_refresh(options), options_window(options),
                                       options->history ?: DEFAULT_HISTORY,
                                       .question = &run->question.query};
    if (front_end == FRONT_REPORT)
        report_adjust_settings(options, &settings);
    struct source *source =
        options->input ? input_open(options->input, options->capture.weight, error) : NULL;
    bool ready = source || !options->input;
    catch_signals(run, front_end);
    ready = ready && load_baseline(options, &settings, error) &&
            (source = source ?: open_live(run, error)) &&
            question_init(&run->question, options, source, error) &&
            (!options->record || (run->recorder = recorder_open(options->record, source, error)));
    if (!ready) {
        g_clear_pointer(&settings.baseline, engine_free);
        if (source)
            source->destroy(source);
        return false;
    }
    run->source = source;
    settings.tap = run->recorder ? recorder_tap(run->recorder) : NULL;
    return (run->engine = engine_start(source, &settings, error)) &&
           command_release(&run->command, error);
}

static bool show(struct run *run, enum front_end front_end, struct error *error)
{
    const struct options *options = run->options;
    if (front_end == FRONT_SCREEN)
        return start_engine(run, front_end, error) && screen_loop(run, error);
    if (front_end == FRONT_FLIGHT)
        return flight_prepare(options, error) && start_engine(run, front_end, error) &&
               flight_loop(run, error);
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
    const struct {
        const char *option, *path;
        bool is_written;
    } files[] = {
        {output ? "-o" : "standard output", output ?: "/dev/stdout", true},
        {"--record", options->record, true},
        {"-i", g_strcmp0(options->input, "-") ? options->input : "/dev/stdin", false},
        {"--baseline", options->baseline.path, false},
    };
    for (size_t i = 0; files[i].is_written; i++)
        for (size_t j = i + 1; files[i].path && j < G_N_ELEMENTS(files); j++)
            if (files[j].path && output_is_same_file(files[i].path, files[j].path))
                return error_usage(error, "%s and %s are one file, %s", files[i].option,
                                   files[j].option, files[j].path);
    return true;
}

bool run_viewer(const struct options *options, struct error *error)
{
    enum front_end front_end = options->trigger.gauge                                ? FRONT_FLIGHT
                               : report_is_wanted(options) || !isatty(STDOUT_FILENO) ? FRONT_REPORT
                                                                                     : FRONT_SCREEN;
    enum command_output command_output = front_end == FRONT_SCREEN ? COMMAND_IS_HELD
                                         : front_end == FRONT_REPORT && options->output
                                             ? COMMAND_KEEPS_OUTPUT
                                             : COMMAND_WRITES_TO_STDERR;
    struct run run = {.options = options};
    bool done = check_files_differ(options, error) &&
                (!options->command ||
                 command_fork(&run.command, options->command, command_output, error)) &&
                show(&run, front_end, error);
    command_finish(&run.command);
    if (run.engine)
        engine_finish(run.engine);
    if (run.recorder)
        done &= recorder_close(run.recorder, done ? error : &(struct error){0});
    g_clear_pointer(&run.engine, engine_free);
    question_destroy(&run.question);
    return done;
}
