/* The event sources that sysfs describes. */
#pragma once

#include "engine/events/wish.h"

/* The PMU's number for perf_event_attr.type, or -1 when there is no such PMU. */
long pmu_type(const char *pmu);
/* Gives a wish the PMU's CPUs, if it is confined to some. */
void pmu_confine(struct wishes *wishes, struct wish *wish, const char *pmu);
/* The PMUs of a hybrid CPU's kinds of core; empty on any other. */
GPtrArray *pmu_hybrid_cores(void);

/* Applies "term=value", a bare term, or the name of one of the PMU's events. */
bool pmu_apply_term(const char *pmu, const char *term, struct perf_event_attr *attr,
                    struct error *error);
/* Adds "pmu/event/" for each event that sysfs names. */
void pmu_list(GPtrArray *names);
