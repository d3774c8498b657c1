/* What another user's binary can make viewer read, and at what cost. */
#include "tests/support/fixtures.h"
#include "tests/support/tmux.h"

#define SOURCE_LINE "state *= state;"
#define ANNOTATE "$VIEWER -F 4000 --annotate hidden_hot "

static void build_from(const char *folder, const char *options)
{
    needs_root();
    must_run("umask 022; mkdir -p $SCRATCH/%s; cp tests/fixtures/spin.c $SCRATCH/%s; gcc -O2 -g "
             "-D_GNU_SOURCE -I. %s -o $SCRATCH/app $SCRATCH/%s/spin.c",
             folder, folder, options, folder);
}

TEST(a_source_is_shown_only_if_the_binarys_owner_may_read_it)
{
    build_from("private", "");
    must_run("chown 64123 $SCRATCH/app");
    assert_contains(must_run(ANNOTATE "-- $SCRATCH/app 40"), SOURCE_LINE);
    const char *text = must_run("chmod 700 $SCRATCH/private;" ANNOTATE "-- $SCRATCH/app 40");
    assert_lacks(text, SOURCE_LINE);
    assert_contains(text, "owner may not read it");
}

TEST(a_contained_binary_names_only_files_inside_its_root)
{
    build_from("host", "-static");
    must_run("cd $SCRATCH; mkdir jail; mv app jail");
    static const char contained[] = ANNOTATE "-- chroot $SCRATCH/jail /app 200";
    assert_lacks(must_run(contained), SOURCE_LINE);
    must_run("mkdir -p $SCRATCH/jail$SCRATCH; ln -s $SCRATCH/host $SCRATCH/jail$SCRATCH/host");
    assert_lacks(must_run(contained), SOURCE_LINE);
    must_run("rm $SCRATCH/jail$SCRATCH/host; mv $SCRATCH/host $SCRATCH/jail$SCRATCH");
    assert_contains(must_run(contained), SOURCE_LINE);
}

TEST(a_debuglink_leads_only_where_the_binarys_owner_may_go)
{
    build_from("private", "");
    must_run(
        "cd $SCRATCH; mkdir bin; cp app private/debug; printf '../private/debug\\0\\0\\0\\0crc.' "
        ">link; objcopy -S --add-section .gnu_debuglink=link app bin/app; chown 64123 bin/app");
    expect_hot(report_of(PROFILE "-- $SCRATCH/bin/app 40"), "symbol=hidden_hot");
    expect_hot(report_of("chmod 700 $SCRATCH/private;" PROFILE "-- $SCRATCH/bin/app 40"),
               "symbol=app+0x*");
}

TEST(a_fifo_behind_any_name_in_dwarf_is_not_opened)
{
    needs_sampling();
    needs_program("dwz");
    build_fixture("app", "gcc", "spin.c", "-gdwarf-4");
    must_run("cd $SCRATCH; cp app twin; dwz -m shared -M $SCRATCH/shared app twin; objcopy "
             "--rename-section .gnu_debugaltlink=.zgnu_debugaltlink app; rm shared; mkfifo shared");
    expect_hot(report_of(PROFILE "-s sym,srcline -- $SCRATCH/app 40"), "srcline=spin.c:*");

    build_fixture("app", "gcc", "spin.c", "-g -gsplit-dwarf");
    must_run("cd $SCRATCH; for split in *.dwo app.dwp; do rm -f $split; mkfifo $split; done");
    struct json_object *report = report_of(PROFILE "-s sym,srcline -- $SCRATCH/app 40");
    expect_hot(report, "symbol=hidden_hot;srcline=spin.c:*");
    assert_contains(json_text(report), "split DWARF");
}

TEST(the_note_offers_a_key_that_downloads)
{
    needs_sampling();
    build_fixture("whole", "gcc", "spin.c", "-g");
    must_run("cd $SCRATCH; strip -o app whole; served=buildid/$(readelf -n app | sed -n "
             "'s/.*Build ID: //p'); mkdir -p $served; mv whole $served/debuginfo");
    tmux_start(120, 24);
    tmux_enter("DEBUGINFOD_URLS=file://$SCRATCH DEBUGINFOD_CACHE_PATH=$SCRATCH/cache $VIEWER -- "
               "$SCRATCH/app");
    tmux_await("app+0x");
    tmux("send-keys !");
    tmux_await("--debuginfod");
    require(!g_file_test(scratch("cache"), G_FILE_TEST_EXISTS));
    tmux("send-keys x D");
    tmux_await("hidden_hot");
    tmux("send-keys q");
    tmux_expect_restored(0);
}
