/* What `make install`, `make deb` and `make static` give. */
#include "tests/support/receiver.h"
#include "tests/support/reports.h"

/* The ordinary build, whichever one is under test. */
#define MAKE "env -u MAKEFLAGS -u MAKELEVEL -u CFLAGS -u BUILD make -s -j4 "

static void expect_working(const char *viewer)
{
    needs_sampling();
    start_ready("$WORKLOAD split");
    require(sum_of(report_of("cd / && %s -a --duration 0.3 --format json", viewer), "samples",
                   "symbol=hot_other") > 20);
}

TEST(an_installation_works_and_is_removed_whole)
{
    must_run(MAKE "install DESTDIR=\"$SCRATCH/a b\" PREFIX=/opt");
    expect_working("\"$SCRATCH/a b/opt/bin/viewer\"");
    struct outcome manual = run("man --warnings -l \"$SCRATCH/a b/opt/share/man/man1/viewer.1\"");
    assert_contains(manual.out, "-p, --pid PID,...\n");
    assert_contains(manual.out, "viewer -g -p postgres\n");
    assert_contains(manual.out, "search as you type");
    assert_string_equal(manual.err, "");
    assert_contains(must_run("cat \"$SCRATCH/a b/opt/lib/systemd/system/viewer-push.service\""),
                    "\nExecStart=\"/opt/bin/viewer\" -a -g --push ");
    assert_string_equal(
        must_run(MAKE
                 "uninstall DESTDIR=\"$SCRATCH/a b\" PREFIX=/opt && find \"$SCRATCH/a b\" -type f"),
        "");
}

TEST(the_debian_package_works_and_names_its_libraries)
{
    needs_program("dpkg-shlibdeps");
    must_run(MAKE "deb && dpkg-deb -x build/viewer_*.deb $SCRATCH/root");
    assert_contains(must_run("dpkg-deb -f build/viewer_*.deb Depends"), "libcapstone");
    assert_contains(must_run("dpkg-deb -f build/viewer_*.deb Recommends"), "libpfm4");
    expect_working("$SCRATCH/root/usr/bin/viewer");
}

TEST(the_static_binary_is_small_and_needs_nothing)
{
    needs_root();
    must_run(MAKE "static && mkdir -p $SCRATCH/root/proc $SCRATCH/root/sys && cp "
                  "build/static/viewer $SCRATCH/root");
    must_run("[ $(stat -c %%s build/static/viewer) -lt 10000000 ]");
    assert_contains(run("build/static/viewer -e inst_retired.any --stdio -- true").err,
                    "the static binary lacks");
    assert_contains(run("build/static/viewer --push %s -- true", receiver_start("").url).err,
                    "the static binary cannot push");
    expect_working("unshare -m sh -c 'mount --rbind /proc $SCRATCH/root/proc && mount --rbind /sys "
                   "$SCRATCH/root/sys && exec chroot $SCRATCH/root /viewer \"$@\"' -");
}

TEST(each_shell_completes_options_and_their_values)
{
    needs_program("fish");
    needs_program("zsh");
    assert_string_equal(
        must_run("bash -c 'source <($VIEWER --completion bash); _viewer viewer --cg viewer; "
                 "echo $COMPREPLY; _viewer viewer fo --format; echo $COMPREPLY'"),
        "--cgroup\nfolded\n");
    assert_contains(must_run("HOME=$SCRATCH fish -c '$VIEWER --completion fish | source; "
                             "complete -C \"viewer --format fo\"'"),
                    "folded");
    assert_contains(
        must_run("zsh -c '_arguments() { print -l -- $@ }; source <($VIEWER --completion zsh)'"),
        "\n--format[the report's format]: :(text");
}
