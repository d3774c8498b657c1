#include "tests/support/tmux.h"

#include <signal.h>
#include <stdlib.h>

char *tmux(const char *arguments)
{
    return must_run("LC_ALL=C.UTF-8 tmux -u -f /dev/null -S $SCRATCH/tmux %s", arguments);
}

static void stop_server(void *pid)
{
    kill(GPOINTER_TO_INT(pid), SIGTERM);
}

void tmux_start(int width, int height)
{
    needs_program("tmux");
    const char *pid =
        tmux(format("new-session -d -P -F '#{pid}' -x %d -y %d 'TERM=xterm-256color PS1=ready: sh'",
                    width, height));
    test_keep(GINT_TO_POINTER(strtol(pid, NULL, 10)), stop_server);
    tmux_await("ready:");
    tmux_enter("modes=$(stty -g)");
}

void tmux_enter(const char *line)
{
    tmux(format("send-keys -l %s \\; send-keys Enter",
                (char *)test_keep(g_shell_quote(line), g_free)));
}

char *tmux_await(const char *text)
{
    char *screen = NULL;
    PATIENTLY ("'%s' never came:\n%s", text, screen)
        if (strstr(screen = tmux("capture-pane -p"), text))
            return screen;
}

void tmux_expect_restored(int status)
{
    PATIENTLY ("viewer goes on")
        if (g_str_equal(tmux("display -p '#{pane_current_command}'"), "sh\n"))
            break;
    tmux_enter("echo status $? $([ $modes = $(stty -g) ] && echo same || echo other) modes.");
    assert_contains(tmux_await(" modes.\nready:"), format("status %d same modes.", status));
    assert_string_equal(
        tmux("display -p '#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{keypad_cursor_flag}'"),
        "0 1 0 0\n");
}
