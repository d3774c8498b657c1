#include "engine/capture/closing.h"

#include <unistd.h>

#include "engine/base/worker.h"
#include "engine/host/proc.h"

/* A thread that closes descriptors, after the one before it has closed its own. */
struct closing {
    pthread_t thread;
    GArray *fds;              /* or NULL */
    struct event_specs specs; /* destroyed afterwards; or zeroes */
    struct closing *earlier;  /* or NULL */
};

void closing_wait(struct closing **latest)
{
    struct closing *closing = g_steal_pointer(latest);
    if (!closing)
        return;
    pthread_join(closing->thread, NULL);
    g_clear_pointer(&closing->fds, g_array_unref);
    g_free(closing);
}

static void *close_in_turn(void *argument)
{
    struct closing *closing = argument;
    closing_wait(&closing->earlier);
    for (size_t i = 0; closing->fds && i < closing->fds->len; i++)
        close(ids_at(closing->fds, i));
    specs_destroy(&closing->specs);
    return NULL;
}

static void start_closing(struct closing **latest, struct closing what)
{
    what.earlier = *latest;
    struct closing *closing = g_memdup2(&what, sizeof what);
    closing->thread = thread_start("viewer-close", close_in_turn, closing);
    *latest = closing;
}

void closing_add_descriptors(struct closing **latest, GArray *fds)
{
    start_closing(latest, (struct closing){.fds = fds});
}

void closing_add_specs(struct closing **latest, struct event_specs *specs)
{
    start_closing(latest, (struct closing){.specs = *specs});
    *specs = (struct event_specs){0};
}
