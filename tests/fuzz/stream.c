/* What a host sends, before it is packed, through the engine and back out as a snapshot. */
#include <zlib.h>

#include "engine/engine.h"
#include "engine/formats/pprof.h"
#include "engine/formats/stream.h"
#include "engine/formats/stream_request.h"
#include "engine/hosts/delivery.h"
#include "tests/fuzz/fuzz.h"

struct host {
    struct source source;
    struct kinds kinds;
    struct inbox inbox;
    GQueue deliveries;
};

static void run(struct source *source, struct queue *queue,
                const struct cadence *cadence G_GNUC_UNUSED, int stop_bell G_GNUC_UNUSED)
{
    uint64_t time = 0;
    for (struct delivery *next; (next = g_queue_pop_head(&((struct host *)source)->deliveries));
         time += SECOND / 2) {
        next->end = MIN(next->part.message->end, time);
        struct part_record record = {{.size = sizeof record, .type = RECORD_PART, .time = time},
                                     next};
        source_send(queue, &record.head);
    }
    struct count_record end = {{.size = sizeof end, .type = RECORD_END, .time = time},
                               .ending = ENDING_STOPPED};
    source_send(queue, &end.head);
    queue_flush(queue);
}

static void visit_ids(const struct source *source, cell_visitor *visit, void *context)
{
    struct stream_reader *reader = ((const struct host *)source)->inbox.reader;
    if (reader)
        stream_reader_visit_ids(reader, visit, context);
}

static void destroy(struct source *source)
{
    stream_reader_free(((struct host *)source)->inbox.reader);
    kinds_destroy(&((struct host *)source)->kinds);
}

static void take_parts(struct host *host, const uint8_t *data, size_t size)
{
    uLongf packed_size = compressBound(size);
    uint8_t *packed = g_malloc(packed_size);
    compress2(packed, &packed_size, data, size, Z_NO_COMPRESSION);
    struct stream_input *input = stream_input_new();
    stream_input_give(input, STREAM_GREETING, strlen(STREAM_GREETING));
    stream_input_give(input, packed, packed_size - sizeof(uint32_t)); /* a stream has no end */
    g_free(packed);
    struct delivery next = {.inbox = &host->inbox,
                            .origin = {.serial = 1, .machine = size % 2 ? EM_AARCH64 : EM_X86_64}};
    while (stream_input_take(input, &next.part, &(struct error){0}) == STREAM_PART) {
        if (next.part.events && !event_map_extend(&next.events, next.part.events, &host->kinds)) {
            stream_part_clear(&next.part);
            break;
        }
        next.tells_refusal = next.part.message->answer;
        g_queue_push_tail(&host->deliveries, delivery_new(&next));
    }
    stream_input_free(input);
}

static void ask(struct engine *engine, struct query query)
{
    query.end = query.span = FOREVER;
    client_ask(engine_main_client(engine), &query);
    g_autoptr(Snapshot) snapshot = client_answer(engine_main_client(engine), FOREVER);
    FILE *nowhere = snapshot->archive ? fopen("/dev/null", "w") : NULL;
    if (nowhere) {
        pprof_write(nowhere, snapshot);
        fclose(nowhere);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *line = g_base64_encode(data, size);
    stream_request_free(stream_request_read(line));

    struct host host = {.source = {.host = "",
                                   .target = "",
                                   .hosts = (char *[]){"host", NULL},
                                   .machine = OWN_MACHINE,
                                   .queue_size = 512 << 10,
                                   .run = run,
                                   .apply_part = delivery_apply,
                                   .visit_ids = visit_ids,
                                   .destroy = destroy}};
    kinds_init(&host.kinds);
    take_parts(&host, data, size);
    if (!host.deliveries.length) {
        destroy(&host.source);
        return 0;
    }
    source_set_kinds(&host.source, &host.kinds);
    struct engine *engine = engine_start(
        &host.source, &(struct engine_settings){SECOND, FOREVER, .history = 256 << 10}, NULL);
    size_t event = size % host.source.event_count;
    for (enum shape shape = SHAPE_ROWS; shape <= SHAPE_ARCHIVE; shape++)
        ask(engine, (struct query){.shape = shape,
                                   .event = event,
                                   .keys = {&fixed_keys[shape ? KEY_INLINED : KEY_PID]},
                                   .key_count = 1});
    for (size_t i = 0; i < MIN(host.source.fields->len, 8); i++) {
        struct key key = key_for_field(host.source.fields->pdata[i]);
        ask(engine, (struct query){.event = event, .keys = {&key}, .key_count = 1});
        ask(engine, (struct query){.keys = {&fixed_keys[KEY_HOST]}, .key_count = 1});
    }
    engine_free(engine);
    return 0;
}
