#!/bin/sh
# Checks that every folder includes only those before it in this list, and that the front ends see
# nothing of the store, even through other headers. Checks also that only the helper process has the
# libraries that parse other users' files. The arguments are the compiler and its flags.
set -eu
order='symbols symbols/helper engine/base engine/model engine/host engine/events engine/capture engine/store
    engine/names engine/runtimes engine/ingest engine/query engine/formats engine/hosts engine
    tui/run tui/table tui/report tui/push tui/screen tui tests'

find symbols engine tui -name '*.[ch]' -exec grep -H '^#include "' {} + | awk -v order="$order" '
    function folder(path) { sub("/[^/]*$", "", path); sub("^tests/.*", "tests", path)
        sub("^engine/capture/.*", "engine/capture", path)
        sub("^engine/runtimes/.*", "engine/runtimes", path); return path }
    BEGIN { count = split(order, names); for (i = 1; i <= count; i++) rank[names[i]] = i }
    {
        split($0, parts, /:#include "|"/)
        own = folder(parts[1])
        if (!(own in rank))
            problem = "its folder has no place in tests/layers.sh"
        else if (rank[folder(parts[2])] > rank[own])
            problem = "includes " parts[2] ", from a later folder"
        else
            next
        print parts[1] ": " problem
        failed = 1
    }
    END { exit failed }'

"$@" -MM $(find tui -name '*.c') | awk '
    { for (i = 1; i <= NF; i++) {
        if ($i ~ /\.c$/) file = $i
        if ($i ~ /^engine\/(store|names|runtimes|ingest)\//) { print file ": sees " $i; failed = 1 }
    } }
    END { exit failed }'

libraries='libelf|gelf|elfutils/libdw[a-z]*|libiberty/[a-z]*|(capstone/)?capstone|lzma|libdeflate'
if grep -rE "^#include (<($libraries)\.h>|\"symbols/helper/)" symbols engine tui |
    grep -v -e '^symbols/helper/' -e '^tui/main.c:#include "symbols/helper/serve.h"'; then
    echo 'Only the files in symbols/helper may include these.'
    exit 1
fi
