#include "symbols/vmlinux.h"

#include <glob.h>
#include <stdlib.h>

#include "symbols/debuginfod.h"
#include "symbols/helper.h"
#include "symbols/kallsyms.h"

/* HELPER_ADDRESS_OF takes a symbol's name, and gives its address or 0. */
static enum vmlinux_failure find_shift(const struct elf_file *file, struct kernel_place place,
                                       uint64_t *shift)
{
    g_autoptr(GByteArray) arguments = g_byte_array_new();
    message_add_string(arguments, place.symbol);
    struct helper_call call = {
        .request = HELPER_ADDRESS_OF, .arguments = arguments, .files = {file->fd}, .file_count = 1};
    const char *trouble;
    g_autoptr(GBytes) reply = helper_call(&call, &trouble);
    struct cursor in = message_cursor(reply);
    uint64_t address = cursor_u64(&in);
    if (in.failed)
        return VMLINUX_HELPER_FAILED;
    *shift = place.address - address;
    return address ? VMLINUX_OPENED : VMLINUX_STRIPPED;
}

enum vmlinux_failure vmlinux_open(struct vmlinux *vmlinux, struct binary_cache *cache,
                                  const char *path, const struct kernel_info *kernel,
                                  const char *kallsyms)
{
    *vmlinux = (struct vmlinux){0};
    g_autofree char *whole_path = realpath(path, NULL);
    int fd = whole_path ? file_open_regular(whole_path) : -1;
    if (fd < 0)
        return VMLINUX_UNREADABLE;
    g_autoptr(ElfFile) file = elf_file_new(fd);
    if (!file)
        return VMLINUX_NOT_ELF;
    if (!kernel->build_id.size)
        return VMLINUX_UNVERIFIED;
    if (!build_id_equal(&file->build_id, &kernel->build_id))
        return VMLINUX_OTHER_KERNEL;
    struct kernel_place place = kallsyms_place(kernel, kallsyms);
    if (!place.address)
        return VMLINUX_NOT_PLACED;
    enum vmlinux_failure failure = find_shift(file, place, &vmlinux->shift);
    if (failure)
        return failure;
    const struct origin origin = {.path = whole_path, .build_id = kernel->build_id};
    const struct process_ref no_process = {.is_recorded = true};
    enum name_failure reason;
    vmlinux->binary = binary_open(cache, &origin, &no_process, &reason);
    return vmlinux->binary ? VMLINUX_OPENED : VMLINUX_UNREADABLE;
}

struct vmlinux vmlinux_find(struct binary_cache *cache, const struct kernel_info *kernel,
                            const char *kallsyms)
{
    struct vmlinux vmlinux = {0};
    if (kernel->vmlinux)
        vmlinux_open(&vmlinux, cache, kernel->vmlinux, kernel, kallsyms);
    if (kernel->vmlinux || !kernel->build_id.size)
        return vmlinux;
    g_autofree char *hex = build_id_hex(&kernel->build_id);
    g_autofree char *by_id =
        g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
    g_autofree char *downloaded = debuginfod_cached_path(&kernel->build_id);
    /* Every release is tried, since the build-id tells the right one, also for a recording. */
    const char *const patterns[] = {by_id, "/usr/lib/debug/boot/vmlinux-*",
                                    "/usr/lib/debug/lib/modules/*/vmlinux",
                                    "/lib/modules/*/build/vmlinux", downloaded};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns) && !vmlinux.binary; i++) {
        glob_t found = {0};
        glob(patterns[i], 0, NULL, &found);
        for (size_t j = 0; j < found.gl_pathc && !vmlinux.binary; j++)
            vmlinux_open(&vmlinux, cache, found.gl_pathv[j], kernel, kallsyms);
        globfree(&found);
    }
    return vmlinux;
}

bool vmlinux_address(const struct vmlinux *vmlinux, uint64_t sampled, uint64_t *address)
{
    const struct elf_file *file = vmlinux->binary ? binary_file(vmlinux->binary) : NULL;
    *address = sampled - vmlinux->shift;
    /* By the size in memory, since a file of debug information alone has none of the bytes. */
    for (size_t i = 0; file && i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            *address - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}
