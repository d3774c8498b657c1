/* The programs and libraries that the target runs, for placing probes in. */
#pragma once

#include "engine/events/event_spec.h"
#include "symbols/root.h"

struct target_file {
    struct elf_file *elf;
    char *path;        /* as the target sees it */
    struct root *root; /* in which its debug file is looked for; NULL for viewer's own */
    bool is_used;      /* the target maps it, or will as it starts */
};

/*
 * Every file, each once, that a path or a name such as "libc" means to the target. A library that
 * was replaced is there both as it is mapped and as it would be loaded now. Where the target uses
 * no such file, those are given that it may load later. A NULL name means all that it uses.
 */
GPtrArray *target_files_find(const struct event_specs *specs, const char *name);

/* Records that `name`, which is no path, was taken to mean `files`. */
void target_files_remember(struct event_specs *specs, const char *name, const GPtrArray *files);
/* Whether a file that the target has just mapped has such a name, and yet was not among the files.
 * True only once for each path. */
bool target_files_missed(struct event_specs *specs, const char *path);
