/* The right file, the right arithmetic, and no guesses. */
#include "tests/support/fixtures.h"

#define SPLIT_DEBUG                                                                                \
    "cd $SCRATCH && objcopy --only-keep-debug %s %s.debug && objcopy --strip-all "                 \
    "--add-gnu-debuglink=%s.debug %s"

static void split_debug(const char *name)
{
    must_run(SPLIT_DEBUG, name, name, name, name);
}

static struct json_object *profile_of(const char *program)
{
    return report_of(PROFILE "-- $SCRATCH/%s 40", program);
}

static void check_linker(const char *compiler, const char *linker)
{
    static const char *const kinds[] = {"-pie -fPIE", "-no-pie", "-static",
                                        "-shared -fPIC -DLIBRARY"};
    needs_sampling();
    needs_program(format("ld.%s", linker));
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const char *file = format("file%zu", i),
                   *program = strstr(kinds[i], "shared") ? "caller" : file;
        build_fixture(file, compiler, "spin.c", format("-g -fuse-ld=%s %s", linker, kinds[i]));
        if (program != file)
            build_fixture(program, compiler, "spin.c", format("-DCALLER $SCRATCH/%s", file));
        expect_hot(profile_of(program), format("dso=%s;symbol=hidden_hot", file));
        split_debug(file);
        expect_hot(profile_of(program), format("dso=%s;symbol=hidden_hot", file));
    }
}

TEST(every_layout_of_bfd_is_named)
{
    check_linker("gcc", "bfd");
}

TEST(every_layout_of_gold_is_named)
{
    check_linker("gcc", "gold");
}

TEST(every_layout_of_lld_is_named)
{
    check_linker("clang", "lld");
}

TEST(every_layout_of_mold_is_named)
{
    check_linker("gcc", "mold");
}

TEST(a_32_bit_program_is_named)
{
    needs_sampling();
    if (run("gcc -m32 -I. -O2 -o $SCRATCH/narrow tests/fixtures/spin.c && $SCRATCH/narrow 1")
            .status != 0)
        test_skip("cannot build and run 32-bit programs");
    expect_hot(profile_of("narrow"), "symbol=hidden_hot");
    assert_contains(must_run("$VIEWER --annotate hidden_hot -- $SCRATCH/narrow 40"), "imull");
}

static const char *unnamed_hot(const char *name)
{
    return format(
        "symbol=%s+0x%s", name,
        g_strchomp(must_run("nm $SCRATCH/%s | sed -n 's/^0*\\(.*\\) t hidden_hot/\\1/p'", name)));
}

TEST(stripped_code_is_grouped_by_function_and_takes_no_neighbours_name)
{
    needs_sampling();
    build_fixture("bare", "gcc", "spin.c", "-rdynamic -fno-toplevel-reorder");
    const char *expected = unnamed_hot("bare");
    must_run("strip $SCRATCH/bare");
    struct json_object *report = profile_of("bare");
    expect_hot(report, expected);
    assert_contains(json_text(report), "the file is stripped");
    must_run("objcopy -R .eh_frame -R .eh_frame_hdr $SCRATCH/bare");
    expect_hot(profile_of("bare"), "dso=bare;symbol=[unknown]");
}

TEST(a_debug_file_from_another_build_is_not_used)
{
    needs_sampling();
    static const char *const ways[] = {"-Wl,--build-id", "-Wl,--build-id=none"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        build_fixture("mine", "gcc", "spin.c", format("-g %s", ways[i]));
        build_fixture("other", "gcc", "spin.c", format("-g %s -DNAME=impostor", ways[i]));
        const char *unnamed = unnamed_hot("mine");
        split_debug("mine");
        must_run("cd $SCRATCH; mkdir -p .debug; mv mine.debug .debug");
        expect_hot(profile_of("mine"), "symbol=hidden_hot");
        must_run("cd $SCRATCH; objcopy --only-keep-debug other .debug/mine.debug");
        expect_hot(profile_of("mine"), unnamed);
    }
}

TEST(embedded_symbols_are_merged_with_the_dynamic_ones)
{
    needs_sampling();
    needs_program("xz");
    build_fixture("mini", "gcc", "spin.c", "-rdynamic");
    must_run("cd $SCRATCH && objcopy --only-keep-debug mini d && objcopy -S -K hidden_hot d && xz "
             "d && objcopy -S --add-section .gnu_debugdata=d.xz mini");
    expect_hot(profile_of("mini"), "symbol=hidden_hot");
    assert_contains(must_run("$VIEWER --annotate hidden_hot -- $SCRATCH/mini 40"),
                    "# hidden_hot in mini");
}

TEST_BOTH_WAYS(a_binary_replaced_or_deleted_while_it_runs_keeps_its_names)
{
    static const char *const ways[] = {"-Wl,--build-id", "-Wl,--build-id=none"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        build_fixture("server", "gcc", "spin.c", ways[i]);
        build_fixture("upgrade", "gcc", "spin.c", format("%s -DNAME=impostor", ways[i]));
        struct child *server = start("exec %s $SCRATCH/server", as);
        const char *watch = format("%s " PROFILE "-p %d", as, await_ready(server));
        must_run("mv $SCRATCH/upgrade $SCRATCH/server");
        watch_hot(watch, "dso=server;symbol=hidden_hot");
        must_run("rm $SCRATCH/server");
        watch_hot(watch, "dso=server;symbol=hidden_hot");
        must_run("kill %d", server->pid);
    }
}

TEST_BOTH_WAYS(a_replaced_library_gets_its_own_names_or_none)
{
    build_fixture("lib.so", "gcc", "spin.c", "-shared -fPIC -DLIBRARY");
    build_fixture("new.so", "gcc", "spin.c", "-shared -fPIC -DLIBRARY -DNAME=impostor");
    build_fixture("caller", "gcc", "spin.c", "-DCALLER $SCRATCH/lib.so");
    int pid = start_ready("%s $SCRATCH/caller", as);
    must_run("mv $SCRATCH/new.so $SCRATCH/lib.so");
    struct json_object *report =
        watch_hot(format("%s " PROFILE "-p %d", as, pid),
                  *as ? "dso=lib.so;symbol=[unknown]" : "dso=lib.so;symbol=hidden_hot");
    if (*as)
        assert_contains(json_text(report), "deleted or replaced");
}

TEST(a_binary_rewritten_in_place_after_it_ran_lends_no_names)
{
    needs_sampling();
    build_fixture("tool", "gcc", "spin.c", "-Wl,--build-id=none");
    build_fixture("next", "gcc", "spin.c", "-Wl,--build-id=none -DNAME=impostor");
    struct json_object *report =
        report_of(PROFILE "-- sh -c 'cd $SCRATCH; sleep 0.11; ./tool 30; cp next tool'");
    assert_near(sum_of(report, "samples", "symbol=impostor"), 0, 0);
    require(sum_of(report, "samples", "dso=tool") > 50);
}

TEST(a_container_is_read_through_its_own_root)
{
    needs_root();
    build_fixture("inside", "gcc", "spin.c", "-g");
    must_run("cd $SCRATCH; mkdir app lower upper work; id=$(readelf -n inside | sed -n 's/.*Build "
             "ID: ..//p');"
             "folder=debug/.build-id/$(readelf -n inside | sed -n 's/.*Build ID: "
             "\\(..\\).*/\\1/p'); mkdir -p $folder;"
             "objcopy --only-keep-debug inside $folder/$id.debug; strip -o lower/program inside");
    build_fixture("app/program", "gcc", "spin.c", "-DNAME=impostor");
    static const char container[] =
        "unshare -mpf --kill-child sh -ec 'cd $SCRATCH; mount -t overlay overlay -o "
        "lowerdir=lower,upperdir=upper,workdir=work app;"
        "mount -t tmpfs tmpfs /usr/lib/debug; cp -r debug/.build-id /usr/lib/debug; %s'";
    /* The short-lived program is gone before it is looked up; its parent leads to the file. */
    expect_hot(report_of(PROFILE "-K -- %s", format(container, "app/program 100; sleep 0.6")),
               "dso=program;symbol=hidden_hot");
    int pid = start_ready("%s", format(container, "exec app/program"));
    watch_hot(format(PROFILE "-p $(pgrep -P %d)", pid), "dso=program;symbol=hidden_hot");
}

TEST(text_moved_to_anonymous_pages_keeps_its_name)
{
    needs_sampling();
    build_fixture("moved", "gcc", "moved_text.c", "");
    expect_hot(profile_of("moved"), "dso=moved;symbol=moved_hot");
    watch_hot(format(PROFILE "-p %d", start_ready("$SCRATCH/moved 60000")),
              "dso=moved;symbol=moved_hot");
}

TEST(stripped_go_is_named)
{
    needs_sampling();
    needs_program("go");
    static const char *const ways[] = {"-ldflags='-s -w'",
                                       "-ldflags='-s -w -linkmode=external' -buildmode=pie"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        must_run("GOCACHE=%s GOFLAGS= go build %s -o $SCRATCH/go tests/fixtures/spin.go && strip "
                 "$SCRATCH/go",
                 built("go-cache"), ways[i]);
        expect_hot(profile_of("go"), "symbol=main.(*mill).grind");
    }
}

TEST(rust_is_named)
{
    needs_sampling();
    needs_program("rustc");
    must_run("PATH=/usr/bin:$PATH rustc -O -o $SCRATCH/rust tests/fixtures/spin.rs");
    expect_hot(profile_of("rust"), "symbol=spin::mill::grind");
}

TEST(a_fifo_in_a_debug_files_place_costs_only_its_names)
{
    needs_sampling();
    build_fixture("trap", "gcc", "spin.c", "-g");
    const char *unnamed = unnamed_hot("trap");
    split_debug("trap");
    must_run("rm $SCRATCH/trap.debug; mkfifo $SCRATCH/trap.debug");
    expect_hot(profile_of("trap"), unnamed);
}

TEST(debuginfod_is_asked_only_when_the_user_says_so)
{
    needs_sampling();
    needs_program("debuginfod");
    must_run("mkdir $SCRATCH/served");
    build_fixture("served/remote", "gcc", "spin.c", "-g");
    must_run("strip -o $SCRATCH/remote $SCRATCH/served/remote");
    /*
     * The server listens on every address, so it gets a network of its own that has only loopback.
     */
    if (run("unshare -n ip link set lo up").status != 0)
        test_skip("needs a network namespace, and ip");
    const char *output = must_run(
        "unshare -n bash -ec 'ip link set lo up; cd $SCRATCH; export "
        "DEBUGINFOD_CACHE_PATH=$SCRATCH/cache;"
        "unset http_proxy HTTP_PROXY; debuginfod -d :memory: -p 8002 -F served 2>log & trap \"kill "
        "$!\" EXIT;"
        "id=$(readelf -n remote | sed -n \"s/.*Build ID: //p\");"
        "until rm -rf probe; DEBUGINFOD_CACHE_PATH=probe DEBUGINFOD_URLS=http://127.0.0.1:8002 "
        "debuginfod-find debuginfo $id >&2; do sleep 0.05; done;"
        "export DEBUGINFOD_URLS=http://127.0.0.1:8002;" PROFILE
        "-- ./remote 40; [ ! -e cache ];" PROFILE
        "--debuginfod -s srcline,sym -- ./remote 40; unset DEBUGINFOD_URLS;" PROFILE
        "-- ./remote 40'");
    expect_hot(parse_report(output), "symbol=remote+0x*");
    const char *downloaded = strchr(output, '\n') + 1, *cached = strchr(downloaded, '\n') + 1;
    expect_hot(parse_report(downloaded), "symbol=inlined_square;srcline=spin.c:*");
    expect_hot(parse_report(cached), "symbol=hidden_hot");
}
