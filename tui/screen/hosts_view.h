/* What the screen has for a run on several hosts. */
#pragma once

#include "tui/screen/canvas.h"
#include "tui/screen/screen.h"

/* Whether the samples are those of --host, live or saved. */
bool hosts_are_known(const struct screen *screen);
/*
 * Sets threads, processes and CPUs apart by host, and drops a comparison whose host has been left.
 * The query has its view's keys and its filters.
 */
void hosts_shape_query(const struct screen *screen, struct query *query);
/* The host that is selected or zoomed into; or NULL. */
const struct host_state *hosts_chosen(struct screen *screen);
/* Ranks what that host does more of than the others. */
void hosts_compare(struct screen *screen, int unused);
/* One line with how busy each is, the missing and the busiest first. */
void hosts_draw_line(const struct snapshot *snapshot, struct pen pen);
