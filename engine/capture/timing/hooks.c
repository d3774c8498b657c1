#include "engine/capture/timing/hooks.h"

#include <fcntl.h>
#include <linux/btf.h>
#include <stdio.h>
#include <unistd.h>

#define FALLBACK "_fallback"

/* The names in the kernel's BTF. They are searched as they are, since parsing it all takes long. */
static GBytes *read_kernel_names(void)
{
    struct btf_header header = {0};
    int fd = open(KERNEL_TYPES, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return g_bytes_new(NULL, 0);
    if (read(fd, &header, sizeof header) != sizeof header)
        header.str_len = 0;
    char *names = g_malloc(header.str_len);
    size_t size = 0;
    lseek(fd, (off_t)header.hdr_len + header.str_off, SEEK_SET);
    for (ssize_t got; (got = read(fd, names + size, header.str_len - size)) > 0;)
        size += (size_t)got;
    close(fd);
    return g_bytes_new_take(names, size);
}

static bool has_hook(GBytes *kernel_names, const struct bpf_program *program)
{
    const char *section = LIBBPF(bpf_program__section_name)(program);
    if (!g_str_has_prefix(section, "tp_btf/") && !g_str_has_prefix(section, "raw_tp/"))
        return true;
    g_autofree char *type = g_strconcat("btf_trace_", strchr(section, '/') + 1, NULL);
    size_t size;
    const void *names = g_bytes_get_data(kernel_names, &size);
    return size && memmem(names, size, type, strlen(type) + 1);
}

static bool is_wanted(const char *name, const struct timer_request *request)
{
    if (g_str_has_prefix(name, "waits_"))
        return request->times_waits;
    return !g_str_has_prefix(name, "syscalls_") || request->times_syscalls;
}

void hooks_choose(struct bpf_object *object, const struct timer_request *request)
{
    g_autoptr(GBytes) kernel_names = read_kernel_names();
    bool has_probes = false;
    struct bpf_program *program = NULL;
    while ((program = LIBBPF(bpf_object__next_program)(object, program))) {
        const char *name = LIBBPF(bpf_program__name)(program);
        bool loads = is_wanted(name, request) && has_hook(kernel_names, program);
        if (loads && g_str_has_suffix(name, FALLBACK)) {
            g_autofree char *better = g_strndup(name, strlen(name) - strlen(FALLBACK));
            loads = !has_hook(kernel_names, bpf_program_named(object, better));
        }
        LIBBPF(bpf_program__set_autoload)(program, loads);
        has_probes |=
            loads && g_str_has_prefix(LIBBPF(bpf_program__section_name)(program), "kretprobe/");
    }
    /* A kernel without kprobes would refuse it. */
    LIBBPF(bpf_program__set_autoload)(bpf_program_named(object, "probe_sequel"), has_probes);
}

enum hook_group hooks_group_of(const struct bpf_program *program)
{
    const char *section = LIBBPF(bpf_program__section_name)(program);
    if (!LIBBPF(bpf_program__autoload)(program) || !strchr(section, '/') ||
        g_str_equal(LIBBPF(bpf_program__name)(program), HOOK_FOR_WALKERS))
        return HOOKS_NONE;
    return g_str_has_prefix(section, "kretprobe/") ? HOOKS_PROBES : HOOKS_OTHERS;
}

/* The compiler may have made NAME.isra.0 of it. NAME.cold is only a part. Free with g_free(). */
static char *find_kernel_function(const char *name)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024], *found = NULL;
    while (file && !found && fgets(line, sizeof line, file)) {
        const char *symbol = strrchr(g_strchomp(line), ' ');
        if (!symbol++ || !g_str_has_prefix(symbol, name) || strstr(symbol, ".cold"))
            continue;
        if (symbol[strlen(name)] == '\0' || symbol[strlen(name)] == '.')
            found = g_strdup(symbol);
    }
    if (file)
        fclose(file);
    return found ?: g_strdup(name);
}

struct bpf_link *hooks_attach(const struct bpf_program *program, struct error *error)
{
    const char *section = LIBBPF(bpf_program__section_name)(program);
    g_autofree char *function = NULL;
    if (g_str_has_prefix(section, "kretprobe/"))
        function = find_kernel_function(strchr(section, '/') + 1);
    struct bpf_link *link = function ? LIBBPF(bpf_program__attach_kprobe)(program, true, function)
                                     : LIBBPF(bpf_program__attach)(program);
    if (!link)
        error_errno(error, "cannot attach a BPF program to %s", section);
    if (!link && function)
        error_remedy(error, "use Linux 6.16 or later, or a kernel with CONFIG_KPROBE_EVENTS");
    return link;
}
