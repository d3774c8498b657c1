#include "engine/capture/target.h"

#include <pwd.h>
#include <unistd.h>

#include "engine/base/number.h"
#include "engine/capture/batch.h"
#include "engine/capture/cgroup.h"
#include "engine/capture/negotiate.h"
#include "engine/capture/proc.h"
#include "engine/capture/refusal.h"

enum { COMM_LENGTH = 15 };

static bool resolve_cpus(struct target *target, const char *list, struct error *error)
{
    if (!(target->online = cpu_map_online(error)))
        return false;
    if (!(target->cpus = list ? cpu_map_parse(list, error) : cpu_map_ref(target->online)))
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
    g_autoptr(CpuMap) online = cpu_map_online(error),
                      wanted = online && listed ? cpu_map_parse(listed, error) : NULL;
    if (!online)
        return false;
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
    if (!!request->pids + !!request->tids + !!request->user + !!request->cgroup +
            request->all_cpus >
        1)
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

bool target_resolve(struct target *target, const struct target_request *request, GByteArray *notes,
                    struct error *error)
{
    *target = (struct target){.ids = ids_new(), .user = -1, .with_children = !request->no_inherit};
    if (!resolve_cpus(target, request->cpus, error))
        return false;
    target->cpu_wide = target->may_watch_cpus = may_watch_cpus(target->cpus->cpus[0]);
    if (!resolve_kind(target, request, notes, error))
        return false;
    target->with_children |= target->kind == TARGET_GROUP;

    g_autofree char *tasks = target->description, *cpus = cpu_map_format(target->cpus);
    if (request->cpus)
        target->description = g_strdup_printf("%s%sCPU %s", tasks, *tasks ? " on " : "", cpus);
    else
        target->description = g_strdup(*tasks ? tasks : "all CPUs");
    return true;
}

void target_destroy(struct target *target)
{
    g_clear_pointer(&target->ids, g_array_unref);
    g_clear_pointer(&target->family, g_array_unref);
    cpu_map_unref(target->online);
    cpu_map_unref(target->cpus);
    g_free(target->description);
}

int target_group_holds(const struct target *target, int32_t pid)
{
    int64_t owner = proc_owner(pid);
    if (owner < 0)
        return -1;
    if (target->user >= 0 && owner != target->user)
        return 0;
    return target->cgroup ? cgroup_holds(target->cgroup, pid) : 1;
}

/* A process that changed its user, or asked not to be traced, has files that belong to root. */
static bool is_ours_to_watch(const struct target *target, int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    return pid != getpid() && target_group_holds(target, pid) > 0 &&
           (access(path, F_OK) == 0 || !proc_thread_runs(pid));
}

GArray *target_processes(const struct target *target)
{
    if (target->kind == TARGET_SYSTEM || (target->kind == TARGET_GROUP && target->cpu_wide))
        return proc_processes();
    if (target->family)
        return g_array_copy(target->family);
    GArray *pids = ids_new();
    g_autoptr(GArray) ids =
        target->kind == TARGET_GROUP ? proc_processes() : g_array_copy(target->ids);
    for (size_t i = 0; i < ids->len; i++) {
        int32_t pid = ids_at(ids, i);
        if (target->kind == TARGET_THREADS)
            add_once(pids, (int32_t)proc_status_field(pid, "Tgid"));
        else if (target->kind != TARGET_GROUP || is_ours_to_watch(target, pid))
            g_array_append_val(pids, pid);
    }
    return pids;
}

void target_add_threads(const struct target *target, struct thread_map *threads)
{
    bool listed = target->kind == TARGET_THREADS;
    g_autoptr(GArray) ids = listed ? g_array_copy(target->ids) : target_processes(target);
    for (size_t i = 0; i < ids->len; i++) {
        int32_t id = ids_at(ids, i);
        g_autoptr(ThreadMap) found = listed ? thread_map_new(&id, 1) : thread_map_from_pid(id);
        for (size_t j = 0; j < thread_map_count(found); j++)
            thread_map_add(threads, thread_map_tid(found, j));
    }
}

bool target_has_exited(const struct target *target)
{
    if (target->kind != TARGET_PROCESSES && target->kind != TARGET_THREADS)
        return false;
    for (size_t i = 0; i < target->ids->len; i++)
        if ((target->kind == TARGET_THREADS ? proc_thread_runs
                                            : proc_process_runs)(ids_at(target->ids, i)))
            return false;
    return true;
}
