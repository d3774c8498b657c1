/* Loads the BPF files that are embedded in viewer. libbpf itself is loaded with the first. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "engine/base/error.h"
#include "engine/model/walk.h"

#define LIBRARY_IS_LINKED
#include "symbols/lazy_library.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

/* A function of libbpf. It may be used in a preparation, and once a file has been loaded. */
#define LIBBPF(function) LIBRARY_CALL(bpf_library(), function)
void *bpf_library(void);

/* Sets up an object that is open and not yet loaded. Returns 0 or a negative errno. */
typedef int bpf_preparation(struct bpf_object *object, const void *context);

/*
 * Returns the object with its programs in the kernel, for the caller to close. Otherwise NULL, and
 * the error says what BPF needs. `prepare` may be NULL. Any thread may call it.
 */
struct bpf_object *bpf_file_load(const struct walker *file, bpf_preparation *prepare,
                                 const void *context, struct error *error);
/*
 * The same in far less memory, for a file that reads the kernel's structures. It must attach to
 * nothing by its type, as `tp_btf` and `iter` do, since libbpf then reads all types anyway.
 */
struct bpf_object *bpf_file_load_by_excerpt(const struct walker *file, bpf_preparation *prepare,
                                            const void *context, struct error *error);
/* The object must have one of that name. */
struct bpf_map *bpf_map_named(const struct bpf_object *object, const char *name);
struct bpf_program *bpf_program_named(const struct bpf_object *object, const char *name);
/* The inode of viewer's PID namespace, in which the programs give ids; 0 without /proc. */
uint32_t bpf_own_namespace(void);
