#include "tui/screen/loop.h"

#include <signal.h>
#include <stdio.h>

#include "engine/base/bell.h"
#include "tui/screen/asked.h"
#include "tui/screen/input.h"
#include "tui/screen/side_panel.h"
#include "tui/screen/terminal.h"

/* A refresh waits this long for the side panel, which spares drawing it twice. */
#define PANEL_PATIENCE (5 * MILLISECOND)

/* Each of these returns whether the screen has changed. */

static bool handle_signals(struct screen *screen)
{
    bool resized = false;
    for (int signal; (signal = run_take_signal(screen->run));) {
        if (signal == SIGTSTP)
            terminal_suspend();
        if (signal == SIGTSTP || signal == SIGCONT || signal == SIGWINCH)
            resized = true;
        else
            screen->quitting = true;
    }
    if (resized)
        terminal_resize();
    if (resized && !screen->awaiting)
        screen_arrange(screen);
    return resized;
}

/* The end of --duration closes the screen. The end of the target leaves its last profile there. */
static bool take_answers(struct screen *screen)
{
    uint64_t duration = screen->run->options->capture.duration;
    bool any = false;
    for (struct snapshot *snapshot; (snapshot = client_answer(screen->run->client, 0));
         any = true) {
        screen->quitting |= duration && snapshot->ending && snapshot->now >= duration;
        if (screen->run->options->input && !run_check_ranges(screen->run, snapshot, &screen->error))
            screen->quitting = screen->has_failed = true;
        screen_accept(screen, snapshot);
    }
    return any;
}

bool screen_loop(struct run *run, struct error *error)
{
    int keyboard = terminal_open(error);
    if (keyboard < 0)
        return false;
    struct screen screen;
    screen_init(&screen, run);
    uint64_t panel_due = FOREVER;
    while (!screen.quitting) {
        enum { KEYS, SIGNALS, ANSWERS, COMMAND, SAVES, PANEL, ASKED, SOURCES };
        struct pollfd ready[SOURCES] = {
            [KEYS].fd = screen.awaiting ? -1 : keyboard,     [SIGNALS].fd = run->signals,
            [ANSWERS].fd = client_bell(run->client),         [SAVES].fd = screen.saver.done.bell,
            [PANEL].fd = side_panel_bell(&screen),           [ASKED].fd = asked_bell(screen.asked),
            [COMMAND].fd = command_output_fd(&run->command),
        };
        sleep_on_any(ready, SOURCES, panel_due);
        if (ready[KEYS].revents & (POLLHUP | POLLERR | POLLNVAL))
            break;
        if (ready[COMMAND].revents)
            command_read(&run->command);
        bool changed = ready[SIGNALS].revents && handle_signals(&screen);
        changed |= take_answers(&screen);
        changed |= screen_take_saved(&screen, 0);
        changed |= asked_take_results(&screen);
        bool has_keys = input_take(&screen);
        changed |= side_panel_take(&screen, 0);
        panel_due = side_panel_ask(&screen);
        if (changed && !has_keys && side_panel_take(&screen, clock_now() + PANEL_PATIENCE))
            panel_due = side_panel_ask(&screen);
        changed |= has_keys;
        if (changed && !screen.awaiting && !screen.quitting)
            screen_draw(&screen);
    }
    terminal_close();
    while (screen_take_saved(&screen, FOREVER))
        if (!screen.has_failed)
            fprintf(stderr, "viewer: %s\n", screen.message->chars);
    *error = screen.error;
    screen_destroy(&screen);
    return !screen.has_failed;
}
