#include "symbols/go_rule.h"

/* The runtime's functions that are no plain calls. */
struct special {
    const char *name;
    enum rule_kind kind;
    unsigned flags;
    bool is_returned_to; /* at its very start, since nothing calls it */
};

static const struct special specials[] = {
    {"runtime.goexit", .kind = RULE_OUTERMOST},
    {"runtime.mstart", .kind = RULE_OUTERMOST},
    {"runtime.rt0_go", .kind = RULE_OUTERMOST},
    /* The goroutine that called it may be running on another thread by now. */
    {"runtime.mcall", .kind = RULE_OUTERMOST},

    {"runtime.morestack", .kind = RULE_SWITCH, .flags = RULE_MAY_BE_LEFT},
    {"runtime.goschedImpl", .kind = RULE_CALL, .flags = RULE_LEAVES_CALLER},
    {"runtime.preemptPark", .kind = RULE_CALL, .flags = RULE_LEAVES_CALLER},

    /* From Go 1.17 the table marks these, and the others like them. */
    {"runtime.systemstack", .kind = RULE_SWITCH},
    {"runtime.asmcgocall", .kind = RULE_SWITCH},
    {"runtime.nanotime1", .kind = RULE_SWITCH},
    {"runtime.walltime1", .kind = RULE_SWITCH},

    /* It builds a frame on the goroutine's stack, which returns to a stand-in for asmcgocall. */
    {"runtime.cgocallback", .kind = RULE_CALL, .flags = RULE_CALLED_BACK},
    {"crosscall2", .kind = RULE_CALL, .flags = RULE_MAY_LINK_TWICE},
    {"runtime.systemstack_switch", .kind = RULE_CALL, .flags = RULE_STANDS_IN,
     .is_returned_to = true},

    /* In the new thread the frame pointer is still the parent's. */
    {"runtime.clone", .kind = RULE_CALL},
    /* Half of the registers are the old goroutine's, and half the new one's. */
    {"gogo", .kind = RULE_NONE},

    {"runtime.asyncPreempt", .kind = RULE_CALL, .flags = RULE_INTERRUPTS},
    {"runtime.sigpanic", .kind = RULE_CALL, .flags = RULE_INTERRUPTS},
    {"runtime.sigreturn", .kind = RULE_SIGNAL, .is_returned_to = true},
    {"runtime.sigreturn__sigaction", .kind = RULE_SIGNAL, .is_returned_to = true},
};

static const struct special *special_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(specials); i++)
        if (g_str_equal(specials[i].name, name))
            return &specials[i];
    return NULL;
}

/* The depth is exact even in a prologue, where a frame pointer would skip the caller. */
static struct rule rule_for_call(const struct machine *machine, const struct go_frame *frame)
{
    bool has_pointers = machine->elf != EM_386;
    struct rule rule = rule_at_entry(machine);
    if (!frame->depth) {
        rule.flags = has_pointers ? RULE_CALLER_HAS_POINTER : 0;
        return rule;
    }
    if (machine->has_link_register)
        return (struct rule){.kind = RULE_NONE};
    rule.cfa.offset += frame->depth;
    rule.pc.offset += frame->depth;
    rule.spare.base = BASE_UNKNOWN;
    if (has_pointers) {
        rule.fp = (struct formula){.offset = -2 * machine->word, .base = BASE_CFA, .loads = true};
        rule.flags = RULE_HAS_POINTER;
    }
    return rule;
}

/* The stack pointer may be on either stack, and only the frame pointer still leads to the callers.
 */
static struct rule rule_for_switch(const struct machine *machine, const struct go_frame *frame)
{
    if (frame->has_frame && !frame->depth)
        return rule_for_call(machine, frame);
    if (machine->elf == EM_386)
        return rule_dead_end();
    struct rule rule = rule_by_frame_pointer(machine);
    rule.kind = RULE_SWITCH;
    rule.flags = RULE_HAS_POINTER;
    return rule;
}

static struct rule rule_of_kind(const struct machine *machine, const struct go_frame *frame,
                                enum rule_kind kind)
{
    switch (kind) {
    case RULE_CALL:
        return rule_for_call(machine, frame);
    case RULE_SWITCH:
        return rule_for_switch(machine, frame);
    case RULE_SIGNAL:
        return rule_for_signal(machine);
    case RULE_OUTERMOST:
        return (struct rule){.kind = RULE_OUTERMOST};
    default:
        return rule_dead_end();
    }
}

bool go_rule_at(const struct go_table *table, const struct machine *machine, uint64_t address,
                struct rule *rule)
{
    struct symbol symbol;
    /* A return address is looked up one byte early. */
    if (go_table_find(table, address + 1, &symbol) && symbol.start == address + 1) {
        const struct special *next = special_named(symbol.name);
        address += next && next->is_returned_to;
    }
    struct go_frame frame;
    if (!go_table_find(table, address, &symbol) || !go_table_frame(table, address, &frame))
        return false;
    const struct special *special = special_named(symbol.name);
    enum rule_kind usual = frame.writes_sp ? RULE_SWITCH : RULE_CALL;
    *rule = rule_of_kind(machine, &frame, special ? special->kind : usual);
    rule->flags |= special ? special->flags : 0;
    return true;
}
