#include "engine/capture/timing/preempt_count.h"

#include <bpf/btf.h>

#include "engine/capture/bpf_files.h"
#include "engine/model/registers.h"

/* The bits of hard and non-maskable interrupts moved up when disabled interrupts got a count. */
enum { HARDIRQ_MASK = 0x00ff0000, MOVED_HARDIRQ_MASK = 0x7f000000 };

/* Among the variables of a CPU; or -1. */
static int64_t offset_of_variable(const struct btf *types, const struct btf_type *section,
                                  const char *name)
{
    const struct btf_var_secinfo *variables = btf_var_secinfos(section);
    __typeof__(&btf__type_by_id) type_by_id = LIBBPF(btf__type_by_id);
    __typeof__(&btf__name_by_offset) name_by_offset = LIBBPF(btf__name_by_offset);
    for (size_t i = 0; i < btf_vlen(section); i++)
        if (g_str_equal(name_by_offset(types, type_by_id(types, variables[i].type)->name_off),
                        name))
            return variables[i].offset;
    return -1;
}

static bool locate_in(const struct btf *types, struct timing_settings *settings)
{
    int id = LIBBPF(btf__find_by_name_kind)(types, ".data..percpu", BTF_KIND_DATASEC);
    if (id < 0)
        return false;
    const struct btf_type *section = LIBBPF(btf__type_by_id)(types, (uint32_t)id);
    bool has_moved = offset_of_variable(types, section, "local_interrupt_disable_state") >= 0;
    settings->hardirq_mask = has_moved ? MOVED_HARDIRQ_MASK : HARDIRQ_MASK;
    if (OWN_MACHINE == EM_AARCH64)
        return true;
    int64_t run_queue = offset_of_variable(types, section, "runqueues");
    int64_t count = offset_of_variable(types, section, "__preempt_count");
    /* From Linux 6.2 to 6.14 it follows the pointer to the current task, in a structure. */
    int64_t hot = offset_of_variable(types, section, "pcpu_hot");
    if (count < 0 && hot >= 0)
        count = hot + (int64_t)sizeof(void *);
    settings->preempt_count_offset = (int32_t)(count - run_queue);
    return count >= 0 && run_queue >= 0;
}

bool preempt_count_locate(struct timing_settings *settings)
{
    struct btf *types = LIBBPF(btf__parse_raw)(KERNEL_TYPES);
    bool is_found = types && locate_in(types, settings);
    LIBBPF(btf__free)(types);
    return is_found;
}
