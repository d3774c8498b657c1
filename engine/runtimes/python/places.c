#include "engine/runtimes/python/places.h"

/* The first call of the interpreter loop from `index` outwards, or the number of frames. */
static size_t find_call(const struct python_places *places, size_t index)
{
    const struct trace *native = places->native;
    while (index < native->count &&
           !python_is_in_loop(places->build, native->addresses[index] - places->bias))
        index++;
    return index;
}

/* The frame whose part of the stack has the address, or the number of frames. */
static size_t find_holder(const struct python_places *places, uint64_t address)
{
    const struct trace *native = places->native;
    const uint64_t *pointers = native->stack_pointers;
    for (size_t i = places->callees; pointers && i + 1 < native->count && pointers[i]; i++)
        if (address >= pointers[i] && address < pointers[i + 1])
            return i;
    return native->count;
}

/*
 * Calls and runs are paired from the inside. Where both lists are whole, their lengths show whether
 * the innermost call is in its prologue or epilogue, and so has no run, or whether calls are
 * hidden.
 */
static void align_calls(struct python_places *places)
{
    const struct trace *native = places->native;
    if (!native->whole || !places->runs)
        return;
    size_t first = find_call(places, 0), calls = 0;
    for (size_t i = first; i < native->count; i = find_call(places, i + 1))
        calls++;
    if (calls == places->runs + 1)
        places->callees = first + 1;
    else if (calls < places->runs && first > 0)
        places->without_call = places->runs - calls;
}

size_t python_place_run(struct python_places *places, uint64_t entry)
{
    size_t count = places->native->count;
    size_t index = entry ? find_holder(places, entry) : count;
    if (index == count) {
        if (!places->callees)
            align_calls(places);
        index = find_call(places, places->callees);
    }
    if (places->without_call) {
        places->without_call--;
        places->callees = index;
    } else {
        places->callees = MIN(index + 1, count);
    }
    return places->callees;
}

size_t python_place_innermost(const struct python_places *places)
{
    const struct trace *native = places->native;
    for (size_t i = 0; i < native->count; i++)
        if (python_range_has(places->build->text, native->addresses[i] - places->bias))
            return i + 1;
    return 1;
}
