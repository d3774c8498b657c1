#include "tui/run/settings.h"

#define DEFAULT_REFRESH SECOND
#define DEFAULT_WINDOW (10 * SECOND)

uint64_t options_refresh(const struct options *options)
{
    return options->refresh ? options->refresh : DEFAULT_REFRESH;
}

uint64_t options_window(const struct options *options)
{
    if (options->last_refresh_only)
        return options_refresh(options);
    if (options->window)
        return options->window;
    return options->input ? FOREVER : DEFAULT_WINDOW;
}
