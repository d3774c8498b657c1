/*
 * How one process's resident memory has grown, and by which stacks. A sampled fault stands for its
 * period's worth of pages while its own page is resident. The kernel's counts correct the sum,
 * since a fault can bring many pages or none, and pages can come, and move, without a fault.
 */
#pragma once

#include "engine/host/residence.h"
#include "engine/ingest/holdings.h"

/* Sets up holdings of pages. */
extern const struct holding_rules growth_rules;

/*
 * Starts to follow the holder, unless it is followed. `who` is a cell of one of its threads, for
 * growth without a sampled fault. `is_new` if it has just called exec, and so had no memory.
 */
void growth_start(struct holder *holder, struct cell who, bool is_new);
/* Adds a sampled fault. The piece's address is that of its page. */
void growth_add_fault(struct holdings *holdings, struct holder *holder, struct piece fault);
/* Says that a page has had a fault after `time`, so that an earlier one's is gone. */
void growth_touch_anew(struct holdings *holdings, struct holder *holder, uint64_t page,
                       uint64_t time);

/* How many of its faults have not been looked at. */
size_t growth_unseen(const struct holder *holder);
/* What to look at: the recent faults' pages, and some of the others, or with `is_whole` all. */
struct residence growth_plan_look(struct holder *holder, bool is_whole);
/* Takes in a look that was planned at `time`. `details` has that of each enum page_kind. */
void growth_take_look(struct holdings *holdings, struct holder *holder,
                      const struct residence *look, uint64_t time, const uint32_t *details);
/* The process has exited. Faults since the last look count if their stacks kept their pages. */
void growth_end(struct holdings *holdings, struct holder *holder);
/* Visits the cells that it keeps beside the pieces. */
void growth_visit_cells(struct holder *holder, cell_visitor *visit, void *context);
