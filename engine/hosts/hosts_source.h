/* Several machines as one source: viewer runs on each, through ssh, and streams what it sees. */
#pragma once

#include "engine/model/source.h"

struct hosts_request {
    const char *hosts;         /* a list, as typed */
    const char *ssh;           /* a command line in place of ssh; or NULL */
    const char *remote_viewer; /* one for the hosts' shells, in place of viewer; or NULL */
    char *const *arguments;    /* for viewer there, and then NULL */
    const char *target;        /* as typed, if each host describes it in its own way; or NULL */
    uint64_t duration;         /* or 0 */
    bool has_stacks;
    bool may_restart; /* the target has a name, under which it can come back after its exit */
    bool awaits_last_samples; /* a stop waits a moment for the hosts' unfinished intervals */
};

/*
 * Connects, and returns once the hosts that answer promptly are sampling. It may ask for passwords
 * on the terminal. It fails if no host can be watched.
 */
struct source *hosts_open(const struct hosts_request *request, struct error *error);
