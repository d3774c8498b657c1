#!/bin/sh
# Usage: boot.sh ARCHITECTURE FOLDER VIEWER
# Runs guest.sh in an emulated machine with eight CPUs, on what fetch.sh left in FOLDER.
set -eu
folder=$2 image=$2/image
case $1 in
amd64) compiler=gcc emulator="qemu-system-x86_64 -cpu max" console=ttyS0 ;;
arm64) compiler=aarch64-linux-gnu-gcc emulator="qemu-system-aarch64 -M virt -cpu cortex-a57,pmu=off" console=ttyAMA0 ;;
esac
rm -rf "$image"
install -D -t "$image/bin" "$3" "$folder/root/bin/busybox"
install tests/vm/guest.sh "$image/init"
cp "$(find "$folder/root" -name brd.ko)" "$image"
for source in tests/workloads/workload.c tests/fixtures/paths.c; do
    $compiler -static -O2 -fomit-frame-pointer -D_GNU_SOURCE -I. -pthread $source \
        -o "$image/bin/$(basename $source .c)"
done
(cd "$image" && find . | cpio --quiet -o -H newc -R 0:0) >"$folder/initrd"
timeout 900 $emulator -accel tcg -nic none -smp 8 -m 1024 -nographic -no-reboot \
    -kernel "$folder"/root/boot/vmlinuz-* -initrd "$folder/initrd" \
    -append "console=$console quiet panic=-1" </dev/null | stdbuf -oL tr -d '\r' >"$folder/log"
sed -n '/^Linux .*:$/,$p' "$folder/log"
grep -q '^[1-9][0-9]* passed, 0 failed' "$folder/log"
