# Sets up an emulated machine, and keeps the score of its tests.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /etc
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
chmod 1777 /tmp
printf 'root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/:/bin/sh\n' >/etc/passwd
# Emulated interrupts are slow, and the kernel would answer by throttling every event.
sysctl -qw kernel.perf_cpu_time_max_percent=0
passed=0 failed=0
printf '\n%s:\n' "$(uname -srm)"

pass() {
    echo "ok $1"
    passed=$((passed + 1))
}

# Shows the start of the output in /tmp/out, and its notes.
fail() {
    echo "FAILED $1"
    cut -c -400 /tmp/out | sed '16,$ { /^viewer:/!d }'
    failed=$((failed + 1))
}

finish() {
    echo "$passed passed, $failed failed"
    reboot -f
}
