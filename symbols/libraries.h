/* The files that the dynamic loader would map for a program, worked out without running it. */
#pragma once

#include <glib.h>

/*
 * The paths of `program` and of all that it needs, by its run paths, this process's LD_PRELOAD and
 * LD_LIBRARY_PATH, and the system's libraries. A script stands for its interpreter.
 */
GPtrArray *libraries_of(const char *program);
/* Adds the path of every library that LD_LIBRARY_PATH or the system offers as NAME or NAME.so*. */
void libraries_installed(const char *name, GPtrArray *paths);
