/* The event sources that sysfs describes. */
#pragma once

#include "engine/events/event_spec.h"

/* The PMU's number for perf_event_attr.type, or -1 when there is no such PMU. */
long pmu_type(const char *pmu);
/* Gives a spec the PMU's CPUs, if it is confined to some. */
void pmu_limit_cpus(struct event_specs *specs, struct event_spec *spec, const char *pmu);
/* The PMUs of a hybrid CPU's kinds of core; empty on any other. */
GPtrArray *pmu_hybrid_cores(void);

/* Applies "term=value", a bare term, or the name of one of the PMU's events. */
bool pmu_apply_term(const char *pmu, const char *term, struct perf_event_attr *attr,
                    struct error *error);
/*
 * Makes `attr` the generic event `name` on that PMU, as in cpu_core/cycles/. False if the name is
 * not generic or is the PMU's own, or if the PMU is not a CPU's.
 */
bool pmu_apply_generic(const char *pmu, const char *name, struct perf_event_attr *attr);
/* The config of a generic event that is for one kind of core: it has the "extended type". */
uint64_t pmu_extend_config(const char *pmu, uint64_t config);
/*
 * arm64 has no extended type before Linux 6.6. This turns an event that has one into its PMU's own
 * event, or failing that into a plain generic one, which goes to the PMU of the CPU that it is
 * opened on. False if there is nothing to change.
 */
bool pmu_use_own_type(struct perf_event_attr *attr);
/* Adds "pmu/event/" for each event that sysfs names. */
void pmu_list(GPtrArray *names);
