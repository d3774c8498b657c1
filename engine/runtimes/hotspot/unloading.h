/*
 * Tells when classes were unloaded, by the counter that the JVM keeps for jstat (PerfData). A
 * method that is first read after that may have taken the place of the one that was sampled.
 */
#pragma once

#include "engine/runtimes/hotspot/jvm.h"

/* Finds the counter. A JVM that runs with -XX:-UsePerfData has none. */
void unloading_locate(struct jvm *jvm);
/* Brings `unloaded_before` up to date for the present sample. */
void unloading_check(struct jvm *jvm);
