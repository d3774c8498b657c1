#include "tests/support/tmux.h"

static void start_viewer(void)
{
    needs_sampling();
    tmux_start(80, 24);
    tmux_enter(format("sh -c 'echo $$ >$SCRATCH/pid; ulimit -c 0; exec $VIEWER -p %d'",
                      start_ready("$WORKLOAD split")));
    tmux_await("hot_seventy");
}

TEST(keys_mouse_and_resizing_work_on_a_real_terminal)
{
    start_viewer();
    tmux("send-keys 2 / s p l i t t Enter Enter");
    assert_lacks(tmux_await("all › splitter"), "hot_other");
    tmux("send-keys Escape");
    tmux_await("TID");
    tmux("resize-window -x 200 -y 30");
    tmux_await("■■■■");
    tmux("send-keys -l $'\\e[<0;25;5M\\e[<0;25;5m'");
    tmux_await("Idle");
    tmux("send-keys q");
    tmux_expect_restored(0);
}

TEST(the_terminal_is_restored_after_ctrl_c)
{
    start_viewer();
    tmux("send-keys C-c");
    tmux_expect_restored(0);
}

TEST(ctrl_z_gives_the_terminal_back_until_fg)
{
    start_viewer();
    tmux("send-keys C-z");
    assert_lacks(tmux_await("Stopped"), "hot_seventy");
    tmux_enter("fg");
    tmux_await("hot_seventy");
    tmux("send-keys q");
    tmux_expect_restored(0);
}

TEST(the_terminal_is_restored_after_a_crash)
{
    start_viewer();
    must_run("kill -SEGV $(cat $SCRATCH/pid)");
    tmux_expect_restored(128 + 11);
}

TEST(a_commands_profile_stays_after_it_and_its_output_follows)
{
    needs_sampling();
    tmux_start(80, 24);
    tmux_enter("$VIEWER -- sh -c '$WORKLOAD brief 200; echo $((6 * 7)) done'");
    assert_lacks(tmux_await("exited"), "42 done");
    tmux_await("hot_brief");
    tmux("send-keys q");
    tmux_expect_restored(0);
    tmux_await("42 done");
}
