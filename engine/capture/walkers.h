/* Loads the dispatcher and the runtimes' walkers into the kernel, and holds what is loaded. */
#pragma once

#include "engine/base/error.h"
#include "engine/capture/walk_protocol.h"

struct walkers;

/* It loads nothing yet, not even libbpf. */
struct walkers *walkers_new(void);
/* The kernel unloads everything once the events that have a program are closed too. */
void walkers_free(struct walkers *walkers);

/* Loads every walker that is embedded, and unloads it again. The error says what BPF needs. */
bool walkers_can_load(struct error *error);

/* See load_walker() in struct source. The functions below need one call that has succeeded. */
bool walkers_load(struct walkers *walkers, const struct walker *walker, struct error *error);
/* See set_walker() in struct source. */
void walkers_set(struct walkers *walkers, int32_t pid, const struct walker *walker,
                 const struct walk_settings *settings);

/* Has walks on a CPU written by the PERF_COUNT_SW_BPF_OUTPUT event `fd`. */
void walkers_set_output(const struct walkers *walkers, int cpu, int fd);
/*
 * Gives an event one of the dispatcher's programs. False if it does not take that one. The first
 * tracepoint, and the first probe, wait for the walkers to be loaded once more.
 */
bool walkers_attach(struct walkers *walkers, int fd, enum dispatch dispatch);

/*
 * Puts the dispatcher's program for a timing hook in `entry_map`, a map of one program, and has
 * each walk that begins there end in the program `sequel`. It waits for the kernel to load them.
 * Returns a link, or -1 if there will be no walks. Links are for one thread at a time.
 */
int walkers_link(struct walkers *walkers, enum hook hook, int entry_map, int sequel);
/* Call it once the programs that use the link are detached. */
void walkers_unlink(struct walkers *walkers, enum hook hook, int link);
