#include "engine/host/kernel_files.h"

#include <errno.h>
#include <unistd.h>

#include "symbols/helper.h"
#include "symbols/kallsyms.h"
#include "symbols/vmlinux.h"

#define WHERE_TO_GET_ONE                                                                           \
    "give the vmlinux of the kernel's build, or of its debug package (linux-image-RELEASE-dbg)"

static bool reject_unreadable(const char *path, struct error *error)
{
    return errno == EINVAL ? error_set(error, "%s is not a regular file", path)
                           : error_errno(error, "cannot read %s", path);
}

static bool check_kallsyms(const char *path, struct error *error)
{
    int fd = file_open_regular(path);
    if (fd < 0)
        return reject_unreadable(path, error);
    close(fd);
    struct kallsyms *kallsyms = kallsyms_new(path);
    bool has_code = kallsyms_has_code(kallsyms);
    kallsyms_free(kallsyms);
    if (has_code)
        return true;
    error_set(error, "%s lists no kernel function with its address", path);
    return error_remedy(error, "give a copy of /proc/kallsyms that root made, or a System.map");
}

static bool reject_vmlinux(enum vmlinux_failure failure, const struct kernel_info *kernel,
                           bool is_recorded, struct error *error)
{
    const char *path = kernel->vmlinux, *which = is_recorded ? "recorded" : "running";
    if (failure == VMLINUX_UNREADABLE)
        return reject_unreadable(path, error);
    g_autofree char *id = build_id_hex(&kernel->build_id);
    switch (failure) {
    case VMLINUX_NOT_ELF:
        error_set(error, "%s is not an ELF file; a compressed kernel (vmlinuz) will not do", path);
        return error_remedy(error, WHERE_TO_GET_ONE);
    case VMLINUX_UNVERIFIED:
        error_set(error, "%s cannot be checked: the %s kernel's build-id is not known", path,
                  which);
        return error_remedy(error, is_recorded
                                       ? "record to a file, with kernel samples and build-ids"
                                       : "it is read from /sys/kernel/notes");
    case VMLINUX_OTHER_KERNEL:
        error_set(error, "%s is not the %s kernel, whose build-id is %s", path, which, id);
        return error_remedy(error, WHERE_TO_GET_ONE);
    case VMLINUX_STRIPPED:
        error_set(error, "%s is stripped: it lacks the kernel's symbols", path);
        return error_remedy(error, WHERE_TO_GET_ONE);
    case VMLINUX_NOT_PLACED:
        error_set(error, "%s cannot be used: the %s kernel's addresses are hidden", path, which);
        return error_remedy(error,
                            "add --kallsyms with root's copy of /proc/kallsyms from that boot");
    default:
        return error_set(error, "cannot read %s: the helper process failed on it", path);
    }
}

static bool check_vmlinux(const struct source *source, const struct kernel_info *kernel,
                          struct error *error)
{
    struct binary_cache *cache = binary_cache_new();
    struct vmlinux vmlinux;
    enum vmlinux_failure failure =
        vmlinux_open(&vmlinux, cache, kernel->vmlinux, kernel, source->kallsyms);
    if (failure)
        reject_vmlinux(failure, kernel, source->is_recorded, error);
    binary_close(vmlinux.binary);
    binary_cache_free(cache);
    helper_stop();
    return !failure;
}

bool kernel_files_attach(struct source *source, const char *vmlinux, const char *kallsyms,
                         struct error *error)
{
    if (source->fill && (vmlinux || kallsyms))
        return error_usage(error,
                           "-k and --kallsyms need a live run or perf.data: %s has its "
                           "names already",
                           source->target);
    struct kernel_info kernel = source->kernel;
    kernel.vmlinux = vmlinux;
    kernel.kallsyms = kallsyms;
    if ((kallsyms && !check_kallsyms(kallsyms, error)) ||
        (vmlinux && !check_vmlinux(source, &kernel, error)))
        return false;
    source->kernel = kernel;
    return true;
}
