#include "engine/events/vendor.h"

/* After the kernel's header, so that it leaves out its own copy of that. */
#include <perfmon/pfmlib_perf_event.h>

#include "symbols/lazy_library.h"

#define PFM(function) LIBRARY_CALL(library, function)

static void *load(void)
{
    void *library = LIBRARY_OPEN("libpfm.so.4");
    if (library)
        PFM(pfm_initialize)(); /* after a failure, its other functions find nothing */
    return library;
}

static void unload(void *library)
{
    PFM(pfm_terminate)();
    dlclose(library);
}

/* Returns one of libpfm's codes. */
static int encode(void *library, const char *name, struct perf_event_attr *attr)
{
    *attr = (struct perf_event_attr){.size = sizeof *attr};
    pfm_perf_encode_arg_t argument = {.attr = attr, .size = sizeof argument};
    return PFM(pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
                                          PFM_OS_PERF_EVENT_EXT, &argument);
}

/* Intel's names for its fixed counters, which libpfm has under others for most models. */
static const char *other_spelling(const char *name)
{
    static const char *const spellings[][2] = {
        {"inst_retired.any", "instruction_retired"},
        {"cpu_clk_unhalted.thread", "unhalted_core_cycles"},
        {"cpu_clk_unhalted.ref_tsc", "unhalted_reference_cycles"}};
    g_autofree char *dotted = g_strdelimit(g_strdup(name), ":", '.');
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (!g_ascii_strcasecmp(dotted, spellings[i][0]))
            return spellings[i][1];
    return NULL;
}

static void copy_encoding(struct perf_event_attr *attr, const struct perf_event_attr *encoded)
{
    attr->type = encoded->type;
    attr->config = encoded->config;
    attr->config1 = encoded->config1;
    attr->config2 = encoded->config2;
    attr->exclude_user = encoded->exclude_user;
    attr->exclude_kernel = attr->exclude_callchain_kernel = encoded->exclude_kernel;
    attr->exclude_hv = encoded->exclude_hv;
    attr->precise_ip = encoded->precise_ip;
    attr->freq = encoded->freq;
    attr->sample_period = encoded->sample_period;
}

enum vendor_result vendor_encode(const char *name, struct perf_event_attr *attr,
                                 struct error *error)
{
    void *library = load();
    if (!library)
        return VENDOR_UNKNOWN;
    struct perf_event_attr encoded;
    int code = encode(library, name, &encoded);
    if (code != PFM_SUCCESS && other_spelling(name))
        code = encode(library, other_spelling(name), &encoded);
    enum vendor_result result = VENDOR_UNKNOWN;
    /* libpfm knows tracepoints too, but gives none of their fields. */
    if (code == PFM_SUCCESS && encoded.type != PERF_TYPE_TRACEPOINT) {
        copy_encoding(attr, &encoded);
        result = VENDOR_FOUND;
    } else if (code == PFM_ERR_UMASK || code == PFM_ERR_ATTR || code == PFM_ERR_ATTR_VAL ||
               code == PFM_ERR_ATTR_SET || code == PFM_ERR_FEATCOMB) {
        const char *event = strstr(name, "::") ? strstr(name, "::") + 2 : name;
        error_usage(error, "libpfm4 refuses the event '%s': %s", name, PFM(pfm_strerror)(code));
        error_remedy(error, "viewer --list %.*s shows its unit masks", (int)strcspn(event, ".:"),
                     event);
        result = VENDOR_REFUSED;
    }
    unload(library);
    return result;
}

static void list_event(void *library, int index, GPtrArray *names)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (PFM(pfm_get_event_info)(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    size_t before = names->len;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t attribute = {.size = sizeof attribute};
        if (PFM(pfm_get_event_attr_info)(index, i, PFM_OS_NONE, &attribute) != PFM_SUCCESS ||
            attribute.type != PFM_ATTR_UMASK)
            continue;
        g_autofree char *name = g_strconcat(event.name, ".", attribute.name, NULL);
        g_ptr_array_add(names, g_ascii_strdown(name, -1));
    }
    if (names->len == before)
        g_ptr_array_add(names, g_ascii_strdown(event.name, -1));
}

const char *vendor_list(GPtrArray *names)
{
    void *library = load();
    if (!library) {
#ifdef STATIC_BUILD
        return "vendors' event names need libpfm4, which the static binary lacks";
#else
        return "vendors' event names need libpfm4, which is not installed";
#endif
    }
    size_t before = names->len;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (PFM(pfm_get_pmu_info)(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int event = pmu.first_event; event != -1; event = PFM(pfm_get_event_next)(event))
            list_event(library, event, names);
    }
    unload(library);
    return names->len > before ? NULL : "libpfm4 has no vendor's event names for this CPU";
}

bool vendor_is_likely(const char *name)
{
    return strpbrk(name, "." G_CSET_A_2_Z) || strstr(name, "::");
}
