#include <unistd.h>

#include "engine/host/cgroup.h"
#include "tests/support/ledger.h"
#include "tests/support/stand_in.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(cgroups_are_named_as_people_know_them)
{
    static const char *const names[][2] = {
        {"/", "/"},
        {"/batch/night", "night"},
        {"/system.slice/postgresql@15-main.service/workers", "postgresql@15-main.service"},
        {"/user.slice/user@1000.service/app.slice/tmux.scope", "tmux.scope"},
        {"/docker/" ID, "container:0123456789ab"},
        {"/system.slice/docker-" ID ".scope/init.scope", "container:0123456789ab"},
        {"/machine.slice/libpod-" ID ".scope", "container:0123456789ab"},
        {"/lxc.payload.mail/system.slice/cron.service", "lxc:mail"},
        {"/kubepods/burstable/pod6f2a1c3e-1111-2222-3333-444455556666/" ID,
         "pod:6f2a1c3e/0123456789ab"},
        {"/kubepods.slice/kubepods-pod6f2a1c3e_1111_2222_3333_444455556666.slice/crio-" ID ".scope",
         "pod:6f2a1c3e/0123456789ab"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Text) name = cgroup_unit_name(names[i][0]);
        assert_string_equal(name->chars, names[i][1]);
    }
}

TEST(both_versions_and_their_mixture_are_read)
{
    stand_in_file("/proc/1/cgroup", "0::/a.slice/b.service\n");
    stand_in_file("/proc/2/cgroup",
                  "5:memory:/elsewhere/entirely\n4:cpu,cpuacct:/docker/x\n1:name=systemd:/\n");
    stand_in_file("/proc/3/cgroup", "4:cpu,cpuacct:/a.slice\n3:cpuset:/\n0::/a.slice/c.service\n");
    assert_string_equal(test_keep(cgroup_of(1), g_free), "/a.slice/b.service");
    assert_string_equal(test_keep(cgroup_of(2), g_free), "/docker/x");
    assert_string_equal(test_keep(cgroup_of(3), g_free), "/a.slice/c.service");
    uint64_t hierarchies;
    require(cgroup_hierarchies_holding("/a.slice", 1, &hierarchies) && hierarchies == 1);
    require(cgroup_hierarchies_holding("/", 2, &hierarchies) && hierarchies == (1 << 4 | 1 << 1));
    require(cgroup_hierarchies_holding("/a", 1, &hierarchies) && hierarchies == 0);

    stand_in_file("/sys/fs/cgroup/new/cpu.stat", "nr_throttled 1\nthrottled_usec 7\n");
    stand_in_file("/sys/fs/cgroup/new/cpu.pressure",
                  "some avg10=0.00 total=9\nfull avg10=0.00 total=1\n");
    stand_in_file("/sys/fs/cgroup/cpu,cpuacct/old/cpu.stat", "nr_throttled 1\nthrottled_time 7\n");
    require(cgroup_stalls("/new").throttled == 7000 && cgroup_stalls("/new").waiting == 9000);
    require(cgroup_stalls("/old").throttled == 7 && cgroup_stalls("/old").waiting < 0);
}

TEST(a_cgroup_is_a_target_and_a_row)
{
    const char *unit = format("viewer-test-%d", getpid());
    const char *folder =
        make_cgroup(format("%s.service", unit), access("/sys/fs/cgroup/cpu/tasks", F_OK) == 0);
    start_ready("$WORKLOAD read-clock");
    start_ready("sh -c 'echo $$ >%s/cgroup.procs; exec $WORKLOAD split'", folder);
    const char *const spellings[] = {unit, folder, format("%s.service/", unit)};
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        struct json_object *report =
            report_of("$VIEWER -G %s -s unit,cgroup --duration 0.2 --format json", spellings[i]);
        assert_near(
            sum_of(report, "percent", format("cgroup=/%s.service;unit=%s.service", unit, unit)),
            100, 0);
    }
    assert_contains(run("$VIEWER -G %s-not", unit).err, "there is no cgroup");
}

TEST(viewer_works_inside_a_container)
{
    needs_root();
    const char *contained = "unshare --fork --pid --mount-proc --cgroup --time --monotonic 100000";
    if (run("%s true", contained).status)
        test_skip("these namespaces cannot be made here");
    report_with(51, "symbol=hot_other", 500,
                format("%s sh -c '$WORKLOAD split >/dev/null & $VIEWER \"$@\"' - -a --format json",
                       contained));
}
