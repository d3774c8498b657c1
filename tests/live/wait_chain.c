/* Who waits for whom in a real server, against what the server says itself. */
#include "tests/support/postgres.h"
#include "tests/support/reports.h"

#define PSQL "%s/psql -h $SCRATCH -U test -AtX postgres "

/* The first number that a query gives, once it gives one. */
static int await_number(const struct postgres *postgres, const char *sql)
{
    PATIENTLY ("no answer to %s", sql) {
        long number = strtol(must_run(PSQL "-c \"%s\"", postgres->bin, sql), NULL, 10);
        if (number)
            return (int)number;
    }
}

#define WAITERS "pg_stat_activity where wait_event = 'transactionid'"

TEST(the_waker_of_a_row_lock_is_the_backend_that_postgres_names)
{
    needs_timing();
    struct postgres postgres = postgres_start();
    must_run(PSQL "-c 'create table t as select 0 n'", postgres.bin);
    struct child *viewer =
        start("exec $VIEWER --off-cpu -p %d -s tid,reason,object,waker --format json -- sh -c "
              "'echo ready >$SCRATCH/ready; until [ -e $SCRATCH/done ]; do sleep 0.1; done'",
              postgres.pid);
    must_run("until [ -e $SCRATCH/ready ]; do sleep 0.1; done");
    start("{ echo 'begin; update t set n = 1;'; until [ -e $SCRATCH/commit ]; do sleep 0.1; done; "
          "echo 'commit;'; } | " PSQL,
          postgres.bin);
    await_number(&postgres, "select pid from pg_stat_activity "
                            "where state = 'idle in transaction' and backend_xid is not null");
    /* The check for deadlocks would end the first second of the wait with a timer. */
    struct child *client =
        start("PGOPTIONS=-cdeadlock_timeout=1h " PSQL "-c 'update t set n = 2'", postgres.bin);
    int waiter = await_number(&postgres, "select pid from " WAITERS);
    int holder = await_number(&postgres, "select (pg_blocking_pids(pid))[1] from " WAITERS);
    /* So that the wait spans whole slices, in which the holder does nothing but idle. */
    await_number(&postgres, "select 1 from " WAITERS " and now() > query_start + '2.5 s'");
    must_run("touch $SCRATCH/commit");
    succeeded(finish(client));
    must_run("touch $SCRATCH/done");

    struct json_object *report = parse_report(succeeded(finish(viewer)));
    const char *lock = format("tid=%d;reason=lock;object=row lock", waiter);
    double waited = sum_in(report, 1, "weight", lock);
    check(waited > 2e9, "%s", json_text(report));
    check(sum_in(report, 1, "weight", format("%s;waker_tid=%d", lock, holder)) > 0.98 * waited,
          "the holder is %d: %s", holder, json_text(report));
    check(sum_in(report, 1, "idle_wait_percent", lock) == 0, "%s", json_text(report));
}
