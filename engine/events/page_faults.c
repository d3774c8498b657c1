#include "engine/events/page_faults.h"

/*
 * Faults without stacks show where pages in a row are touched anew, and so were given back. The
 * least that malloc maps by itself is 32 pages, which must have two of them.
 */
enum { BRIEF_PERIOD = 13 };

/* These two count after the fault, when the size of its page is known. */
static struct event_spec *add_faults(struct event_specs *specs, uint64_t config)
{
    struct event_spec *spec = specs_add(specs, "memory", PERF_TYPE_SOFTWARE, config);
    spec->attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
    spec->holds = HOLDS_PAGES;
    return spec;
}

void page_faults_add(struct event_specs *specs)
{
    add_faults(specs, PERF_COUNT_SW_PAGE_FAULTS_MIN);
    add_faults(specs, PERF_COUNT_SW_PAGE_FAULTS_MAJ)->joins_previous = true;
    struct event_spec *brief = add_faults(specs, PERF_COUNT_SW_PAGE_FAULTS_MIN);
    brief->joins_previous = brief->is_brief = brief->without_stacks = true;
    brief->attr.sample_period = BRIEF_PERIOD;
}
