# Part of guest.sh: the kernel's own PMU driver, on QEMU's emulated counters. They count virtual
# time, even while a CPU is idle, and have cycles but no instructions.

# Adds the line "cores are right" if the report of part_time has about the time that it says it used.
judge_cores() {
    awk -F, '/^used / { used = substr($0, 6) } $3 == "part_time" { counted = $1 * $7 }
        END { if (counted > 0.6 * used && counted < 1.4 * used) print "cores are right" }' \
        /tmp/used /tmp/out >>/tmp/out
}
sysctl -qw kernel.perf_event_paranoid=2

watch -s symbol -- paths plain 1000
expect 'cycles is the default' ',cycles,leaf,' '!cpu-clock'
viewer -c 2000000 -e cycles:upp -s symbol --format csv -- paths plain 1000 >/tmp/out 2>&1
expect 'cycles by period' ',cycles:upp,leaf,'
watch -e '{cycles,r11}:u' -s symbol -- paths plain 1000
expect 'a group' ',cycles,leaf,' ',r11,leaf,'
watch -e cache-misses -- true
expect 'an event that the PMU lacks is refused' 'cache-misses cannot be sampled' '!cpu-clock,'

for modifier in '' :ppp; do
    viewer -K -F 199 -e cycles$modifier --format folded -- paths plain 2000 >/tmp/out 2>&1
    expect "stacks of cycles$modifier" '^paths;_start;.*;main;plain;.*leaf [0-9]+$'
done

watch -s comm --record /tmp/cycles.data -- sh -c 'exec part_time 30 3 >/tmp/used'
judge_cores
expect 'cores of cycles' ',cycles,part_time,' '^cores are right'
viewer -i /tmp/cycles.data -s comm --format csv >/tmp/out 2>&1
judge_cores
expect 'cores of cycles in a recording' ',cycles,part_time,' '^cores are right'
watch_as_user -s comm -- paths plain 1000
expect 'cores of cycles without privileges' ',cycles,paths,.*,(0\.[1-9]|1\.0)[0-9]+$'

# pretend_big_little EVENT lists the PMU as two kinds of core, which have EVENT as their cycles.
# This kernel has no extended type, so each has to be opened by its own.
devices=/sys/bus/event_source/devices
pmu_type=$(cat $devices/armv8*/type)
pretend_big_little() {
    for cpus in 0-3 4-7; do
        pmu=$devices/armv8_$cpus
        mkdir -p $pmu/format $pmu/events
        echo "$pmu_type" >$pmu/type
        echo $cpus >$pmu/cpus
        echo config:0-15 >$pmu/format/event
        echo "event=$1" >$pmu/events/cpu_cycles
    done
}
mount -t tmpfs tmpfs $devices
ON_BOTH='taskset -c 1 paths plain 2000 & taskset -c 5 paths plain 2000; wait'

pretend_big_little 0x11
watch -s cpu,comm -- sh -c "$ON_BOTH"
expect 'big.LITTLE' ',cycles,1,paths,' ',cycles,5,paths,' '!cpu-clock'

# Event 0 counts writes to a register that nothing writes to.
pretend_big_little 0
watch -s cpu,comm --record /tmp/silent.data -- sh -c "$ON_BOTH"
expect 'a silent counter' 'gives no samples' ',cpu-clock,1,paths,' ',cpu-clock,5,paths,'
viewer -i /tmp/silent.data -s comm --format csv >/tmp/out 2>&1
expect 'a silent counter in a recording' ',cpu-clock,paths,' '!cycles,'
umount $devices
