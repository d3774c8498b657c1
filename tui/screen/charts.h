/* Small charts, one line high. */
#pragma once

#include "engine/model/record.h"
#include "tui/screen/canvas.h"

enum style heat_style(double percent);
enum style code_style(unsigned code_kind);

/* One column of a sparkline, for a level from 0 to 1. */
void chart_spark(struct pen *pen, enum style style, double level);
void chart_bar(struct pen *pen, enum style style, double level, int width);
/* User and kernel time, one after the other, on a track. */
void chart_load(struct pen *pen, const struct load *load, int width);
double load_busy_share(const struct load *load);
