/*
 * Chooses which of a timer's programs to load, and attaches them. A program's name says what it is
 * for: waits_X, syscalls_X, or else both. X_fallback stands in where the kernel lacks X's hook.
 */
#pragma once

#include "engine/capture/bpf_files.h"
#include "engine/capture/timing/timer.h"

/* This one is worth its cost only with runtimes' walkers, and is attached after all the others. */
#define HOOK_FOR_WALKERS "waits_waking_with_walkers"

/* For an object that is open and not yet loaded. */
void hooks_choose(struct bpf_object *object, const struct timer_request *request);

/*
 * A probe is slow to attach, and some kernels have none. Its program does nothing without the
 * others, so it is attached before any event fills a ring.
 */
enum hook_group { HOOKS_NONE, HOOKS_PROBES, HOOKS_OTHERS };

/* HOOKS_NONE for a program that is not loaded, or that only other programs call. */
enum hook_group hooks_group_of(const struct bpf_program *program);
/* Attaches a program of another group. NULL on failure. */
struct bpf_link *hooks_attach(const struct bpf_program *program, struct error *error);
