/* Takes over the terminal, and gives it back on every way out. */
#pragma once

#include "engine/base/error.h"

/* Returns the descriptor that keys come from, or -1. */
int terminal_open(struct error *error);
void terminal_close(void);
void terminal_resize(void);
/* For Ctrl-Z. Returns when viewer is continued. */
void terminal_suspend(void);
