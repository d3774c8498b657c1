/* The command after `--`. It is forked at once and runs only when the events are ready for it. */
#pragma once

#include <sys/types.h>

#include "engine/base/error.h"

enum command_output {
    COMMAND_KEEPS_OUTPUT,
    COMMAND_WRITES_TO_STDERR, /* standard output is the report's */
    COMMAND_IS_HELD, /* the terminal is the screen's; what it writes there is shown after */
};

/* All zeroes means no command. */
struct command {
    pid_t pid; /* 0 once it has been waited for */
    const char *name;
    int gate;   /* a socket: a byte to it starts the command, an errno from it says why not */
    int output; /* the pipe that holds its output, or 0 */
    GString *held;
    bool dropped_output;
    int status;
};

/*
 * Forks a child that waits to run `argv`, which must outlive it. Call this before starting any
 * thread, and command_finish() at the end.
 */
bool command_fork(struct command *command, char **argv, enum command_output output,
                  struct error *error);
/*
 * Lets the child run the command, if there is one, and waits for its exec. It fails if that does.
 */
bool command_release(struct command *command, struct error *error);
/* Collects the command's status, without waiting. True only for the call that finds it ended. */
bool command_reap(struct command *command);
/* A descriptor to wait on, or -1; when it is readable, call command_read(). */
int command_output_fd(const struct command *command);
/* Holds what the command has written. Beyond 4 MB, the oldest output is dropped. */
void command_read(struct command *command);
/* Ends it if it still runs, then prints its held output and how it ended. False when that
 * output could not be written. */
bool command_finish(struct command *command, struct error *error);
