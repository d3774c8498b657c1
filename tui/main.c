#include <fnmatch.h>
#include <unistd.h>

#include "engine/capture/live.h"
#include "engine/events/catalogue.h"
#include "tui/question.h"
#include "tui/report/report.h"
#include "tui/screen/loop.h"

enum { EXIT_USAGE = 2 };

#define SCREEN_HISTORY ((size_t)64 << 20)

static bool start_engine(struct run *run, bool on_screen, struct error *error)
{
    const struct options *options = run->options;
    struct capture_request request = options->capture;
    request.target.command_pid = run->command.pid;
    request.target.command_name = run->command.name;
    struct source *source = live_open(&request, error);
    if (!source)
        return false;
    if (!question_init(&run->question, options, source, error)) {
        source->destroy(source);
        return false;
    }
    struct engine_settings settings = {options_refresh(options), options_window(options),
                                       SCREEN_HISTORY, &run->question.query};
    run->engine =
        engine_start(source, on_screen ? &settings : report_adjust_settings(options, &settings));
    return command_release(&run->command, error);
}

static bool view(const struct options *options, struct error *error)
{
    bool on_screen = !report_is_wanted(options) && isatty(STDOUT_FILENO);
    enum command_output command_output = on_screen         ? COMMAND_IS_HELD
                                         : options->output ? COMMAND_KEEPS_OUTPUT
                                                           : COMMAND_WRITES_TO_STDERR;
    struct run run = {.options = options};
    struct output output = {0};
    bool done =
        !options->command || command_fork(&run.command, options->command, command_output, error);
    if (done) {
        run_catch_signals(&run, on_screen);
        done = (on_screen || output_open(&output, options->output, error)) &&
               start_engine(&run, on_screen, error) &&
               (on_screen ? screen_loop(&run, error) : report_loop(&run, &output, error));
    }
    output_close(&output);
    command_finish(&run.command);
    g_clear_pointer(&run.engine, engine_free);
    question_destroy(&run.question);
    return done;
}

static void list_events(const char *pattern)
{
    struct error trouble;
    g_autoptr(GPtrArray) names = catalogue_list(&trouble);
    for (size_t i = 0; i < names->len; i++)
        if (strcasestr(names->pdata[i], pattern) || fnmatch(pattern, names->pdata[i], 0) == 0)
            puts(names->pdata[i]);
    if (*trouble.message)
        fprintf(stderr, "viewer: %s; %s\n", trouble.message, trouble.remedy);
}

static bool dispatch(const struct options *options, struct error *error)
{
    if (options->help)
        options_print_help(stdout);
    else if (options->version)
        puts("viewer " VIEWER_VERSION);
    else if (options->list)
        list_events(options->list);
    else
        return view(options, error);
    return true;
}

int main(int argc, char **argv)
{
    struct options options;
    struct error error;
    if (options_parse(&options, argc, argv, &error) && dispatch(&options, &error))
        return EXIT_SUCCESS;
    /* The message can quote the name of someone else's process or file. */
    g_autoptr(Text) message = text_new(error.message), remedy = text_new(error.remedy);
    fprintf(stderr, "viewer: %s\n", message->chars);
    if (*remedy->chars)
        fprintf(stderr, "        %s\n", remedy->chars);
    return error.usage ? EXIT_USAGE : EXIT_FAILURE;
}
