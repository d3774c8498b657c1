/* A sample type and then one of the kernel's records. */
#include "engine/capture/decode.h"
#include "engine/host/thread_map.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t out[RECORD_MAX_SIZE / 8];
    if (size < 24 || size > UINT16_MAX)
        return 0;
    struct perf_event_attr attr = {.build_id = 1, .sample_id_all = 1};
    memcpy(&attr.sample_type, data, 8);
    g_autofree struct perf_event_header *raw = g_memdup2(data + 8, size - 8);
    raw->size = (uint16_t)(size - 8);
    struct decoder decoder;
    decoder_init(&decoder);
    decoder_add_id(&decoder, 0, decoder_add_layout(&decoder, &attr, 0));
    decoder_time(&decoder, raw);
    struct record *record = (void *)out;
    if (decoder_decode(&decoder, raw, 0, record) == DECODED_RECORD)
        g_assert(record->size % 8 == 0 && record->size <= RECORD_MAX_SIZE);
    thread_map_unref(thread_map_from_record(raw));
    decoder_destroy(&decoder);
    return 0;
}
