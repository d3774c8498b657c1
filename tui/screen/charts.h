/* Small charts, one line high. */
#pragma once

#include "engine/model/record.h"
#include "tui/screen/canvas.h"

/* The style of a share: hot from 20%, warm from 5%, and dim below 0.5%. */
enum style heat_style(double percent);
/* The colour of an enum code_kind. */
enum style code_style(unsigned code_kind);

/* One column of a sparkline, for a level from 0 to 1. */
void chart_spark(struct pen *pen, enum style style, double level);
/* A bar on a track of `width` columns, for a level from 0 to 1. */
void chart_bar(struct pen *pen, enum style style, double level, int width);
/* The same without a track, for a list of them, and in steps of half a column. */
void chart_share(struct pen *pen, enum style style, double level, int width);
/* User and kernel time, one after the other, on a track. */
void chart_load(struct pen *pen, const struct load *load, int width);
/* The part of the time, from 0 to 1, that was spent in user or kernel code. */
double load_busy_share(const struct load *load);
