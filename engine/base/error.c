#include "engine/base/error.h"

#include <errno.h>

#define FORMAT_INTO(buffer, format)                                                                \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        g_vsnprintf(buffer, sizeof(buffer), format, arguments);                                    \
        va_end(arguments);                                                                         \
    } while (0)

bool error_set(struct error *error, const char *format, ...)
{
    *error = (struct error){0};
    FORMAT_INTO(error->message, format);
    return false;
}

bool error_usage(struct error *error, const char *format, ...)
{
    *error = (struct error){.usage = true};
    FORMAT_INTO(error->message, format);
    return false;
}

bool error_errno(struct error *error, const char *format, ...)
{
    const char *cause = strerror(errno);
    char what[sizeof error->message];
    FORMAT_INTO(what, format);
    return error_set(error, "%s: %s", what, cause);
}

bool error_remedy(struct error *error, const char *format, ...)
{
    FORMAT_INTO(error->remedy, format);
    return false;
}

bool error_within(struct error *error, const char *format, ...)
{
    g_autofree char *cause = g_strconcat(": ", error->message, NULL);
    FORMAT_INTO(error->message, format);
    g_strlcat(error->message, cause, sizeof error->message);
    return false;
}

static void (*fatal_handler)(const struct error *error);

void error_fatal(const struct error *error)
{
    if (fatal_handler)
        fatal_handler(error);
    g_error("%s", error->message);
}

void error_set_fatal_handler(void (*handler)(const struct error *error))
{
    fatal_handler = handler;
}
