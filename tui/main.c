#include "tui/completion.h"
#include "tui/listings.h"
#include "tui/run.h"

enum { EXIT_USAGE = 2 };

static bool dispatch(const struct options *options, struct error *error)
{
    if (options->help)
        options_print_help(stdout);
    else if (options->version)
        puts("viewer " VIEWER_VERSION);
    else if (options->list)
        list_events(options->list);
    else if (options->shell)
        completion_print(options->shell);
    else
        return options->check ? list_abilities(error) : run_viewer(options, error);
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
