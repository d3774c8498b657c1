#include "tests/support/postgres.h"

#include <unistd.h>

#include "tests/support/process.h"

struct postgres postgres_start(void)
{
    const char *bin = g_strchomp(run("ls -d /usr/lib/postgresql/*/bin | tail -n 1").out);
    if (!*bin)
        test_skip("needs postgres");
    must_run("cd $SCRATCH; $UNPRIVILEGED env LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=%s "
             "NSS_WRAPPER_GROUP=/etc/group %s/initdb -N -U test -A trust data",
             scratch_file("passwd", format("test:x:%d:0::/:/bin/sh\n", geteuid() ?: 64123)), bin);
    struct child *postgres =
        start("cd $SCRATCH; exec $UNPRIVILEGED %s/postgres -D data -F -h '' -k $SCRATCH 2>&1", bin);
    await_output(postgres, "ready to accept");
    return (struct postgres){bin, postgres->pid};
}
