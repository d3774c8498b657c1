#include "symbols/unwind.h"

#include <string.h>

struct walk {
    const struct unwind_input *input;
    uint64_t values[BASE_UNKNOWN + 1];
    uint64_t known;
    uint64_t bottom; /* the address of the copy */
};

#define BIT(number) (UINT64_C(1) << (number))

static inline bool read_word(const struct walk *walk, uint64_t address, uint64_t *word)
{
    const struct unwind_input *input = walk->input;
    uint64_t offset = address - walk->bottom;
    if (offset >= input->stack_size || input->stack_size - offset < input->machine->word)
        return false;
    uint32_t narrow;
    if (input->machine->word == sizeof *word)
        memcpy(word, input->stack + offset, sizeof *word);
    else
        *word = *(uint32_t *)memcpy(&narrow, input->stack + offset, sizeof narrow);
    return true;
}

static inline bool compute(const struct walk *walk, const struct formula *formula, uint64_t *value)
{
    *value = walk->values[formula->base] + (uint64_t)formula->offset;
    if (!(walk->known & BIT(formula->base)) || (formula->loads && !read_word(walk, *value, value)))
        return false;
    *value += (uint64_t)formula->addend;
    return true;
}

/* Returns the register's bit if it is known in the caller. */
static inline uint64_t restore(const struct walk *walk, const struct formula *formula,
                               unsigned number, uint64_t *value)
{
    /*
     * A function that realigns its stack keeps saying "saved where it points" after restoring it.
     */
    bool is_stale = formula->base == number && formula->loads &&
                    walk->values[number] - walk->bottom >= walk->values[BASE_CFA] - walk->bottom;
    if (!is_stale && compute(walk, formula, value))
        return BIT(number);
    /* In an epilogue the register has been popped already, and its slot lies below the copy. */
    bool is_current =
        is_stale || (formula->loads && walk->known & BIT(formula->base) && *value < walk->bottom);
    *value = walk->values[number];
    return is_current ? walk->known & BIT(number) : 0;
}

/* Changes nothing that matters unless it succeeds. */
static inline bool step(struct walk *walk, const struct rule *rule, bool was_interrupted)
{
    const struct machine *machine = walk->input->machine;
    uint64_t cfa, pc, fp, spare;
    if (!compute(walk, &rule->cfa, &cfa))
        return false;
    walk->values[BASE_CFA] = cfa;
    walk->known |= BIT(BASE_CFA);
    /* Stacks grow down. Only a leaf can have no frame, and only a signal can change stacks. */
    bool advances = cfa + was_interrupted > walk->values[machine->sp] || rule->kind == RULE_SIGNAL;
    if (!advances || !compute(walk, &rule->pc, &pc))
        return false;
    walk->known = restore(walk, &rule->fp, machine->fp, &fp) |
                  restore(walk, &rule->spare, machine->spare, &spare) | BIT(machine->sp) |
                  BIT(BASE_ZERO);
    walk->values[machine->pc] = pc & machine->address_mask;
    walk->values[machine->sp] = cfa;
    walk->values[machine->fp] = fp;
    walk->values[machine->spare] = spare;
    return true;
}

/* The kernel's chain reaches beyond the copy. It carries on from the link that this frame holds. */
static void continue_on_chain(const struct walk *walk, struct trace *trace)
{
    const struct unwind_input *input = walk->input;
    const struct machine *machine = input->machine;
    if (!(walk->known & input->known & BIT(machine->fp)))
        return;
    size_t link = 1;
    for (uint64_t fp = input->registers[machine->fp]; fp != walk->values[machine->fp]; link++)
        if (link >= input->chain_length || !read_word(walk, fp, &fp))
            return;
    for (; link < input->chain_length && trace->count < trace->capacity; link++)
        trace->addresses[trace->count++] = input->chain[link] - 1;
}

/* arm64's frame record can be anywhere in its frame, so it does not give the stack pointer. After
 * one, a rule that keeps a frame pointer is the safer to follow by that pointer. */
static const struct rule *choose_rule(const struct machine *machine, const struct rule *found,
                                      const struct rule *by_pointer, bool came_by_pointer)
{
    bool doubts_sp = came_by_pointer && machine->has_link_register;
    return found->kind == RULE_NONE || (doubts_sp && rule_keeps_frame_pointer(machine, found))
               ? by_pointer
               : found;
}

void unwind(const struct unwind_input *input, struct trace *trace)
{
    const struct machine *machine = input->machine;
    const struct rule by_pointer = rule_by_frame_pointer(machine);
    struct walk walk;
    walk.input = input;
    walk.known = input->known | BIT(BASE_ZERO);
    walk.bottom = input->registers[machine->sp];
    memcpy(walk.values, input->registers, sizeof input->registers);
    walk.values[BASE_CFA] = walk.values[BASE_ZERO] = walk.values[BASE_UNKNOWN] = 0;

    *trace = (struct trace){trace->addresses, .capacity = trace->capacity};
    const struct rule *rule = NULL;
    for (bool was_interrupted = true; trace->count < trace->capacity;
         was_interrupted = rule->kind == RULE_SIGNAL) {
        uint64_t address = walk.values[machine->pc] - !was_interrupted;
        bool came_by_pointer = rule == &by_pointer;
        const struct rule *found = input->rule_at(input->context, address);
        /* Nothing calls a signal trampoline: its address is that of its start. */
        if (found || !trace->count)
            trace->addresses[trace->count++] =
                found && found->kind == RULE_SIGNAL ? walk.values[machine->pc] : address;
        trace->checked = trace->count;
        if (!found)
            return;
        rule = choose_rule(machine, found, &by_pointer, came_by_pointer);
        trace->whole = rule->kind == RULE_OUTERMOST ||
                       (came_by_pointer && rule == &by_pointer && !walk.values[machine->fp]);
        if (trace->whole)
            return;
        if (!step(&walk, rule, was_interrupted)) {
            if (rule_keeps_frame_pointer(machine, found))
                continue_on_chain(&walk, trace);
            return;
        }
    }
}

void unwind_check(const struct unwind_input *input, struct trace *trace)
{
    while (trace->checked < trace->count) {
        const struct rule *rule = input->rule_at(input->context, trace->addresses[trace->checked]);
        trace->checked += rule != NULL;
        trace->whole = rule && rule->kind == RULE_OUTERMOST;
        /* A function without a frame pointer hides its caller from the chain. */
        if (!rule || !rule_keeps_frame_pointer(input->machine, rule))
            trace->count = trace->checked;
    }
}
