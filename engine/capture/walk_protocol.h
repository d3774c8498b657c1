/* What viewer and its BPF programs tell each other. It is compiled for both. */
#pragma once

#include "engine/model/walk.h"

enum { MOST_WALKERS = 8, MOST_WALKED_PROCESSES = 4096 };

/* The kernel has a type of program for each, and a program can hand over only to its own type. */
enum hook {
    HOOK_SAMPLE,
    HOOK_TRACEPOINT,
    HOOK_PROBE,
    /* These take over from a program that times, and hand back to its sequel after the walk. */
    HOOK_TIMING,
    HOOK_TIMING_PROBE,
    HOOKS,
};

enum { MOST_SEQUELS = 16 /* for each of the last two hooks */ };

/* All of the dispatcher's section .rodata. It is set before loading. */
struct dispatcher_settings {
    uint32_t own_namespace; /* the inode of viewer's PID namespace */
    uint32_t sequel;        /* the place in the map of sequels */
};

/* The dispatcher's programs. Each event has the one that suits it. */
enum dispatch {
    DISPATCH_NONE,
    DISPATCH_FLAT, /* for samples without stacks, and only those in user code */
    DISPATCH_STACKS,
    DISPATCH_TRACEPOINT,
    DISPATCH_PROBE,
    DISPATCHES,
    DISPATCH_TIMING, /* no event has its programs; see walkers_link() */
};

/* A value in the map of processes. The key is the PID in viewer's namespace. */
struct walked_process {
    struct walk_settings settings;
    uint64_t walker; /* its place in the maps of walkers */
};

/* The raw data of a walk in a ring: this, and then the words. */
struct walk_header {
    uint32_t dispatch; /* the program that began it */
    uint32_t tag, count;
};
