/* Hosts for --host: a real sshd on loopback, and streams that are played back. */
#pragma once

#include "engine/hosts/hosts_source.h"
#include "tests/support/process.h"
#include "tests/support/replay.h"

/* Starts a server, whose own key and whose user's are $SCRATCH/key. Returns its port. */
int sshd_start(void);

/*
 * Writes to $SCRATCH/NAME what a host would stream of a replay that has ended, and returns its
 * size. The replay is taken over.
 */
size_t stream_record(const char *name, struct replay *replay, bool has_stacks);
/* A command for --ssh that plays the file in $SCRATCH with the host's name. */
const char *stream_player(void);
/* A source of such hosts. */
struct source *played_hosts(const char *list);
