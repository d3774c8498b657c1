#!/bin/busybox sh
# The first process of the emulated machine, where settings may be changed and CPUs taken away.
. /common.sh

# expect NAME PATTERN... holds the output in /tmp/out against each pattern; !PATTERN must not match.
expect() {
    name=$1
    shift
    for pattern; do
        case $pattern in
        !*) ! grep -Eq -- "${pattern#!}" /tmp/out ;;
        *) grep -Eq -- "$pattern" /tmp/out ;;
        esac && continue
        fail "$name: $pattern"
        return
    done
    pass "$name"
}
watch() { viewer -F 199 --format csv "$@" >/tmp/out 2>&1; }
watch_as_user() { su user -c "viewer -F 199 --format csv $*" >/tmp/out 2>&1; }
online() { echo "$2" >"/sys/devices/system/cpu/cpu$1/online"; }
# Waits for a report to begin, since emulated time is unpredictable.
await() { until grep -q "$1" /tmp/out || ! kill -0 $! 2>/dev/null; do sleep 0.2; done; }
# Starts a command in the background, and waits until it prints "ready".
start_ready() {
    : >/tmp/out
    "$@" >/tmp/out &
    await ready
}
ZEROES='dd if=/dev/zero of=/dev/null bs=1M count=1500'

viewer --check >/tmp/out 2>&1
expect "this kernel's verifier accepts every walker" '^BPF +yes'
expect "and the programs that time waits and system calls" '^timing in kernel +yes'

watch --syscalls -g -s comm,id -- sh -c 'dd if=/dev/zero of=/dev/null count=5000 status=none; true'
expect 'system calls are timed in the kernel' ',latency,dd,[0-9]+,write,[0-9.]+,5000,' '!costs the target more'
viewer -F 199 --off-cpu --format folded -- paths napping 3000 >/tmp/out 2>&1
expect 'waits have stacks' ';main;napping.*nanosleep' '!costs the target more'
sleep 600 &
sleep 1
watch --off-cpu -s comm,reason --duration 1 -p $!
expect 'a thread that was asleep already' ',off-cpu,sleep,.*(sleep|timer)' '!costs the target more'
kill $!

online 2 0
online 3 0
start_ready taskset -c 5 paths plain 600000
watch -C 0,4-5 -s cpu,comm --duration 2
expect 'sparse CPU lists' ',5,paths,' '!(cpu-clock|cycles),[12367],'
watch -C 2 --duration 1
expect 'an offline CPU is refused' 'CPU 2 is not online' '0-1,4-7'
kill $!

: >/tmp/out
watch -a -s cpu,comm -d 1 &
await ,viewer,
online 2 1
online 6 0
sleep 3
online 6 1
sleep 3
killall -STOP viewer
online 7 0
online 7 1
killall -CONT viewer
sleep 3
taskset -c 7 paths plain 2000 >/dev/null
taskset -c 2 paths plain 2000 >/dev/null
taskset -c 6 paths plain 2000 >/dev/null
killall viewer
wait
expect 'CPUs that come, or leave and return' ',2,paths,' ',6,paths,' ',7,paths,'

: >/tmp/out
watch --syscalls -a -s comm,id -d 1 &
await ,latency,
online 3 1
sleep 4
taskset -c 3 dd if=/dev/zero of=/dev/null count=5000 status=none
killall viewer
wait
expect 'system calls on a CPU that comes' ',latency,dd,'

sysctl -qw kernel.perf_event_paranoid=0
watch_as_user -a -- $ZEROES
expect 'paranoid 0' '\[kernel\]' '!only your own'
sysctl -qw kernel.perf_event_paranoid=1
watch_as_user -a -- $ZEROES
expect 'paranoid 1' '\[kernel\]' 'only your own processes'
sysctl -qw kernel.perf_event_paranoid=2
watch_as_user -e cpu-clock -- paths plain 1000 # a counter's interrupt can skid into the kernel
expect 'paranoid 2' ',leaf,' 'kernel is not sampled' '!\[kernel\]'
for level in 3 4; do
    sysctl -qw kernel.perf_event_paranoid=$level
    watch_as_user -- paths plain 100
    expect "paranoid $level" "perf_event_paranoid is $level" 'sysctl kernel.perf_event_paranoid=2' '!CAP_PERFMON'
done

watch -- $ZEROES
expect 'kernel names' '\[kernel\],(read_zero|_*(arch_)?clear_user|rep_stos)'
sysctl -qw kernel.kptr_restrict=2
watch -- $ZEROES
expect 'kptr_restrict' 'hides its addresses' '!read_zero|clear_user'
sysctl -qw kernel.kptr_restrict=0

watch -e kprobe:read_zero,kretprobe:read_zero -s comm -- sh -c "$ZEROES; true"
expect 'kprobes' ',kprobe:read_zero,dd,100.0000,1500,' ',latency,dd,100.0000,1500,'
watch -e kprobe:read_zero,kretprobe:read_zero -s arg3,ret -- dd if=/dev/zero of=/dev/null bs=777 count=5
expect "a kprobe's arguments" ',latency,777,777,100.0000,5,'
watch -e kprobe:do_sys_openat2 --filter 'arg2 ~ "/etc/pass*"' -s arg2 -- sh -c 'cat /etc/passwd; true'
expect "a kprobe's strings" ',kprobe:do_sys_openat2,/etc/passwd,100.0000,'
watch -e uprobe:shop:sell,uretprobe:shop:sell -s arg1,arg3:int,arg6,ret -- shop
expect "a uprobe's arguments" ',latency,apple,-1,6,10,[0-9.]+,3,' ',latency,0,-3,6,30,[0-9.]+,3,'
watch -e 'usdt:shop:shop:*' -s arg1,arg2,arg3,arg4 -- shop
expect 'static probes' ',latency,apple,-1,-,-,[0-9.]+,3,' ':forms,-3,-,-5,-77,'
for function in by_tail_call by_switch in_fiber; do
    watch -e uprobe:exits:$function,uretprobe:exits:$function -s comm -- exits $function
    expect "the exits of $function" ',uretprobe:[^,]*,exits,100.0000,12,' ',latency,exits,100.0000,12,'
done

watch -a -s dso,symbol -F 999 -- sh -c 'sleep 2; insmod /brd.ko rd_size=65536; sleep 2
    for i in 1 2 3 4 5 6 7 8; do dd if=/dev/zero of=/dev/ram0 bs=4k count=8000 oflag=direct; done'
expect 'a module loaded meanwhile' ',\[brd\],brd_'

# The start is left out, since stacks are cut until the unwind tables are read.
for mode in plain sorting signalled; do
    start_ready paths $mode 600000
    for seconds in 6 24; do
        watch -g --duration $seconds --record /tmp/stacks.data -p $!
        viewer -K --format folded -i /tmp/stacks.data --time $((seconds / 2)),$((seconds - 1)).5 2>&1 |
            awk -v mode=$mode '/^paths;/ { all += $NF } $0 ~ "^paths;_start;.*;main;" mode { whole += $NF }
                { print } END { if (all > 50) print (whole >= 0.97 * all ? "whole" : "broken") }' >/tmp/out
        # Only too few samples, which a busy host causes, lead to the longer run.
        grep -Eq '^(whole|broken)$' /tmp/out && break
    done
    expect "stacks of $mode" '^whole$'
    kill $!
done

viewer --annotate leaf -- paths plain 1000 >/tmp/out 2>&1
expect 'annotation' ' ret'

echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/slow.service
echo '20000 100000' >/sys/fs/cgroup/slow.service/cpu.max
start_ready sh -c 'echo $$ >/sys/fs/cgroup/slow.service/cgroup.procs; exec paths plain 600000'
sleep 1
watch -G slow -s unit,cgroup --duration 3
expect 'a throttled cgroup' ',slow.service,/slow.service,100.0000,.*,[5-9][0-9]\.[0-9]+,[1-9][0-9]*\.[0-9]+$'
kill $!

# Jobs in a cgroup and of a user that end long before they could be looked up, beside others' jobs.
mkdir /sys/fs/cgroup/jobs.service
cp /bin/paths /tmp/ours
cp /bin/paths /tmp/theirs
jobs_of() { echo "while :; do /tmp/$1 plain 20; done >/dev/null"; }
sh -c "$(jobs_of theirs)" &
theirs=$!
sh -c "echo \$\$ >/sys/fs/cgroup/jobs.service/cgroup.procs; exec su user -c '$(jobs_of ours)'" &
sleep 1
watch -G jobs -s comm --duration 2
expect 'short jobs in a cgroup' ',ours,' '!,theirs,'
watch -u user -s comm --duration 2
expect 'short jobs of a user' ',ours,' '!,theirs,'
kill $theirs $!

if [ "$(uname -m)" = aarch64 ]; then
    . /counters.sh
else
    echo 'skipped hardware counters: QEMU emulates no PMU for this architecture'
fi

finish
