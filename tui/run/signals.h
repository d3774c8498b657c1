/*
 * A thread that receives every signal, so that one is heard whatever the rest is waiting for.
 *
 * SIGINT, SIGTERM and SIGHUP ask the front end to finish in good order. If viewer then stands
 * still, on a pipe, a terminal or a disk, or if the user asks three times, it restores the
 * terminal, ends the command and dies of the signal.
 */
#pragma once

#include "engine/engine.h"

/* Call this once, before starting any other thread. `wanted` ends with 0, and lists the further
 * signals that the front end takes. Until signals_defer(), a request to end is obeyed at once. */
void signals_start(const int *wanted);
/* How to leave the terminal in order. Any thread may call these, at any time. */
struct terminal_hooks {
    void (*restore)(void);
    void (*unblock)(void); /* ends a write that the terminal does not take */
};

/* Call it before signals_start(), if there will be a screen. */
void signals_set_terminal(struct terminal_hooks hooks);
/* From now on, requests to end go to the front end. */
void signals_defer(void);
/* What a request to end stops while the front end is busy; NULL before the engine is freed. */
void signals_set_engine(struct engine *engine);
/* Who gets SIGTERM if viewer ends abruptly; 0 for nobody. */
void signals_set_command(pid_t pid);

/* Readable while there is a signal to take. */
int signals_bell(void);
/* The next signal for the front end, or 0. */
int signals_take(void);

/* Leaves the terminal and the command in order before an abrupt end. Any thread may call it. */
void signals_clean_up(void);
