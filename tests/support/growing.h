/* Watches the workload `growth`, which takes its steps only once viewer is attached. */
#pragma once

#include "tests/support/reports.h"

struct growing {
    struct child *workload, *viewer;
    double kept; /* bytes, by its own books */
};

/* Returns when the steps have been taken. viewer reports five times a second. */
struct growing watch_growth(const char *as, const char *options, const char *scene);
/* The child's latest whole line, as a report; or NULL. */
struct json_object *latest_report(const struct child *viewer);
/* The bytes in the first event's rows that match `where`, in the latest report. */
double bytes_now(const struct child *viewer, const char *where);
