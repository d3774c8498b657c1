/* A shell in a tmux server of the test's own. */
#pragma once

#include "tests/support/process.h"

void tmux_start(int width, int height);
/* Runs a tmux command, and returns what it printed. */
char *tmux(const char *arguments);
/* Types a line at the shell. */
void tmux_enter(const char *line);
/* Waits for the screen to show `text`, and returns the screen. */
char *tmux_await(const char *text);
/* Waits for the shell's prompt after viewer, and checks the terminal and viewer's exit status. */
void tmux_expect_restored(int status);
