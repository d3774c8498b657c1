/* The files that the user gives for the kernel, checked before a run starts. */
#pragma once

#include "engine/base/error.h"
#include "engine/model/source.h"

/*
 * Has the source's kernel named from these files, either of which may be NULL. The paths are
 * borrowed. A file that cannot be shown to fit is an error, and then the source is as it was.
 */
bool kernel_files_attach(struct source *source, const char *vmlinux, const char *kallsyms,
                         struct error *error);
