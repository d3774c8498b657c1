/* Measures what an interrupt and a reading of the clock take on this machine. */
#pragma once

#include "engine/model/overhead.h"

/* It keeps the calling thread busy for about a millisecond, and needs no privileges. */
struct unit_costs unit_costs_measure(void);
