/* Times the engine from a file's first samples to the snapshot that has their names. */

#include <stdio.h>
#include <unistd.h>

#include "engine/host/mappings.h"
#include "engine/host/proc.h"
#include "tests/support/binaries.h"
#include "tests/support/process.h"
#include "tests/support/replay.h"

static double megabytes(int32_t pid, const char *field)
{
    return (double)proc_status_field(pid, field) / 1024;
}

/* Its peak, less the pages of the program and its libraries, which this process has as well. */
static double helper_megabytes(void)
{
    int helper = helper_of(getpid());
    require(helper);
    return megabytes(helper, "VmHWM") - megabytes(helper, "RssFile");
}

static void time_names(const char *label, const char *path, bool with_memory)
{
    g_autoptr(ElfFile) file = elf_file_new(file_open_regular(path));
    Elf64_Shdr text;
    require(file && elf_file_section_named(file, ".text", &text));
    struct replay *replay = replay_new("");
    mappings_add_line(
        replay->batch, (struct record){.pid = 1, .tid = 1},
        format("0-%lx r-xp 0 0:0 %lu %s", file->status.st_size, file->status.st_ino, path));
    for (int i = 0; i < 1000; i++)
        replay_samples(replay, 1, 1, 1, 0, text.sh_offset + random_word() % text.sh_size);
    struct engine *engine =
        replay_engine(replay, (struct engine_settings){SECOND, SECOND, .history = 0});
    struct query query = {.span = SECOND, .keys = {&fixed_keys[KEY_SYMBOL]}, .key_count = 1};

    double before = megabytes(getpid(), "VmRSS");
    uint64_t began = clock_now();
    replay_end(replay, SECOND);
    client_ask(engine_main_client(engine), &query);
    snapshot_free(client_answer(engine_main_client(engine), FOREVER));
    printf("figure: an answer meanwhile: %f\n", clock_seconds(clock_now() - began) * 1000);
    require(ask_engine(engine, query)->row_count > 500);
    printf("figure: %s: %f\n", label, clock_seconds(clock_now() - began) * 1000);
    if (with_memory)
        printf("figure: %s' memory: %f\n", label,
               megabytes(getpid(), "VmHWM") - before + helper_megabytes());
}

TEST(a_million_symbols)
{
    must_run("cd $SCRATCH; awk 'BEGIN { for (i = 0; i < 1000000; i++) { name = "
             "\"_ZN7company7product\" length(\"f\" i) \"f\" i \"EPKcm\";"
             "printf \".globl %%s; .type %%s, %%%%function; %%s: .skip 24; .size %%s, 24\\n\", "
             "name, name, name, name } }' >many.s;"
             "gcc -nostdlib -static -Wl,-e0 many.s -o many");
    time_names("million symbols", scratch("many"), true);
}

TEST(libllvm)
{
    time_names("libLLVM",
               g_strchomp(must_run("ldd $(which llvm-symbolizer) | grep -o '/.*libLLVM[^ ]*'")),
               false);
}
