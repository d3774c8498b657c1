#include <fcntl.h>
#include <unistd.h>

#include "symbols/helper/serve.h"
#include "tui/completion.h"
#include "tui/machine_info.h"
#include "tui/options.h"
#include "tui/run/signals.h"
#include "tui/start.h"
#include "tui/usage.h"

enum { EXIT_USAGE = 2 };

static bool dispatch(const struct options *options, struct error *error)
{
    bool is_listed = true;
    if (options->help)
        usage_print_help(stdout);
    else if (options->keys)
        usage_print_keys(stdout);
    else if (options->version)
        puts("viewer " VIEWER_VERSION);
    else if (options->list)
        is_listed = list_events(options, error);
    else if (options->shell)
        completion_print(options->shell);
    else if (!options->check)
        return run_viewer(options, error);
    else
        is_listed = list_abilities(error);
    if (!is_listed)
        return false;
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_errno(error, "cannot write standard output");
}

static void print_error(const struct error *error)
{
    /* The message can quote the name of someone else's process or file. */
    g_autoptr(Text) message = text_new(error->message), remedy = text_new(error->remedy);
    fprintf(stderr, "viewer: %s\n", message->chars);
    if (*remedy->chars)
        fprintf(stderr, "        %s\n", remedy->chars);
}

static void exit_abruptly(const struct error *error)
{
    signals_clean_up();
    print_error(error);
    _exit(EXIT_FAILURE);
}

/* A closed one would be given to some other file, which would then receive the output. */
static void occupy_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    helper_main(argc, argv);
    struct options options;
    struct error error;
    occupy_standard_descriptors();
    error_set_fatal_handler(exit_abruptly);
    if (options_parse(&options, argc, argv, &error) && dispatch(&options, &error))
        return EXIT_SUCCESS;
    print_error(&error);
    return error.usage ? EXIT_USAGE : EXIT_FAILURE;
}
