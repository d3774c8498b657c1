/* Takes over the terminal, and gives it back on every way out. */
#pragma once

#include "engine/base/error.h"

/* Starts ncurses, and returns the descriptor that keys come from; or -1, with an error. */
int terminal_open(struct error *error);
/* The modes that keys and the mouse are read in. terminal_open() sets them. */
void terminal_set_modes(void);
/* Gives the terminal back as it was found. */
void terminal_close(void);
/* Any thread may call these two. They do nothing unless the terminal is open. */
/* Drops the output that a stalled terminal has not taken, so that a write to it returns. */
void terminal_unblock(void);
/* Undoes the screen without ncurses, before an abrupt end. */
void terminal_restore(void);
/* Takes on the terminal's present size, and has the next refresh repaint everything. */
void terminal_resize(void);
/* For Ctrl-Z. Returns when viewer is continued. */
void terminal_suspend(void);
