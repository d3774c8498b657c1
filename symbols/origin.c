#include "symbols/origin.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static bool thread_has_root(int32_t pid, int32_t tid)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/task/%d/root", pid, tid);
    char first;
    return readlink(root, &first, 1) == 1 || errno == EACCES;
}

/* Once the main thread has ended, /proc/PID has neither root nor mappings; other threads do. */
char *witness_directory(const struct witness *witness)
{
    if (thread_has_root(witness->pid, witness->pid))
        return g_strdup_printf("/proc/%d", witness->pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/task", witness->pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *tid; threads && (tid = g_dir_read_name(threads));)
        if (thread_has_root(witness->pid, (int32_t)strtol(tid, NULL, 10)))
            return g_strdup_printf("/proc/%s", tid);
    return NULL;
}

/* Every 64-bit process has the same vdso, so ours will do. A 32-bit one maps another, low down. */
static struct elf_file *open_vdso(const struct witness *witness)
{
    const Elf64_Ehdr *image = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (!image || witness->end <= UINT32_MAX)
        return NULL;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    return elf_file_new(file_from_memory(image, size));
}

static bool is_same_file(const struct origin *origin, const struct elf_file *file)
{
    if (origin->build_id.size)
        return build_id_equal(&origin->build_id, &file->build_id);
    /* Device numbers disagree on overlayfs, so they are left out. An inode can be rewritten or
     * used again, which moves both of these times past that of the mapping. */
    time_t written = MIN(file->status.st_mtime, file->status.st_ctime);
    return file->status.st_ino == origin->inode &&
           (!origin->mapped_at || written <= (time_t)origin->mapped_at);
}

static struct elf_file *try_path(const struct origin *origin, const char *path, enum gap *gap)
{
    int fd = file_open_regular(path);
    if (fd < 0) {
        if (errno == EACCES)
            *gap = GAP_DENIED;
        return NULL;
    }
    g_autoptr(ElfFile) file = elf_file_new(fd);
    if (!file)
        *gap = GAP_CORRUPT;
    return file && is_same_file(origin, file) ? g_steal_pointer(&file) : NULL;
}

struct elf_file *origin_open(const struct origin *origin, const struct witness *witness,
                             enum gap *gap)
{
    *gap = GAP_GONE;
    if (g_str_equal(origin->path, "[vdso]"))
        return open_vdso(witness);

    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *proc = witness_directory(witness);
    if (proc) {
        g_ptr_array_add(paths, g_strdup_printf("%s/root%s", proc, origin->path));
        /* These two outlive the file's name. Only the second works without privileges. */
        g_ptr_array_add(paths, g_strdup_printf("%s/map_files/%" PRIx64 "-%" PRIx64, proc,
                                               witness->start, witness->end));
        g_ptr_array_add(paths, g_strdup_printf("%s/exe", proc));
    }
    g_ptr_array_add(paths, g_strdup(origin->path));
    struct elf_file *file = NULL;
    for (size_t i = 0; !file && i < paths->len; i++)
        file = try_path(origin, paths->pdata[i], gap);
    return file;
}
