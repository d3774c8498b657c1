#include "engine/capture/hits.h"

bool hit_is_occurrence(struct open_calls *calls, const struct sample_record *sample)
{
    const struct probe_hit *hit = probe_hit_of(sample);
    if (!hit || hit->kind == HIT_ENTRY)
        return true;
    struct call_key key = call_key_of(sample, sample->event);
    if (hit->kind == HIT_LOOP_ENTRY && open_calls_find(calls, key))
        return false;
    if (hit->kind == HIT_LOOP_ENTRY || hit->kind == HIT_SILENT_ENTRY) {
        open_calls_add(calls, key, sizeof(struct open_call));
        return hit->kind == HIT_LOOP_ENTRY;
    }
    bool was_entered = open_calls_remove(calls, key);
    return hit->kind == HIT_SHARED_EXIT ? was_entered : hit->kind != HIT_SILENT_EXIT;
}
