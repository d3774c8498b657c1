#include "engine/events/syntax.h"

#include <linux/hw_breakpoint.h>

#include "engine/base/number.h"
#include "engine/events/allocators.h"
#include "engine/events/catalogue.h"
#include "engine/events/page_faults.h"
#include "engine/events/pmu.h"
#include "engine/events/probes.h"
#include "engine/events/tracepoints.h"
#include "engine/events/usdt.h"
#include "engine/events/vendor.h"
#include "engine/model/generic.h"
#include "engine/model/kinds.h"
#include "engine/model/source.h"

#define MODIFIERS "ukhpP"

enum { MOST_PRECISE = 3 };

/* One event's text, taken apart: BASE[/TERMS/][:MODIFIERS]. */
struct event_text {
    const char *whole;
    const char *filter; /* of its list, or NULL */
    char *base, *terms, *modifiers;
};

/* A probe's path and a breakpoint's length have slashes of their own. */
static bool may_have_terms(const char *text)
{
    return !is_probe_name(text) && !g_str_has_prefix(text, "mem:");
}

static bool is_modifiers(const char *text)
{
    return *text && !text[strspn(text, MODIFIERS)];
}

static bool split_event_text(char *text, struct event_text *parts, struct error *error)
{
    char *slash = may_have_terms(text) ? strchr(text, '/') : NULL;
    char *colon = strrchr(text, ':');
    parts->base = text;
    if (slash) {
        char *rest = slash + 1;
        *slash = '\0';
        parts->terms = strsep(&rest, "/");
        if (!rest)
            return error_usage(error, "'%s' lacks its closing slash", parts->whole);
        parts->modifiers = rest + (*rest == ':');
    } else if (colon && is_modifiers(colon + 1) && !is_probe_name(text)) {
        *colon = '\0';
        parts->modifiers = colon + 1;
    }
    return true;
}

static bool apply_modifiers(struct perf_event_attr *attr, const char *modifiers,
                            struct error *error)
{
    if (!modifiers || !*modifiers)
        return true;
    if (!is_modifiers(modifiers))
        return error_usage(error, "'%s' are no modifiers: those are u, k, h, p and P", modifiers);
    if (strpbrk(modifiers, "ukh")) {
        attr->exclude_user = !strchr(modifiers, 'u');
        attr->exclude_kernel = attr->exclude_callchain_kernel = !strchr(modifiers, 'k');
        attr->exclude_hv = !strchr(modifiers, 'h');
    }
    unsigned precise = attr->precise_ip;
    for (; *modifiers; modifiers++) {
        if (*modifiers == 'p')
            precise++;
        else if (*modifiers == 'P')
            precise = MOST_PRECISE;
    }
    attr->precise_ip = MIN(precise, MOST_PRECISE) & MOST_PRECISE;
    return true;
}

/* As in cpu/inst_retired.any/. The error of the term stands unless libpfm has a better one. */
static bool apply_vendor_term(const char *term, struct perf_event_attr *attr, struct error *error)
{
    struct perf_event_attr event = {0};
    if (strchr(term, '=') || vendor_encode(term, &event, error) != VENDOR_FOUND ||
        event.type != attr->type)
        return false;
    attr->config |= event.config;
    attr->config1 |= event.config1;
    attr->config2 |= event.config2;
    return true;
}

static bool apply_term(struct event_specs *specs, struct event_spec *spec, const char *pmu,
                       const char *term, struct error *error)
{
    const char *value = strchrnul(term, '=');
    value += *value != '\0';
    uint64_t number;
    if (g_str_has_prefix(term, "name=")) {
        spec->name = specs_keep(specs, value);
    } else if (g_str_equal(term, "call-graph=no")) {
        spec->without_stacks = true;
    } else if (g_str_has_prefix(term, "period=") || g_str_has_prefix(term, "freq=")) {
        if (!number_parse_any(value, &number) || !number || number > INT64_MAX)
            return error_usage(error, "the term '%s' needs a number above 0", term);
        spec->attr.freq = *term == 'f';
        spec->attr.sample_period = number;
    } else if (!pmu || !pmu_apply_generic(pmu, term, &spec->attr)) {
        return pmu_apply_term(pmu, term, &spec->attr, error) ||
               (pmu && apply_vendor_term(term, &spec->attr, error));
    }
    return true;
}

static bool add_breakpoint(struct event_specs *specs, const struct event_text *parts,
                           struct error *error)
{
    g_autofree char *copy = g_strdup(parts->base + strlen("mem:"));
    char *access = copy;
    char *length = strsep(&access, ":");
    const char *address = strsep(&length, "/");
    const char *letters = access ?: "rw";
    uint64_t at;
    uint64_t size = strchr(letters, 'x') ? sizeof(long) : 4;
    if (!number_parse_any(address, &at) || (length && !number_parse(length, 1, 8, &size)) ||
        !*letters || letters[strspn(letters, "rwx")])
        return error_usage(error, "'%s' is not like mem:0x1000/4:rw", parts->whole);
    struct perf_event_attr *attr = &specs_add(specs, parts->whole, PERF_TYPE_BREAKPOINT, 0)->attr;
    attr->bp_addr = at;
    attr->bp_len = size;
    attr->bp_type = (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0U) |
                    (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0U) |
                    (strchr(letters, 'x') ? HW_BREAKPOINT_X : 0U);
    return true;
}

/* The last resort for a name. `typed` is what an error quotes. */
static bool add_vendor_event(struct event_specs *specs, const struct event_text *parts,
                             const char *typed, struct error *error)
{
    struct perf_event_attr attr = event_attr_new(PERF_TYPE_RAW, 0);
    enum vendor_result result = vendor_encode(parts->base, &attr, error);
    if (result == VENDOR_FOUND)
        specs_add(specs, parts->whole, attr.type, attr.config)->attr = attr;
    return result == VENDOR_UNKNOWN ? catalogue_reject(typed, error) : result == VENDOR_FOUND;
}

static bool add_tracepoints(struct event_specs *specs, const struct event_text *parts,
                            struct error *error)
{
    g_auto(GStrv) globs = g_strsplit(parts->base, ":", 2);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    uint32_t type;
    uint64_t config;
    if (generic_find(globs[0], &type, &config))
        return apply_modifiers(&(struct perf_event_attr){0}, *globs[1] ? globs[1] : ":", error);
    struct error unlisted;
    if (!tracepoints_list(globs[0], globs[1], names, &unlisted)) {
        /* A vendor's event has a colon too, and needs no rights to tracefs. */
        if (add_vendor_event(specs, parts, parts->base, error))
            return true;
        if (!vendor_is_likely(parts->base))
            *error = unlisted;
        return false;
    }
    for (size_t i = 0; i < names->len && specs->list->len < MAX_EVENTS; i++)
        tracepoints_add(specs, names->pdata[i]);
    return names->len || add_vendor_event(specs, parts, parts->base, error);
}

/* Each kind of core counts with a PMU of its own. Together they are one event. */
static void add_on_every_core(struct event_specs *specs, const char *name, uint32_t type,
                              uint64_t config)
{
    g_autoptr(GPtrArray) cores = type == PERF_TYPE_SOFTWARE ? NULL : pmu_hybrid_cores();
    if (!cores || !cores->len)
        specs_add(specs, name, type, config);
    for (size_t i = 0; cores && i < cores->len; i++) {
        const char *pmu = cores->pdata[i];
        struct event_spec *spec =
            type == PERF_TYPE_RAW ? specs_add(specs, name, (uint32_t)pmu_type(pmu), config)
                                  : specs_add(specs, name, type, pmu_extend_config(pmu, config));
        spec->joins_previous = i > 0;
        pmu_limit_cpus(specs, spec, pmu);
    }
}

/* Sets `pmu` if the terms are one's. */
static bool add_base(struct event_specs *specs, const struct event_text *parts, const char **pmu,
                     struct error *error)
{
    const char *base = parts->base, *colon = strchr(base, ':');
    uint32_t type;
    uint64_t config;
    if (g_str_has_prefix(base, "usdt:"))
        return usdt_add(specs, colon + 1, parts->filter, error);
    if (is_probe_name(base)) {
        g_autofree char *kind = g_strndup(base, (size_t)(colon - base));
        return probes_add(specs, kind, colon + 1, parts->filter, error);
    }
    if (colon)
        return g_str_has_prefix(base, "mem:") ? add_breakpoint(specs, parts, error)
                                              : add_tracepoints(specs, parts, error);
    if (generic_find(base, &type, &config)) {
        add_on_every_core(specs, parts->whole, type, config);
    } else if (*base == 'r' &&
               g_ascii_string_to_unsigned(base + 1, 16, 0, UINT64_MAX, &config, NULL)) {
        add_on_every_core(specs, parts->whole, PERF_TYPE_RAW, config);
    } else if (parts->terms && *base != '.' && pmu_type(base) >= 0) {
        *pmu = base;
        struct event_spec *spec = specs_add(specs, parts->whole, (uint32_t)pmu_type(base), 0);
        pmu_limit_cpus(specs, spec, base);
    } else {
        return add_vendor_event(specs, parts, parts->terms ? parts->whole : base, error);
    }
    return true;
}

static bool add_event(struct event_specs *specs, const char *text, const char *group_modifiers,
                      const char *filter, struct error *error)
{
    g_autofree char *copy = g_strdup(text);
    struct event_text parts = {.whole = text, .filter = filter};
    const char *pmu = NULL;
    size_t first = specs->list->len;
    if (!split_event_text(copy, &parts, error) || !add_base(specs, &parts, &pmu, error))
        return false;
    g_auto(GStrv) terms = list_split(parts.terms ?: "");
    for (size_t i = first; i < specs->list->len; i++) {
        struct event_spec *spec = specs_at(specs, i);
        for (char **term = terms; *term; term++)
            if (!apply_term(specs, spec, pmu, *term, error))
                return false;
        if (!apply_modifiers(&spec->attr, group_modifiers, error) ||
            !apply_modifiers(&spec->attr, parts.modifiers, error))
            return false;
    }
    /* The engine adds events of its own, for latency and for time off the CPU. */
    return specs->list->len <= MAX_EVENTS - 2 ||
           error_usage(error, "that makes more than %d events", MAX_EVENTS - 2);
}

/* The end of a probe in a list. A C++ name has commas of its own, in brackets. */
static char *end_of_probe(char *at)
{
    for (int depth = 0; *at && (*at != ',' || depth > 0); at++) {
        /* The signs of an operator are no brackets. */
        if (g_str_has_prefix(at, "operator"))
            at += strlen("operator") + strspn(at + strlen("operator"), "<=>-") - 1;
        else if (strchr("(<[", *at))
            depth++;
        else if (strchr(")>]", *at))
            depth--;
    }
    return at;
}

/* Cuts the next item off a list, at a comma that is neither between slashes nor in braces. */
static char *next_item(char **rest)
{
    char *item = *rest + strspn(*rest, " \t\n");
    char *at = is_probe_name(item) ? end_of_probe(item) : item;
    bool has_terms = may_have_terms(item), in_terms = false, in_group = false;
    for (; *at && (*at != ',' || in_terms || in_group); at++) {
        if (*at == '/' && has_terms && !in_group)
            in_terms = !in_terms;
        else if (*at == '{' || *at == '}')
            in_group = *at == '{';
    }
    *rest = *at ? at + 1 : NULL;
    *at = '\0';
    return g_strchomp(item);
}

/* Takes the CPUs of two specs. */
static bool are_of_one_pmu(const struct cpu_map *a, const struct cpu_map *b)
{
    return a && b ? a->cpus[0] == b->cpus[0] : a == b;
}

/* On a hybrid CPU, a group becomes one for each kind of core. */
static void join_group(struct event_specs *specs, size_t first)
{
    for (size_t i = first + 1; i < specs->list->len; i++) {
        struct event_spec *spec = specs_at(specs, i);
        for (size_t leader = i; leader-- > first;) {
            const struct cpu_map *cpus = specs_at(specs, leader)->cpus;
            if (are_of_one_pmu(cpus, spec->cpus))
                spec->leader = (int)(i - leader);
        }
    }
}

/* These two take no terms or modifiers, and are in no group. Each is in a list once. */
static bool add_held(struct event_specs *specs, const char *name, struct error *error)
{
    if (g_str_equal(name, "allocations"))
        return specs_hold(specs, HOLDS_BLOCKS) || allocators_add(specs, error);
    if (!specs_hold(specs, HOLDS_PAGES))
        page_faults_add(specs);
    return true;
}

static bool add_group(struct event_specs *specs, char *group, const char *filter,
                      struct error *error)
{
    char *close = strrchr(group, '}');
    size_t first = specs->list->len;
    if (!close || strchr(group + 1, '{'))
        return error_usage(error, "the braces of '%s' do not pair up", group);
    *close++ = '\0';
    for (char *rest = group + 1; rest;) {
        const char *item = next_item(&rest);
        if (*item && !add_event(specs, item, close + (*close == ':'), filter, error))
            return false;
    }
    join_group(specs, first);
    return true;
}

static bool add_item(struct event_specs *specs, char *item, const char *filter, struct error *error)
{
    if (g_str_equal(item, "memory") || g_str_equal(item, "allocations"))
        return add_held(specs, item, error);
    return *item == '{' ? add_group(specs, item, filter, error)
                        : add_event(specs, item, NULL, filter, error);
}

bool syntax_parse(struct event_specs *specs, const char *list, const char *filter,
                  struct error *error)
{
    g_autofree char *copy = g_strdup(list);
    size_t first = specs->list->len, filtered = 0;
    for (char *rest = copy; rest;) {
        char *item = next_item(&rest);
        if (!*item)
            continue;
        if (!add_item(specs, item, filter, error))
            return false;
    }
    bool has_probe = false;
    for (size_t i = first; filter && i < specs->list->len; i++) {
        struct event_spec *spec = specs_at(specs, i);
        has_probe |= is_probe_name(spec->name);
        if (spec->attr.type == PERF_TYPE_TRACEPOINT && !is_probe_name(spec->name) && !spec->holds)
            spec->filter = specs_keep(specs, filter);
        filtered += spec->filter != NULL;
    }
    if (!specs->list->len || (specs->list->len == first && !list[strspn(list, ", \t\n")]))
        return error_usage(error, "the list of events is empty");
    if (has_probe && !filtered) {
        error_usage(error, "no probe has all the arguments that the filter '%s' names", filter);
        return error_remedy(error, "an entry has arg1 to arg6, a return has ret, and a static "
                                   "probe has those that its program passes");
    }
    return !filter || filtered ||
           error_usage(error, "--filter needs a tracepoint in the -e before it");
}
