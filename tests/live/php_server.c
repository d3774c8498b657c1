/* PHP as it is deployed. */
#include "tests/support/folded.h"

/* Without opcache every request compiles its script again, and frees it with all its names. */
TEST(workers_of_php_fpm_are_named_though_each_request_frees_its_code)
{
    needs_root();
    needs_program("cgi-fcgi");
    scratch_file("fpm.conf", format("[global]\nerror_log=%s\n[www]\nlisten=%s\nuser=nobody\n"
                                    "group=nogroup\npm=static\npm.max_children=2\n",
                                    scratch("log"), scratch("socket")));
    must_run("cp tests/fixtures/scenes.php $SCRATCH; chmod a+rx $SCRATCH $SCRATCH/scenes.php");
    int master = start("set -- /usr/sbin/php-fpm*; exec $1 -n -F -y $SCRATCH/fpm.conf")->pid;
    start_ready("sh -c 'export REQUEST_METHOD=GET SCRIPT_FILENAME=$SCRATCH/scenes.php; "
                "ask() { cgi-fcgi -bind -connect $SCRATCH/socket; }; "
                "until ask; do sleep 0.1; done; echo ready; while ask; do :; done'");
    const char *options = format("-p %d", master);
    const char *stack = ";{main};Shop\\\\split;Shop\\\\Basket::(total|café);";
    expect_stacks(fold_until(options, "count_to", 1000), stack, "count_to", 99);
    expect_whole_stacks(options, format("^[^;]*;_start;.*%s", stack), "count_to");
}

TEST(a_runtime_is_found_under_any_name)
{
    needs_root();
    needs_program("php");
    must_run("cp $(command -v php) $SCRATCH/shop");
    int pid = start_ready("$SCRATCH/shop -n tests/fixtures/scenes.php split");
    expect_stacks(fold_until(format("-p %d", pid), "count_to", 100), "^shop;.*;{main};", "count_to",
                  100);
}
