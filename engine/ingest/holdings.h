/*
 * What processes hold: pages, or an allocator's blocks. Each piece is counted in the slice in which
 * it was taken. When pieces go, the event's cells in those slices are written anew.
 */
#pragma once

#include "engine/ingest/tracker.h"

struct piece {
    uint64_t address; /* the key */
    struct cell cell; /* with how many pieces, and bytes, it stands for */
    uint64_t born;    /* on the records' clock */
    uint32_t state;   /* the tracker's */
};

/* One process, up to its next exec. */
struct holder {
    int32_t pid;
    uint64_t serial;
    uint64_t exited;    /* or 0 */
    GHashTable *pieces; /* a set of struct piece */
    void *own;          /* the tracker's; or NULL */
};

struct holding_rules {
    size_t most_pieces;
    /* What a piece's bytes count for now, which may be 0. Without it, they count as they are. */
    uint64_t (*weigh)(const struct holder *holder, const struct piece *piece);
    GDestroyNotify free_own; /* may be NULL */
};

/* It starts as zeroes. */
struct holdings {
    const struct holding_rules *rules;
    struct ingest *ingest;
    unsigned event;
    GHashTable *holders; /* by PID; NULL while no event is followed */
    struct holder *latest;
    size_t count;
    uint64_t stale_from; /* pieces that were born from this time on have changed; or FOREVER */
    uint64_t
        least_bytes;  /* a piece with fewer is kept only by chance, and then stands for so many */
    bool has_stopped; /* its topic has, so what it has counted stays as it is */
};

#define FOR_EACH_IN(type, name, table)                                                             \
    GHashTableIter name##_iterator;                                                                \
    g_hash_table_iter_init(&name##_iterator, table);                                               \
    for (__typeof__(type) *(name);                                                                 \
         g_hash_table_iter_next(&name##_iterator, NULL, (void **)&(name));)

/* Starts on `event`, unless that is the one already. Cells that it has from an earlier start go,
 * since nothing tells whether they are still held. */
void holdings_follow(struct holdings *holdings, const struct holding_rules *rules,
                     struct ingest *ingest, unsigned event);
/* Frees everything, and leaves the cells as they are. It can follow an event again. */
void holdings_destroy(struct holdings *holdings);

/* Adds it if it is new, in place of any earlier process with its PID. */
struct holder *holdings_holder(struct holdings *holdings, const struct process *process);
/* NULL if the process holds nothing. */
struct holder *holdings_find_holder(const struct holdings *holdings, int32_t pid);
/* Adds a copy of the piece, in place of any at its address. It may thin any holder's pieces. */
void holdings_add(struct holdings *holdings, struct holder *holder, struct piece piece);
/* The piece at the address, or NULL. */
struct piece *holder_find(const struct holder *holder, uint64_t address);
/* Frees a piece of the holder's. */
void holdings_remove(struct holdings *holdings, struct holder *holder, struct piece *piece);
/* Says that what was born at `time` now counts differently. */
void holdings_touch(struct holdings *holdings, uint64_t time);
/* Drops all pieces. */
void holdings_clear(struct holdings *holdings);

/* Takes in a RECORD_EXIT or a RECORD_TOPIC. */
void holdings_hear(struct holdings *holdings, const struct record *record);
/* Brings the store up to date. Call it just before the open slice is sealed at `time`. */
void holdings_publish(struct holdings *holdings, uint64_t time);
/* As the function of a tracker. */
void holdings_visit_cells(struct holdings *holdings, cell_visitor *visit, void *context);
