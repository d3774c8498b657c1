#!/bin/sh
# Makes the first inputs of each fuzz target under the folder $1.
set -eu
cd "$1"
mkdir -p records lines

printf '\007\001\001\0\0\0\0\0\011\0\0\0\002\0\0\0' | cat - /dev/zero | head -c 128 >records/sample
printf '\007\001\001\0\0\0\0\0\012\0\0\0\002\0\0\0' | cat - /dev/zero | head -c 128 >records/map
printf '1000-2000 r-xp 00001000 08:01 77   /bin/sh (deleted)\n' >lines/mapping
printf '0-3,8\n' >lines/cpus
printf '100 T a\n100 t _b\n300 T _etext\n800 t c\t[module]\n' >lines/kallsyms
