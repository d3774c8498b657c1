/* Finds the functions in a sample of a process that runs V8. */
#pragma once

#include "engine/runtimes/runtime.h"

/* See attach(), detach() and list_frames() in struct runtime_type. */
void *v8_attach(const void *given, uint64_t bias, struct walk_settings *settings);
void v8_detach(void *pointer);
void v8_list_frames(void *pointer, const struct runtime_sample *sample,
                    struct runtime_frames *frames);
