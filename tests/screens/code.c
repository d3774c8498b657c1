#include "tests/support/stage.h"
#include "tests/support/testing.h"

#ifdef __x86_64__
__asm__(
    ".pushsection .text.toy, \"ax\"\n"
    ".type toy_sum, @function\n"
    "toy_sum: xorl %eax, %eax\n"
    "1: addl (%rdi), %eax\n"
    "call _ZN3toy6detail12_GLOBAL__N_14stepISt6vectorISt4pairIiiESaIS5_EEEEvRKT_S9_\n"
    "decl %esi\n"
    "jne 1b\n"
    "ret\n"
    ".size toy_sum, . - toy_sum\n"
    ".type _ZN3toy6detail12_GLOBAL__N_14stepISt6vectorISt4pairIiiESaIS5_EEEEvRKT_S9_, @function\n"
    "_ZN3toy6detail12_GLOBAL__N_14stepISt6vectorISt4pairIiiESaIS5_EEEEvRKT_S9_: addq $4, %rdi\n"
    "ret\n"
    ".popsection");
extern const char toy_sum[];
#else
static const char *const toy_sum;
#endif

static struct stage *toy(void)
{
    if (!*(const char *const volatile *)&(const char *){toy_sum})
        test_skip("the code is x86-64");
    struct replay *replay = replay_new("copy_page");
    replay_map_self(replay, 1, "toy");
    replay_samples(replay, 30, 1, 1, 0, (uintptr_t)toy_sum + 2);
    replay_samples(replay, 70, 1, 1, 0, (uintptr_t)toy_sum + 11);
    replay_samples(replay, 50, 1, 1, 0, (uintptr_t)toy_sum + 14);
    replay_samples(replay, 5, 1, 1, 0, REPLAY_KERNEL + 0x24);
    replay_until(replay, SECOND);
    return stage_new(replay, "", 80, 24, "C.UTF-8");
}

/* Addresses move with every build, so they are left out. */
static void expect_line(struct stage *stage, const char *pattern)
{
    check(g_regex_match_simple(pattern, stage_text(stage), G_REGEX_MULTILINE, 0), "no %s on\n%s",
          pattern, stage_text(stage));
}

TEST(annotation_starts_at_the_hottest_instruction_and_follows_jumps_and_calls)
{
    struct stage *stage = toy();
    stage_type(stage, "a");
    expect_line(stage, "^  30.0% +\\w+ ┌► +addl.*\n +\\w+ │→ +callq +.*toy::detail.*\n.*│ "
                       "+decl.*\n> 70.0% +\\w+ └─ +jne");
    stage_type(stage, "\r");
    expect_line(stage, "^> 30.0%");
    stage_type(stage, "j\r");
    expect_line(stage, "^>100.0% +\\w+ +addq +\\$4");
    stage_type(stage, "\033H");
    expect_line(stage, "^> 70.0%");
    stage_type(stage, "H");
    expect_line(stage, "^> 30.0%");
    stage_type(stage, "/dec\r");
    expect_line(stage, "^>.*decl");
}

TEST(a_long_name_is_shortened_and_one_key_shows_it_whole)
{
    struct stage *stage = toy();
    expect_line(stage, "toy +.*::step<…>\\(…\\)$");
    stage_type(stage, "jw");
    assert_contains(stage_text(stage), "Symbol  void toy::detail::(anonymous");
}
