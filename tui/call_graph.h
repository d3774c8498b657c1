/* The value of --call-graph, which is perf top's: words and numbers in any order. */
#pragma once

#include "tui/values.h"

extern const struct value_kind as_call_graph; /* struct call_graph */
