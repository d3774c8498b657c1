#include "engine/capture/target.h"

#include <pwd.h>
#include <unistd.h>

#include "engine/base/number.h"
#include "engine/capture/negotiate.h"
#include "engine/host/cgroup.h"
#include "engine/host/proc.h"
#include "engine/host/refusal.h"
#include "engine/model/batch.h"
#include "symbols/helper.h"

enum { COMM_LENGTH = 15 };

static bool resolve_cpus(struct target *target, const char *list, struct error *error)
{
    target->online = cpu_map_online(error);
    if (!target->online)
        return false;
    target->cpus = list ? cpu_map_parse(list, error) : cpu_map_ref(target->online);
    if (!target->cpus)
        return false;
    for (int i = 0; i < target->cpus->count; i++) {
        if (cpu_map_index(target->online, target->cpus->cpus[i]) < 0) {
            g_autofree char *online = cpu_map_format(target->online);
            error_usage(error, "CPU %d is not online", target->cpus->cpus[i]);
            return error_remedy(error, "choose among %s", online);
        }
    }
    return true;
}

bool target_renew_cpus(struct target *target, const char *listed, struct error *error)
{
    g_autoptr(CpuMap) online = cpu_map_online(error);
    if (!online)
        return false;
    g_autoptr(CpuMap) wanted = listed ? cpu_map_parse(listed, error) : NULL;
    cpu_map_unref(target->online);
    cpu_map_unref(target->cpus);
    target->cpus = cpu_map_intersect(online, wanted ?: online);
    target->online = g_steal_pointer(&online);
    return true;
}

static void add_once(GArray *ids, int32_t id)
{
    for (size_t i = 0; i < ids->len; i++)
        if (ids_at(ids, i) == id)
            return;
    g_array_append_val(ids, id);
}

static bool add_by_name(GArray *pids, const char *name, struct error *error)
{
    g_autoptr(GArray) all = proc_processes();
    bool found = false;
    for (size_t i = 0; i < all->len; i++) {
        int32_t pid = ids_at(all, i);
        g_autofree char *its_name = proc_name(pid, pid);
        if (its_name && strncmp(its_name, name, COMM_LENGTH) == 0 && pid != getpid() &&
            proc_process_runs(pid)) {
            add_once(pids, pid);
            found = true;
        }
    }
    return found || error_set(error, "no process is named '%s'", name);
}

static bool add_task(struct target *target, const char *word, struct error *error)
{
    bool wants_process = target->kind == TARGET_PROCESSES;
    const char *what = wants_process ? "process" : "thread";
    uint64_t number;
    if (!number_parse(word, 1, INT32_MAX, &number)) {
        if (wants_process && word[strspn(word, "+-0123456789")])
            return add_by_name(target->ids, word, error);
        return error_usage(error, "'%s' is not a %s id", word, what);
    }
    int32_t id = (int32_t)number;
    if (!(wants_process ? proc_process_runs(id) : proc_thread_runs(id)))
        return error_set(error, "there is no %s %d", what, id);
    add_once(target->ids, wants_process ? (int32_t)proc_status_field(id, "Tgid") : id);
    return true;
}

static bool resolve_tasks(struct target *target, enum target_kind kind, const char *list,
                          struct error *error)
{
    target->kind = kind;
    /* Spaces and newlines separate ids too, as pidof and pgrep print them. */
    g_autofree char *commas = g_strdup(list);
    if (!list[strspn(list, "0123456789, \t\r\n")])
        g_strdelimit(commas, " \t\r\n", ',');
    g_auto(GStrv) words = list_split(commas);
    if (!*words)
        return error_usage(error, "the list of %s is empty",
                           kind == TARGET_THREADS ? "threads" : "processes");
    for (char **word = words; *word; word++)
        if (!add_task(target, *word, error))
            return false;
    int32_t first = ids_at(target->ids, 0);
    g_autofree char *name = proc_name(first, first);
    target->description = target->ids->len > 1
                              ? g_strdup_printf("%s %d +%u", name, first, target->ids->len - 1)
                              : g_strdup_printf("%s %d", name, first);
    return true;
}

static bool resolve_user(struct target *target, const char *user, struct error *error)
{
    uint64_t uid;
    if (!number_parse(user, 0, UINT32_MAX - 1, &uid)) {
        const struct passwd *entry = getpwnam(user);
        if (!entry)
            return error_usage(error, "there is no user '%s'", user);
        uid = entry->pw_uid;
    }
    target->kind = TARGET_GROUP;
    target->user = (int64_t)uid;
    target->description = g_strdup_printf("user %s", user);
    if (target->cpu_wide || uid == geteuid())
        return true;
    error_set(error, "cannot watch the processes of user %s", user);
    return error_remedy(error, "run viewer as root or with CAP_PERFMON");
}

static void resolve_system(struct target *target, GByteArray *notes)
{
    if (target->cpu_wide) {
        target->description = g_strdup("");
        return;
    }
    target->kind = TARGET_GROUP;
    target->user = geteuid();
    target->description = g_strdup("own processes");
    g_autofree char *remedy = paranoid_remedy(0);
    batch_note(notes, "own processes", remedy,
               "only your own processes are sampled: kernel.perf_event_paranoid is %d",
               paranoid_level());
}

static bool resolve_cgroup(struct target *target, const char *typed, GByteArray *notes,
                           struct error *error)
{
    g_autofree char *path = cgroup_find(typed, error);
    if (!path)
        return false;
    resolve_system(target, notes);
    target->kind = TARGET_GROUP;
    target->cgroup = g_intern_string(path);
    g_free(target->description);
    target->description = g_strdup_printf("cgroup %s", path);
    return true;
}

static bool resolve_kind(struct target *target, const struct target_request *request,
                         GByteArray *notes, struct error *error)
{
    int given = (request->pids != NULL) + (request->tids != NULL) + (request->user != NULL) +
                (request->cgroup != NULL) + request->all_cpus;
    if (given > 1)
        return error_usage(error, "give only one of -a, -p, -t, -u and -G");
    if (request->cgroup)
        return resolve_cgroup(target, request->cgroup, notes, error);
    if (request->pids)
        return resolve_tasks(target, TARGET_PROCESSES, request->pids, error);
    if (request->tids)
        return resolve_tasks(target, TARGET_THREADS, request->tids, error);
    if (request->user)
        return resolve_user(target, request->user, error);
    /* Beside another target, a command only says how long to run. */
    if (request->command_pid && !request->all_cpus) {
        target->kind = TARGET_COMMAND;
        g_array_append_val(target->ids, request->command_pid);
        target->description = g_path_get_basename(request->command_name);
    } else {
        resolve_system(target, notes);
    }
    return true;
}

/* Those that were named, or whose threads were; NULL if none were. */
static GArray *named_processes(const struct target *target)
{
    GArray *pids = target->ids->len ? ids_new() : NULL;
    for (size_t i = 0; i < target->ids->len; i++) {
        int32_t id = ids_at(target->ids, i);
        add_once(pids,
                 target->kind == TARGET_THREADS ? (int32_t)proc_status_field(id, "Tgid") : id);
    }
    return pids;
}

bool target_resolve(struct target *target, const struct target_request *request, GByteArray *notes,
                    struct error *error)
{
    *target = (struct target){.ids = ids_new(), .user = -1};
    if (!resolve_cpus(target, request->cpus, error))
        return false;
    target->cpu_wide = may_watch_cpus(target->cpus->cpus[0]);
    if (!resolve_kind(target, request, notes, error))
        return false;
    target->with_children =
        target->kind == TARGET_GROUP || (target->kind != TARGET_THREADS && !request->no_inherit);
    target->family = named_processes(target);

    g_autofree char *tasks = target->description, *cpus = cpu_map_format(target->cpus);
    if (request->cpus)
        target->description = g_strdup_printf("%s%sCPU %s", tasks, *tasks ? " on " : "", cpus);
    else
        target->description = g_strdup(*tasks ? tasks : "all CPUs");
    return true;
}

struct target target_of_process(const struct target *target, int32_t pid)
{
    return (struct target){.kind = TARGET_PROCESSES,
                           .ids = g_array_append_val(ids_new(), pid),
                           .family = g_array_append_val(ids_new(), pid),
                           .user = -1,
                           .cpu_wide = target->cpu_wide};
}

void target_destroy(struct target *target)
{
    g_clear_pointer(&target->ids, g_array_unref);
    g_clear_pointer(&target->family, g_array_unref);
    cpu_map_unref(target->online);
    cpu_map_unref(target->cpus);
    g_free(target->description);
}

bool target_group_memberships(const struct target *target, int32_t pid, uint64_t *memberships)
{
    int64_t owner = proc_owner(pid);
    bool is_users = target->user < 0 || owner == target->user;
    *memberships = is_users;
    if (owner < 0)
        return false;
    if (!is_users || !target->cgroup)
        return true;
    return cgroup_hierarchies_holding(target->cgroup, pid, memberships);
}

/* /proc lists by pid, so parents come first except where pids have wrapped around. */
void target_find_children(struct target *target)
{
    GArray *family = target->family;
    if (!family || !target->with_children)
        return;
    g_autoptr(ThreadMap) known = thread_map_new((const void *)family->data, family->len);
    g_autoptr(GArray) pids = proc_processes(), parents = ids_new();
    for (size_t i = 0; i < pids->len; i++) {
        struct proc_stat stat = {0};
        /* With the shell that started it as its target, viewer would be watching itself. */
        if (ids_at(pids, i) != getpid())
            proc_stat(ids_at(pids, i), ids_at(pids, i), &stat);
        g_array_append_val(parents, stat.parent);
    }
    for (size_t before = 0; before != family->len;) {
        before = family->len;
        for (size_t i = 0; i < pids->len; i++) {
            int32_t pid = ids_at(pids, i);
            if (thread_map_index(known, pid) < 0 &&
                thread_map_index(known, ids_at(parents, i)) >= 0) {
                thread_map_add(known, pid);
                g_array_append_val(family, pid);
            }
        }
    }
}

GArray *target_processes(const struct target *target)
{
    if (target->family)
        return g_array_copy(target->family);
    GArray *pids = proc_processes();
    for (unsigned i = pids->len; target->kind == TARGET_GROUP && i-- > 0;) {
        uint64_t memberships;
        if (ids_at(pids, i) == getpid() || helper_is_process(ids_at(pids, i)) ||
            !target_group_memberships(target, ids_at(pids, i), &memberships) || !memberships)
            g_array_remove_index(pids, i);
    }
    return pids;
}

GArray *target_find_processes(const struct target *target)
{
    struct target copy = {.kind = target->kind,
                          .family = named_processes(target),
                          .user = target->user,
                          .cgroup = target->cgroup,
                          .with_children = target->with_children};
    target_find_children(&copy);
    GArray *pids = target_processes(&copy);
    target_destroy(&copy);
    return pids;
}

bool target_has_process(const struct target *target, int32_t pid)
{
    g_autoptr(GArray) pids = target_processes(target);
    for (size_t i = 0; i < pids->len; i++)
        if (ids_at(pids, i) == pid)
            return proc_process_runs(pid);
    return false;
}

static bool is_named(const struct target *target, int32_t pid)
{
    for (size_t i = 0; i < target->ids->len; i++)
        if (ids_at(target->ids, i) == pid)
            return true;
    return false;
}

size_t target_add_threads(const struct target *target, struct thread_map *threads)
{
    size_t forbidden = 0;
    g_autoptr(GArray) pids = target_processes(target);
    for (size_t i = 0; i < pids->len; i++) {
        int32_t pid = ids_at(pids, i);
        /* For one that the user named, the kernel's refusal is the answer. */
        if (!target->cpu_wide && !is_named(target, pid) && proc_forbids_tracing(pid)) {
            forbidden++;
            continue;
        }
        g_autoptr(ThreadMap) found = thread_map_from_pid(pid);
        for (size_t j = 0; j < thread_map_count(found); j++)
            thread_map_add(threads, thread_map_tid(found, j));
    }
    return forbidden;
}

bool target_has_exited(const struct target *target)
{
    if (target->kind != TARGET_PROCESSES && target->kind != TARGET_THREADS)
        return false;
    for (size_t i = 0; i < target->ids->len; i++) {
        int32_t id = ids_at(target->ids, i);
        if (target->kind == TARGET_THREADS ? proc_thread_runs(id) : proc_process_runs(id))
            return false;
    }
    return true;
}
