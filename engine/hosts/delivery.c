#include "engine/hosts/delivery.h"

struct delivery *delivery_new(const struct delivery *contents)
{
    contents->inbox->bytes += sizeof *contents + contents->part.bytes;
    return g_memdup2(contents, sizeof *contents);
}

void delivery_free(struct delivery *delivery)
{
    delivery->inbox->bytes -= sizeof *delivery + delivery->part.bytes;
    stream_part_clear(&delivery->part);
    g_free(delivery);
}

static void apply_part(const struct delivery *delivery, struct ingest *ingest,
                       struct host_state *state)
{
    const char *host = state->name->chars;
    struct profile *profile = &ingest->profile;
    struct inbox *inbox = delivery->inbox;
    if (inbox->serial != delivery->origin.serial) {
        inbox->reader = stream_reader_new(delivery->origin, inbox->reader);
        inbox->serial = delivery->origin.serial;
    }
    uint64_t time =
        profile->cadence.start + (delivery->end ? delivery->end - 1 : profile_now(profile));
    if (!stream_read(inbox->reader, ingest, &delivery->part, delivery->events.numbers, time))
        inbox->refused = inbox->serial;
    if (delivery->end)
        host_extend_span(
            state, (struct host_span){clock_span(profile->cadence.start, delivery->origin.start),
                                      delivery->end});
    if (delivery->tells_refusal) {
        g_autoptr(Text) refusal = text_new(delivery->part.message->answer->refusal);
        notes_add(
            profile->notes, text_format("%s refused", host),
            text_format("%s lacks the events that were asked for: %.200s", host, refusal->chars),
            "");
    }
}

void delivery_apply(const struct source *source G_GNUC_UNUSED, struct ingest *ingest, void *pointer)
{
    struct delivery *delivery = pointer;
    struct host_state *state = host_states_at(ingest->profile.hosts, delivery->origin.host);
    const struct error *trouble = &delivery->trouble;
    if (delivery->part.message) {
        apply_part(delivery, ingest, state);
    } else {
        text_replace(&state->trouble, *trouble->message ? text_new(trouble->message) : NULL);
        text_replace(&state->remedy, *trouble->remedy ? text_new(trouble->remedy) : NULL);
        state->missed = delivery->missed;
    }
    delivery_free(delivery);
}
