#pragma once

#include "engine/query/snapshot.h"
#include "tui/screen/canvas.h"

/* Shows how busy each CPU is at the top of `area`, and takes off the lines that it used. */
void meters_draw(const struct snapshot *snapshot, struct area *area);
