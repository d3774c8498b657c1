/* Report formats. A new one is a file with a write function, and an entry in formats.c. */
#pragma once

#include <stdio.h>

#include "engine/model/waits.h"
#include "tui/run/settings.h"
#include "tui/table/hierarchy.h"

struct report {
    FILE *out;
    const struct snapshot *snapshot;
    const struct options *options;
    bool is_first; /* of those written to `out` */
};

struct report_format {
    const char *name;
    const char *extension; /* with -o, it chooses the format */
    void (*write)(const struct report *report);
    enum shape shape; /* only SHAPE_ROWS can be written for each interval */
    bool needs_stacks, needs_samples;
    bool holds_notes; /* otherwise they go to standard error */
};

/* Ends with a NULL name. The first is the default. */
extern const struct report_format report_formats[];

/* The format with this name, in any case; or NULL. */
const struct report_format *report_format_named(const char *name);
/* The format of --format, or else the one that the extension of -o implies, or else text. */
const struct report_format *report_format_chosen(const struct options *options);
/* Fails with a usage error if the extension of -o promises a format that viewer does not write. */
bool report_check_extension(const struct options *options, struct error *error);

/*
 * Gives the rows of one event, sorted and within the user's limits, and their columns. Without -H
 * they have one level. The caller destroys them.
 */
void report_table(const struct report *report, enum medium medium, size_t event,
                  struct columns *columns, struct hierarchy *rows);
/* Whether a report lists the event by itself, and not only as a column of the others. */
static inline bool report_lists_event(const struct report *report, size_t event)
{
    const struct event_kind *kind = &report->snapshot->source->events[event];
    return event == report->snapshot->query.event || !kind_is_auxiliary(kind);
}

/* Whether --call-graph asks for the calls after a text report's rows. */
bool report_lists_calls(const struct options *options);

/* What a stack counts for: samples, the field of --weight, or microseconds of waiting. */
uint64_t report_count(const struct snapshot *snapshot, uint64_t samples, uint64_t weight);

/*
 * Writes a heading with the notes, and then the query's event as a table or as annotated code. Here
 * and below, a failure shows in ferror() of the report's file.
 */
void write_text(const struct report *report);
/* Writes the calls of a snapshot of SHAPE_TREE for people, in the style of --call-graph. */
void write_calls(const struct report *report);
/* Writes one line: an object with the notes, and the rows of every event. */
void write_json(const struct report *report);
/* Writes a line for each row of each event, and before the first report a header. */
void write_csv(const struct report *report);
/* Writes a line for each stack that has a count, from a snapshot of SHAPE_TREE. */
void write_folded(const struct report *report);
/* Writes a flame graph that can be zoomed and searched, from a snapshot of SHAPE_TREE. */
void write_svg(const struct report *report);
