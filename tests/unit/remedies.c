#include "engine/model/notes.h"
#include "tests/support/testing.h"

/* The remedies of every note that there can be, one to a line. */
static const char *all_remedies(struct remedy_context context)
{
    g_autoptr(GArray) notes = notes_new();
    uint64_t tallies[TALLIES];
    struct unnamed_tally gaps[NAME_FAILURES];
    for (size_t i = 0; i < TALLIES; i++)
        tallies[i] = 1;
    for (size_t i = 0; i < NAME_FAILURES; i++)
        gaps[i] = (struct unnamed_tally){.weight = 1};
    notes_add_tallies(notes, tallies, &context);
    notes_add_unnamed(notes, gaps, 1, &context);
    notes_add_cut(notes, 1, 1, &context);
    const char *remedies = "";
    for (size_t i = 0; i < notes->len; i++)
        remedies = format("%s%s\n", remedies, notes_at(notes, i)->remedy->chars);
    return remedies;
}

TEST(no_remedy_advises_what_is_already_on)
{
    static const struct {
        struct remedy_context on;
        const char *advice;
    } cases[] = {
        {{.setup.is_root = true}, "run viewer as root"},
        {{.setup.has_largest_rings = true}, "larger with -m"},
        {{.setup.has_highest_rate = true}, "raise -F"},
        {{.setup.has_whole_stacks = true}, "use -g"},
        {{.has_servers = true}, "set DEBUGINFOD_URLS"},
        {{.may_download = true}, "--debuginfod"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_contains(all_remedies((struct remedy_context){0}), cases[i].advice);
        assert_lacks(all_remedies(cases[i].on), cases[i].advice);
    }
    struct remedy_context whole = {.setup.has_whole_stacks = true};
    assert_contains(all_remedies(whole), "--max-stack");
    whole.has_deepest_stacks = true;
    assert_lacks(all_remedies(whole), "--max-stack");
    assert_contains(all_remedies((struct remedy_context){.has_servers = true}), "press D");
}
