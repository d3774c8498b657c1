#!/bin/sh
# Makes the first inputs of each fuzz target under the folder $1.
set -eu
fixtures=$PWD/tests/fixtures
cd "$1"
mkdir -p hotspot replies cfi split records lines elf code jit events format files ranges objects triggers

printf '\001\0log\0var\0\0' >objects/file
printf '\003\0\177\0\0\001\0\0\0\0\0\0\0\0\0\0\0\0\0P\002\0\006\0\001\0' >objects/socket

printf '\007\001\001\0\0\0\0\0\011\0\0\0\002\0\0\0' | cat - /dev/zero | head -c 128 >records/sample
printf '\007\001\001\0\0\0\0\0\012\0\0\0\002\0\0\0' | cat - /dev/zero | head -c 128 >records/map
printf '1000-2000 r-xp 00001000 08:01 77   /bin/sh (deleted)\n' >lines/mapping
printf '0-3,8\n' >lines/cpus
printf '100 T a\n100 t _b\n300 T _etext\n800 t c\t[module]\n' >lines/kallsyms

echo 'void f(void); static inline void g(void) { f(); f(); } void h(void) { g(); g(); }' >seed.c
small='-O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro seed.c'
gcc -g $small -o elf/dwarf
cat >probed.c <<'END'
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>
__attribute__((section(".probes"))) unsigned short a_b_semaphore;
static volatile int v[4];
void p(long *x, char y) { STAP_PROBE4(a, b, x[1], y, 5, v[2]); }
END
gcc $small probed.c -o elf/probed
gcc -g -gz $small -o elf/compressed
xz -c elf/dwarf >seed.xz
objcopy -S --add-gnu-debuglink=seed.c --add-section .gnu_debugdata=seed.xz elf/dwarf elf/stripped
objcopy --dump-section .eh_frame=cfi/eh_frame --dump-section .eh_frame_hdr=cfi/index elf/dwarf copy
gcc -g -fno-asynchronous-unwind-tables $small -o elf/debug_frame
objcopy --dump-section .debug_frame=cfi/debug_frame elf/debug_frame copy
gcc -g -gsplit-dwarf $small -o skeleton
cp skeleton-seed.dwo split/unit
llvm-dwp split/unit -o split/package

printf '_ZN1a1bISt6vectorIiSaIiEEEclERKT_' >code/cxx
printf '_RNvNtCs1234_7mycrate3foo3bar' >code/rust
printf '\361\377\377\377\0\0\001\004\001\0\0\0' | cat - /dev/zero | head -c 96 >code/go

for request in 0 1 2 3 5; do
	printf "\\00$request\\001\\001" | cat - /dev/zero | head -c 96 >replies/$request
done

printf '1000 20 first\n1010 8 second\n' >jit/map
gcc -D_GNU_SOURCE -o runtime "$fixtures/jit.c" && rm -f jit/*.dump && ./runtime jit 0 one two >/dev/null

printf '{cycles:up,r1a8}:k,cs/period=5,name=a/u,mem:0x10/4:rw' >events/groups
printf '2027-01-02T13:03:10.5Z,[02/Jan/2027:14:03:20 +0100]' >ranges/dates
printf 'Jan 2 14:03:10,250,1m' >ranges/mixed
printf 'p99 >= 50.5ms' >triggers/time
printf 'lock<2e3k' >triggers/number
printf 'software/config=1/,uprobe:libc:0x10,sched:sched_s*' >events/others

printf '\tfield:%s;\toffset:8;\tsize:8;\tsigned:0;\n' 'char a[N]' '__data_loc char[] b' 'u8 c[8]' \
	'const void __attribute__((user)) * d' >format/fields

printf 'app;[cut];main;parse_[k] 30\r\n# note\napp 1' >files/folded
zcat "$fixtures/snapshot-1.pb.gz" >files/snapshot
zcat "$fixtures/snapshot-runtime.pb.gz" >files/runtime
perf record -q -B -N -g --no-bpf-event -o files/perf -- true || :
perf record -q -B -N -z --no-bpf-event -o - -- true >files/pipe || :
perf record -q -B -N -g --no-bpf-event -e '{cpu-clock,page-faults}:S' -F 20000 -o - -- true \
	>files/leader || :
perf record -q -B -N --no-bpf-event --call-graph fp,defer -F 20000 -o - -- true >files/deferred || :
printf 'a;b 1 2.5\nstray\n 3 1e+20\n' >files/fractions

mkdir -p types
echo 'typedef struct { int b : 3; } t; struct a { const t b[2]; union { struct a *a; }; } v;' >seed.c
clang -target bpf -g -c seed.c && llvm-objcopy --dump-section .BTF=types/nested seed.o copy

mkdir -p stream
python3 -c 'import sys, zlib; stream = sys.stdin.buffer; stream.readline()
sys.stdout.buffer.write(zlib.decompressobj().decompress(stream.read()))' <"$fixtures/stream-1.bin" >stream/calls

mkdir -p walkers
for minor in 9 10 11 13; do
	gcc -DMINOR=$minor -fno-pie -static -nostdlib -Wl,-N,-Ttext-segment=0,-e0 -o walkers/python$minor \
		"$fixtures/python_image.c" 2>/dev/null
done
gcc -fno-pie -no-pie -rdynamic -nostartfiles -Wl,-Ttext-segment=0,-z,noseparate-code,-e0 -o walkers/php \
	"$fixtures/php_image.c" 2>/dev/null

printf '\0\0\200\0\0\200\0' >hotspot/x86-64
printf '\1\0\200\0\0\200\0' >hotspot/arm64

mkdir -p v8
printf '\011\0\030\001\0\100\0\223\002\0' >v8/changes
{
	echo 'int major __asm__("_ZN2v88internal7Version6major_E") = 13; void f(void) {}'
	grep -o '"[A-Za-z0-9_]*"' "$fixtures/../../engine/runtimes/v8/build.c" | tr -d '"' |
		sed 's/^v8dbg_//; s/.*/int v8dbg_& = 8;/' | sort -u
} >seed.c
gcc -s $small -o v8/file
gcc -shared -fPIC -nostdlib -s -o hotspot/tables "$fixtures/jvm_tables.c" \
	-Wl,-Bsymbolic,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16
