#include "tui/perf_options.h"

#define NO_BRANCHES "viewer reads no branch records; -g gives callers, and a shows hot jumps"
#define NO_SWITCHING "sample throughout, then choose the time with [ and ], or with --time"
#define NO_PREFIX "link or mount the sources at the path that the binary has for them"

/* clang-format off */
const struct perf_option perf_options[] = {
    {0, "all-cgroups", .instead = NULL},
    {0, "demangle-kernel", .instead = NULL},
    {0, "force", .instead = NULL},
    {0, "inherit", .instead = NULL},
    {0, "namespaces", .instead = NULL},
    {0, "no-asm-raw", .instead = NULL},
    {0, "no-bpf-event", .instead = NULL},
    {0, "num-thread-synthesize", .argument = "THREADS"},
    {0, "proc-map-timeout", .argument = "MILLISECONDS"},
    {0, "raw-trace", .instead = NULL},
    {0, "source", .instead = NULL},
    {0, "percentage", "MODE", .usual = "relative",
     .instead = "shares are relative to the filters; search with / to keep absolute ones"},

    {'b', "branch-any", .instead = NO_BRANCHES},
    {'j', "branch-filter", .instead = NO_BRANCHES},
    {0, "branch-history", .instead = NO_BRANCHES},
    {0, "stitch-lbr", .instead = "use -g, which gives whole stacks without branch records"},
    {'D', "dump-symtab", .instead = "use nm or readelf -s; the ! key says why names are missing"},
    {'f', "count-filter", .instead = "use --percent-limit PERCENT, or -E ROWS"},
    {'r', "realtime", .instead = "use chrt -f PRIORITY viewer ..., or -m for larger rings"},
    {'v', "verbose", .instead = "use --check; the ! key and a report's notes say what falls short"},
    {'w', "column-widths", .instead = "columns fit themselves; use the w key or --format csv for whole names"},
    {0, "addr2line", .instead = "leave it out: viewer reads lines itself, as for -s srcline"},
    {0, "objdump", .instead = "leave it out: viewer disassembles itself; -M chooses the syntax"},
    {0, "asm-raw", .instead = "use objdump -d for an instruction's bytes; a shows its address"},
    {0, "no-source", .instead = "use --annotate SYMBOL --format csv, which has instructions apart"},
    {0, "fields", .instead = "use -s for the keys, and -n or --show-total-period for more figures"},
    {0, "group", .instead = "use braces: -e '{cycles,instructions}'"},
    {0, "group-sort-idx", .instead = "name that event first in -e, or press Tab for the next event"},
    {0, "ignore-callees", .instead = "use -g, and press c on the function for all of its callers"},
    {0, "ignore-vmlinux", .instead = "leave -k out: then a vmlinux is read only for lines"},
    {0, "overwrite", .instead = "use -z or --window for recent samples only, and -m for larger rings"},
    {0, "prefix", .instead = NO_PREFIX},
    {0, "prefix-strip", .instead = NO_PREFIX},
    {0, "switch-on", .instead = NO_SWITCHING},
    {0, "switch-off", .instead = NO_SWITCHING},
    {0, "show-on-off-events", .instead = "name them in -e, and press e to see when they came"},
    {0, "sym-annotate", .instead = "use --annotate SYMBOL, or press a on the function"},
    {0},
};
/* clang-format on */
