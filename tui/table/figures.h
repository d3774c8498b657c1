/* The numbers that a row has. A new one is a function and an entry in figures.c. */
#pragma once

#include "engine/query/snapshot.h"
#include "tui/table/quantities.h"

enum medium { ON_SCREEN = 1, IN_TEXT = 2, IN_DATA = 4 /* JSON and CSV */ };

/* How the screen draws a column. */
enum look {
    LOOK_NUMBER,
    LOOK_CHANGE,
    LOOK_HEAT,
    LOOK_BAR,
    LOOK_TREND,
    LOOK_LOAD,
    LOOK_HISTOGRAM,
    LOOK_LIFE,
    LOOK_NAME
};

/* One row, for one event. */
struct figures {
    const struct snapshot *snapshot;
    uint32_t row, event; /* so that the whole is passed in registers */
};

/* Picks one row and one event of a snapshot, which it borrows. */
static inline struct figures figures_of(const struct snapshot *snapshot, size_t row, size_t event)
{
    return (struct figures){snapshot, (uint32_t)row, (uint32_t)event};
}

struct layout_request {
    const struct snapshot *snapshot;
    enum medium medium;
    size_t event;
    bool show_samples;
    bool every_event; /* the columns of all events, so that one header serves them */
};

struct column {
    const char *title;
    const char *field; /* its name in JSON and CSV */
    double (*number)(struct figures figures);
    struct number_text (*show)(double number);
    bool (*applies)(const struct layout_request *request); /* NULL means always */
    unsigned media;
    enum look look;
    int width;      /* on screen; names take what is left */
    int needs_room; /* if not 0, it is left out of screens that are narrower, or crowded */
    /* For LOOK_NAME, in place of a key's text. The snapshot owns what it returns. */
    const char *(*text)(const struct snapshot *snapshot, size_t row);

    /* Set when it is laid out. */
    size_t event;
    const struct key *key; /* for the columns that say what a row stands for */
    size_t key_index;
    double bar_end; /* the share that fills a LOOK_BAR */
};

/* Each ends with an entry without a title. The very first is the row's share. */
extern const struct column figures_before_keys[], figures_after_keys[];

/* Self: the row's own weight, as a percentage of all that passes the filters. */
double figures_percent(struct figures figures);
/* Total: the same with the weight of its callees. The snapshot must have totals. */
double figures_total_percent(struct figures figures);
/* The row's own weight. */
double figures_weight(struct figures figures);
/* How many samples the row has of its own. */
double figures_samples(struct figures figures);
/* What the row had in the baseline, in the comparison's unit. */
double figures_before(struct figures figures);
/* How much the row has grown since the baseline, in the comparison's unit. */
double figures_change(struct figures figures);
/* The load of the CPU that is the row's first key; zeroes when it is not known. */
const struct load *figures_load(struct figures figures);
/* The row's percentiles and histogram; zeroes unless the event is a latency or a wait. */
const struct latency *figures_latency(struct figures figures);
/* 1 when the change from the baseline is more than noise, else 0. */
double figures_change_is_clear(struct figures figures);
