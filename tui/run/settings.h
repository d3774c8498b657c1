/* What the user has asked for. tui/options.c reads it from the command line. */
#pragma once

#include "engine/capture/capture.h"
#include "engine/query/query.h"
#include "symbols/disassemble.h"

#define VIEWER_VERSION "0.1.0"

enum { NAME_LISTS = 3 };

enum trigger_metric { METRIC_NONE, METRIC_CPU, METRIC_CORES, METRIC_RATE };

struct trigger {
    enum trigger_metric metric;
    bool above;
    double level;
};

/* Since the start. `to` is 0 when none was given. */
struct time_range {
    uint64_t from, to;
};

struct baseline_option {
    const char *path;
    struct time_range range;
};

struct options {
    struct capture_request capture;
    char **command; /* NULL when there is none */
    bool help, version, check, syscalls;
    const struct shell *shell; /* of --completion */
    const char *list;          /* the pattern of --list */

    const char *sort;
    const char *name_lists[NAME_LISTS]; /* --comms, --dsos, --symbols */
    bool whole_stacks, no_totals, not_inlined, inlined, show_samples, hide_kernel, hide_user;
    bool debuginfod, native;
    const char *vmlinux, *kallsyms;
    bool is_mangled;
    enum x86_syntax syntax;
    uint64_t row_limit;
    double percent_limit;

    uint64_t refresh, window; /* 0 when not given */
    bool last_refresh_only;

    const struct report_format *format;
    bool plain_text;
    const char *output;
    const char *annotate;

    const char *input, *record;
    size_t history;
    struct time_range range;
    struct baseline_option baseline;
    struct trigger trigger;
    uint64_t kept_files;
};

/* The time between refreshes: that of -d, or else a second. */
uint64_t options_refresh(const struct options *options);
/*
 * How far back a view looks: one refresh with -z, or that of --window, or else all of a file and
 * ten seconds of a live run.
 */
uint64_t options_window(const struct options *options);
