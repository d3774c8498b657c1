/* A file of any format that -i reads, through the engine and back out as a snapshot. */
#include "engine/engine.h"
#include "engine/formats/input.h"
#include "engine/formats/pprof.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error = {0};
    struct source *source =
        input_open(&(struct input_request){.path = fuzz_file(data, size)}, &error);
    struct engine *engine =
        source ? engine_start(
                     source, &(struct engine_settings){SECOND, FOREVER, .history = 1 << 20}, &error)
               : NULL;
    g_assert(engine || *error.message);
    for (enum shape shape = SHAPE_ROWS; engine && shape <= SHAPE_ARCHIVE; shape++) {
        client_ask(engine_main_client(engine),
                   &(struct query){.shape = shape,
                                   .end = FOREVER,
                                   .span = FOREVER,
                                   .is_native = size % 2,
                                   .keys = {&fixed_keys[shape ? KEY_INLINED : KEY_TID]},
                                   .key_count = 1});
        g_autoptr(Snapshot) snapshot = client_answer(engine_main_client(engine), FOREVER);
        FILE *nowhere = snapshot->archive ? fopen("/dev/null", "w") : NULL;
        if (nowhere) {
            pprof_write(nowhere, snapshot);
            fclose(nowhere);
        }
    }
    g_clear_pointer(&engine, engine_free);
    return 0;
}
