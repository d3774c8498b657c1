/*
 * In Node 24, Maglev's code has no table of positions. But it has one for each point of
 * deoptimization, and the code of an inlined call is in one piece. So what lies between two points
 * of a call is that call's.
 */
#pragma once

#include "engine/runtimes/v8/code.h"

/* Adds to the code's empty table. Only its calls get a position in the script. */
void v8_maglev_add_positions(const struct v8_heap *heap, struct v8_code *code);
