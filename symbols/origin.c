#include "symbols/origin.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

static bool thread_has_root(int32_t pid, int32_t tid)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/task/%d/root", pid, tid);
    char first;
    return readlink(root, &first, 1) == 1 || errno == EACCES;
}

/* Once the main thread has ended, /proc/PID has neither root nor mappings; other threads do. */
char *process_ref_directory(const struct process_ref *process_ref)
{
    if (process_ref->is_recorded)
        return NULL;
    if (thread_has_root(process_ref->pid, process_ref->pid))
        return g_strdup_printf("/proc/%d", process_ref->pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process_ref->pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *tid; threads && (tid = g_dir_read_name(threads));)
        if (thread_has_root(process_ref->pid, (int32_t)strtol(tid, NULL, 10)))
            return g_strdup_printf("/proc/%s", tid);
    return NULL;
}

char *process_ref_root(const struct process_ref *process_ref)
{
    g_autofree char *proc = process_ref_directory(process_ref);
    for (size_t i = 0;
         !proc && !process_ref->is_recorded && i < ANCESTORS && process_ref->ancestors[i]; i++)
        proc = process_ref_directory(&(struct process_ref){.pid = process_ref->ancestors[i]});
    return proc ? g_strconcat(proc, "/root", NULL) : NULL;
}

bool process_ref_read(const struct process_ref *process_ref, uint64_t address, void *bytes,
                      size_t size)
{
    struct iovec here = {bytes, size}, there = {GSIZE_TO_POINTER(address), size};
    if (process_ref->is_recorded)
        return false;
    return process_vm_readv(process_ref->tid, &here, 1, &there, 1, 0) == (ssize_t)size ||
           process_vm_readv(process_ref->pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

/* Every 64-bit process has the same vdso, so ours will do. A 32-bit one maps another, low down. */
static struct elf_file *open_vdso(const struct process_ref *process_ref)
{
    const Elf64_Ehdr *ours = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (ours && process_ref->end > UINT32_MAX)
        return elf_file_new(
            file_from_memory(ours, ours->e_shoff + (size_t)ours->e_shnum * ours->e_shentsize));
    char theirs[64 * 1024];
    size_t size = MIN(sizeof theirs, process_ref->end - process_ref->start);
    return process_ref_read(process_ref, process_ref->start, theirs, size)
               ? elf_file_new(file_from_memory(theirs, size))
               : NULL;
}

static bool is_same_file(const struct origin *origin, const struct elf_file *file)
{
    if (origin->build_id.size)
        return build_id_equal(&origin->build_id, &file->build_id);
    /* Device numbers disagree on overlayfs, so they are left out. An inode can be rewritten or
     * used again, which moves both of these times past that of the mapping. */
    int64_t written = MIN(nanoseconds(file->status.st_mtim), nanoseconds(file->status.st_ctim));
    return file->status.st_ino == origin->inode &&
           (!origin->mapped_at || written <= (int64_t)origin->mapped_at);
}

static struct elf_file *try_path(const struct origin *origin, const char *path,
                                 enum name_failure *failure)
{
    int fd = file_open_regular(path);
    if (fd < 0) {
        if (errno == EACCES)
            *failure = NAME_DENIED;
        return NULL;
    }
    g_autoptr(ElfFile) file = elf_file_new(fd);
    if (!file)
        *failure = NAME_CORRUPT;
    return file && is_same_file(origin, file) ? g_steal_pointer(&file) : NULL;
}

char *origin_cached_path(const struct build_id *id, const char *name)
{
    g_autofree char *hex = build_id_hex(id);
    return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_getenv("HOME") ?: "", hex,
                           hex + MIN(2, strlen(hex)), name);
}

static GPtrArray *candidate_paths(const struct origin *origin,
                                  const struct process_ref *process_ref)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *proc = process_ref_directory(process_ref),
                    *root = process_ref_root(process_ref);
    if (root)
        g_ptr_array_add(paths, g_strconcat(root, origin->path, NULL));
    if (proc) {
        /* These two outlive the file's name. Only the second works without privileges. */
        g_ptr_array_add(paths, g_strdup_printf("%s/map_files/%" PRIx64 "-%" PRIx64, proc,
                                               process_ref->start, process_ref->end));
        g_ptr_array_add(paths, g_strdup_printf("%s/exe", proc));
    }
    g_ptr_array_add(paths, g_strdup(origin->path));
    if (process_ref->is_recorded && origin->build_id.size)
        g_ptr_array_add(
            paths, origin_cached_path(&origin->build_id, *origin->path == '[' ? "vdso" : "elf"));
    return paths;
}

struct elf_file *origin_open(const struct origin *origin, const struct process_ref *process_ref,
                             enum name_failure *failure)
{
    *failure = NAME_GONE;
    struct elf_file *file = g_str_equal(origin->path, "[vdso]") ? open_vdso(process_ref) : NULL;
    if (file && origin->build_id.size && !is_same_file(origin, file))
        g_clear_pointer(&file, elf_file_free);
    g_autoptr(GPtrArray) paths = candidate_paths(origin, process_ref);
    for (size_t i = 0; !file && i < paths->len; i++)
        file = try_path(origin, paths->pdata[i], failure);
    return file;
}

int origin_open_plain(const struct origin *origin, const struct process_ref *process_ref)
{
    g_autoptr(GPtrArray) paths = candidate_paths(origin, process_ref);
    for (size_t i = 0; i < paths->len; i++) {
        int fd = file_open_regular(paths->pdata[i]);
        struct stat status;
        if (fstat(fd, &status) == 0 && status.st_ino == origin->inode)
            return fd;
        if (fd >= 0)
            close(fd);
    }
    return -1;
}
