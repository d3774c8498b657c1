/* The header's lines about the whole machine: its CPUs, memory, load and pressure. */
#pragma once

#include "engine/query/snapshot.h"
#include "tui/screen/canvas.h"

/* The columns at the header's left that say whose a line's figures are. */
enum { OWNER_WIDTH = 9 };

/* Draws at the top of `area`, and takes off the lines that it used: none if nothing is known. */
void machine_lines_draw(const struct snapshot *snapshot, struct area *area);
