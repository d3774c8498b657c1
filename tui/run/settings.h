/* What the user has asked for. tui/options.c reads it from the command line. */
#pragma once

#include "engine/capture/capture.h"
#include "engine/query/query.h"
#include "symbols/disassemble.h"
#include "tui/run/time_range.h"
#include "tui/run/trigger.h"

#define VIEWER_VERSION "0.1.0"

enum { NAME_LISTS = 3, MAX_HOST_OPTIONS = 600 };

/* An option as it was given. */
struct given_option {
    const char *name, *value; /* the value may be NULL */
};

struct baseline_option {
    const char *path;
    struct typed_range range;
};

/* How calls are listed. A threshold is a share of all samples, or in a fractal of the caller's. */
enum call_style { CALLS_UNSAID, CALLS_GRAPH, CALLS_FRACTAL, CALLS_FOLDED };

/* What --call-graph says. */
struct call_graph {
    bool is_given, is_off;
    enum stack_mode mode;
    uint32_t copy; /* bytes; 0 for the default */
    enum call_style style;
    bool from_callees; /* trees begin where the samples fell, and lead to the callers */
    double threshold;  /* percent */
    uint64_t limit;    /* of the calls under one call; 0 for none */
};

/* The Total column: shown with stacks, what rows are sorted by, or left out. */
enum totals { TOTALS_SHOWN, TOTALS_FIRST, TOTALS_NONE };

struct options {
    struct capture_request capture;
    char **command; /* NULL when there is none */
    bool help, keys, version, check, syscalls, memory, allocations;
    bool holds;                /* some event weighs bytes that are still held */
    const struct shell *shell; /* of --completion */
    const char *list;          /* the pattern of --list */

    const char *sort;
    const char *name_lists[NAME_LISTS]; /* --comms, --dsos, --symbols */
    bool whole_stacks, not_inlined, inlined, show_samples, hide_kernel, hide_user;
    bool debuginfod, native;
    const char *vmlinux, *kallsyms;
    bool is_mangled;
    enum x86_syntax syntax;
    bool is_hierarchy, show_weights;
    enum totals totals;
    struct call_graph call_graph;
    uint64_t row_limit;
    double percent_limit;

    uint64_t refresh, window; /* 0 when not given */
    bool last_refresh_only;

    const struct report_format *format;
    bool plain_text, wants_screen;
    const char *output;
    const char *annotate;

    const char *input, *record;
    size_t history;
    struct typed_range range;
    struct baseline_option baseline;
    struct trigger trigger;
    uint64_t kept_files;
    const char *push; /* the URL */

    const char *hosts, *ssh, *remote_viewer;
    struct given_option for_hosts[MAX_HOST_OPTIONS]; /* those that say what to sample, and how */
    size_t for_hosts_count;
    bool streams;
};

/* The time between refreshes: that of -d, or else a second. */
uint64_t options_refresh(const struct options *options);
/*
 * How far back a view looks: one refresh with -z, or that of --window, or else all of a file and
 * ten seconds of a live run.
 */
uint64_t options_window(const struct options *options);
