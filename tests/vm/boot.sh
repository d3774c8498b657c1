#!/bin/sh
# Usage: boot.sh ARCHITECTURE FOLDER VIEWER [runtimes]
# Runs guest.sh, or runtimes.sh, in an emulated machine, on what fetch.sh left in FOLDER.
set -eu
folder=$2 image=$2/image log=$2/log
case $1 in
amd64) compiler=gcc emulator=qemu-system-x86_64 cpu=max console=ttyS0 ;;
arm64) compiler=aarch64-linux-gnu-gcc emulator="qemu-system-aarch64 -M virt" cpu=cortex-a57 console=ttyAMA0 ;;
esac
rm -rf "$image"
install -D -t "$image/bin" "$3" "$folder/root/bin/busybox"
cp tests/vm/common.sh "$image"
if [ "${4-}" = runtimes ]; then
    # Before ARMv8.1 a forked child's pages fault until it touches them, so BPF cannot read them.
    cpu=neoverse-n1 size='-smp 2 -m 2048'
    install tests/vm/runtimes.sh "$image/init"
    cp -al "$folder/root/etc" "$folder/root/lib" "$folder/root/usr" "$image"
    rm -r "$image/lib/modules"
    cp tests/fixtures/scenes.* tests/fixtures/Shop.java "$image"
    javac --release 17 -d "$image" tests/fixtures/Shop.java
else
    size='-smp 8 -m 1024'
    install tests/vm/guest.sh "$image/init"
    cp tests/vm/counters.sh "$(find "$folder/root" -name brd.ko)" "$image"
    for source in tests/workloads/workload.c tests/workloads/part_time.c tests/fixtures/paths.c; do
        $compiler -static -O2 -fomit-frame-pointer -D_GNU_SOURCE -I. -pthread $source \
            -o "$image/bin/$(basename $source .c)"
    done
    $compiler -static -O2 -I. -pthread tests/fixtures/exits.c tests/fixtures/exits_twin.c \
        -o "$image/bin/exits"
    # sys/sdt.h serves every architecture, but Debian has it among this machine's headers.
    $compiler -static -O2 -I. -idirafter "/usr/include/$(gcc -dumpmachine)" \
        tests/fixtures/arguments.c -o "$image/bin/shop"
fi
(cd "$image" && find . | cpio --quiet -o -H newc -R 0:0) >"$folder/initrd"

# Starts the guest, and succeeds once its script has printed its first line. With a thread for each
# CPU, x86 guests have crashed while their kernel patched its code for a probe.
boot() {
    : >"$log"
    timeout 900 $emulator -cpu $cpu -accel tcg,thread=single -nic none $size -display none -serial "file:$log" \
        -no-reboot -kernel "$folder"/root/boot/vmlinuz-* -initrd "$folder/initrd" \
        -append "console=$console quiet panic=-1" </dev/null &
    for _ in $(seq 90); do
        sleep 1
        grep -q '^Linux .*:' "$log" && return
        kill -0 $! 2>/dev/null || break
    done
    kill $! 2>/dev/null || true
    wait
    return 1
}

# Under emulation a kernel now and then hangs before it runs anything. A failed test is never retried.
trap 'kill $! 2>/dev/null; exit 1' INT TERM
tries=1
until boot; do
    tail -n 20 "$log"
    echo "The $1 guest did not boot, on try $tries of 3"
    [ $((tries += 1)) -le 3 ] || exit 1
done
wait
tr -d '\r' <"$log" | sed -n '/^Linux .*:$/,$p'
grep -q '^[1-9][0-9]* passed, 0 failed' "$log"
