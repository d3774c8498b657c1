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
/* Whether the kernel has what the chosen programs need to be attached. */
bool hooks_check(const struct bpf_object *object, struct error *error);
/* Whether a program has been loaded, and is to be attached from the start. */
bool hooks_is_to_attach(const struct bpf_program *program);
/* Attaches such a program. NULL on failure. */
struct bpf_link *hooks_attach(const struct bpf_program *program, struct error *error);
