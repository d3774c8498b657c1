#include "engine/capture/abilities.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/capture/event_list.h"
#include "engine/capture/negotiate.h"
#include "engine/events/syntax.h"
#include "engine/host/proc.h"
#include "engine/host/refusal.h"
#include "symbols/elf_file.h"

static bool opens(const char *event, int32_t tid, struct error *error)
{
    struct event_specs specs;
    specs_init(&specs, g_array_append_vals(ids_new(), &(int32_t){getpid()}, 1), NULL);
    bool works = syntax_parse(&specs, event, NULL, error);
    if (works) {
        struct event_spec *spec = specs_at(&specs, 0);
        spec->attr.sample_period = 1000000;
        works = event_opens(spec->attr, tid, spec->cpus ? spec->cpus->cpus[0] : sched_getcpu()) ||
                refusal_explain(error, event, &spec->attr, tid);
    }
    specs_destroy(&specs);
    return works;
}

static bool on_self(const char *event, struct error *error)
{
    return opens(event, getpid(), error);
}

/* viewer's own entry point is there in every build, with or without a C library or symbols. */
static bool probes_self(const char *path, struct error *error)
{
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(path));
    if (!file)
        return error_errno(error, "cannot read %s", path);
    g_autofree char *event = g_strdup_printf("uprobe:%s:0x%lx", path, file->header.e_entry);
    return on_self(event, error);
}

static bool on_cpu(const char *event, struct error *error)
{
    return opens(event, ANY_THREAD, error);
}

/* Hidden addresses read as zeroes. So do the first symbols of some kernels, which are per CPU. */
static bool shows_addresses(const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    char line[1024] = "";
    while (file && fgets(line, sizeof line, file) && !strstr(line, " T ")) {
    }
    if (file)
        fclose(file);
    if (g_ascii_strtoull(line, NULL, 16))
        return true;
    error_set(error, "%s hides its addresses: kernel.kptr_restrict is %ld", path,
              proc_setting("kernel/kptr_restrict", 0));
    return error_remedy(error, "run viewer as root with kernel.kptr_restrict at 0 or 1");
}

static bool locks_rings(const char *unused G_GNUC_UNUSED, struct error *error)
{
    enum { USUAL_RING = 512 * 1024 };
    g_autoptr(CpuMap) online = cpu_map_online(error);
    struct event_list *list = online ? event_list_new(online) : NULL;
    bool works = list && event_list_map(list, USUAL_RING, error) && list->rings->size == USUAL_RING;
    event_list_free(list);
    return works;
}

static bool loads_programs(const char *unused G_GNUC_UNUSED, struct error *error)
{
    return walkers_can_load(error);
}

/* The target is empty, so nothing is timed. */
static bool times_in_kernel(const char *unused G_GNUC_UNUSED, struct error *error)
{
    g_autoptr(GArray) nobody = ids_new();
    const struct target target = {.kind = TARGET_THREADS, .ids = nobody, .user = -1};
    struct timer *timer = timer_new(
        &(struct timer_request){.times_waits = true, .times_syscalls = true}, &target, error);
    bool works = timer && timer_start(timer, &target, false, error);
    timer_free(timer);
    return works;
}

void abilities_try(struct ability abilities[ABILITIES])
{
    static const struct {
        const char *name;
        bool (*works)(const char *subject, struct error *error);
        const char *subject;
    } trials[ABILITIES] = {
        {"own processes", on_self, "cpu-clock:u"},
        {"kernel code", on_self, "cpu-clock:k"},
        {"whole system", on_cpu, "cpu-clock"},
        {"kernel names", shows_addresses, "/proc/kallsyms"},
        {"full-size rings", locks_rings, NULL},
        {"hardware counters", on_self, "cycles:u"},
        {"tracepoints", on_self, "raw_syscalls:sys_enter"},
        {"uprobes", probes_self, "/proc/self/exe"},
        {"kprobes", on_cpu, "kprobe:vfs_read"},
        {"BPF", loads_programs, NULL},
        {"timing in kernel", times_in_kernel, NULL},
    };
    for (size_t i = 0; i < ABILITIES; i++) {
        abilities[i] = (struct ability){.name = trials[i].name};
        abilities[i].works = trials[i].works(trials[i].subject, &abilities[i].obstacle);
    }
}
