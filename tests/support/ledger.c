#include "tests/support/ledger.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/host/cgroup.h"
#include "engine/host/proc.h"

const char *ledger_command(void)
{
    if (access(scratch("go"), F_OK) != 0)
        must_run("cp %s $SCRATCH && mkfifo -m 666 $SCRATCH/go", built("workloads/ledger"));
    return format("%s %s", scratch("ledger"), scratch(""));
}

struct ledger ledger_await(struct child *child)
{
    struct ledger ledger = {.child = child};
    char *at = strstr(await_output(child, "ready "), "ready ") + strlen("ready ");
    ledger.master = (int)strtol(at, &at, 10);
    ledger.worker = (int)strtol(at, &at, 10);
    require(ledger.worker > 0);
    return ledger;
}

void ledger_begin(void)
{
    int fifo = open(scratch("go"), O_WRONLY | O_CLOEXEC);
    require(fifo >= 0);
    close(fifo);
}

void ledger_await_books(struct ledger *ledger)
{
    ledger->books = parse_report(strchr(await_output(ledger->child, "}\n"), '{'));
}

const char *ledger_rows(const struct ledger *ledger, char letter)
{
    return format("comm=%c%d", letter, ledger->master);
}

static bool has_reader(int viewer)
{
    g_autoptr(GArray) tids = proc_threads(viewer);
    for (size_t i = 0; i < tids->len; i++) {
        g_autofree char *name = proc_name(viewer, ids_at(tids, i));
        if (g_strcmp0(name, "viewer-reader") == 0)
            return true;
    }
    return false;
}

void await_watching(int viewer)
{
    PATIENTLY ("viewer never began to read")
        if (has_reader(viewer))
            break;
}

static void remove_cgroup(void *folder)
{
    for (int tries = 0; tries < 400 && rmdir(folder) != 0; tries++)
        g_usleep(5000);
}

const char *make_cgroup(const char *name, bool in_version_1)
{
    needs_root();
    const char *path = format("/%s", name);
    char *folder = in_version_1 ? format("/sys/fs/cgroup/cpu%s", path)
                                : test_keep(cgroup_unified_folder(path), g_free);
    if (!folder || (in_version_1 && access("/sys/fs/cgroup/cpu/tasks", F_OK) != 0) ||
        mkdir(folder, 0755) != 0)
        test_skip("no cgroup of that version can be made here");
    return test_keep(folder, remove_cgroup);
}
