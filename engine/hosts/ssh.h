/* One ssh process that runs `viewer --stream` on a host. Nothing here waits for it. */
#pragma once

#include <sys/types.h>

#include "engine/hosts/hosts_source.h"

/* What is the same for all hosts. */
struct ssh_command {
    char **words;        /* that come before the host's name */
    char *remote;        /* the line for its shell */
    bool has_own_viewer; /* the user has said what to run there */
};

struct ssh {
    pid_t pid;                /* 0 when none runs */
    int input, output, error; /* its own; each is -1 once closed */
    bool is_on_terminal;
    GString *unsent;
    GString *complaint; /* the last that it has printed */
};

bool ssh_command_init(struct ssh_command *command, const struct hosts_request *request,
                      struct error *error);
void ssh_command_destroy(struct ssh_command *command);
/* Whether ssh, and any ProxyCommand that it hands the name to, can only take it for a name. */
bool ssh_check_name(const char *host, struct error *error);

/* Unless `is_on_terminal`, it can ask the user nothing. */
bool ssh_start(struct ssh *ssh, const struct ssh_command *command, const char *host,
               bool is_on_terminal, struct error *error);
/* Begins a line, unless part of an earlier one is still unsent. Returns whether it did. */
bool ssh_send(struct ssh *ssh, const char *line);
/* Reads what has come, and returns how much. At the end it closes `output`. */
size_t ssh_receive(struct ssh *ssh, void *bytes, size_t size);
/* The same for what it prints on `error`. With `echoes`, the user sees that too. */
size_t ssh_listen(struct ssh *ssh, bool echoes);

enum ssh_fate {
    SSH_RUNNING,
    SSH_FAILED,
    SSH_NEEDS_USER /* for a password or a host key. Trying again and again could get us banned. */
};

/* If it has exited, says why, and stops it. */
enum ssh_fate ssh_reap(struct ssh *ssh, const struct ssh_command *command, const char *host,
                       struct error *error);
/* Ends it, if it runs. viewer on the host then ends too. */
void ssh_stop(struct ssh *ssh);
