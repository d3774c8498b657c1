#include "engine/model/notes.h"

#include <inttypes.h>
#include <unistd.h>

#include "symbols/debuginfod.h"

#define SHARE_WORTH_A_NOTE 0.001
#define SHARE_WORTH_A_WARNING 0.05

/* Words for each cause. A count or a share goes before `text`. */
struct wording {
    const char *brief, *text, *remedy;
};

static const struct wording tally_wordings[TALLIES] = {
    [TALLY_LOST] = {"lost", "samples were lost: the kernel wrote faster than viewer read",
                    "make the rings larger with -m, or sample less often with -F or -c"},
    [TALLY_LOST_TRACKING] =
        {"tracking lost",
         "records of mappings and tasks were lost; viewer reads them again from /proc",
         "make the rings larger with -m"},
    [TALLY_UNWATCHED] =
        {"gap",
         "ms in which some events did not run, or had yet to reach a process after a setuid exec "
         "or on its joining the target; what happened then is neither counted nor lost",
         ""},
    [TALLY_UNFOLLOWED] = {"gap",
                          "ms of threads' time is left out: whether they ran or slept is not known "
                          "since a gap, until /proc is read again",
                          ""},
    [TALLY_THROTTLES] = {"throttled",
                         "times the kernel paused sampling; those gaps are not counted",
                         "lower -F, or raise kernel.perf_event_max_sample_rate"},
    [TALLY_THINNED] = {"thinned",
                       "samples in this range have lost detail, to keep the history in its memory; "
                       "totals are exact",
                       "raise --history"},
    [TALLY_COARSE] = {"coarse",
                      "rare samples have lost their CPU, thread or callers, to spare the hosts' "
                      "links; totals are exact",
                      "run viewer on the host itself"},
    [TALLY_UNTIMED] = {"untimed calls",
                       "unfinished calls were forgotten, the oldest first, since too many were "
                       "open at once; latency lacks them, and so some of the longest",
                       "probe a function that has fewer calls under way, or watch fewer processes"},
    [TALLY_FORGOTTEN_BLOCKS] =
        {"blocks forgotten",
         "allocated blocks are left out, since their frees may be among records that were lost",
         "make the rings larger with -m"},
    [TALLY_UNFOLLOWED_BLOCKS] =
        {"blocks missed",
         "blocks from posix_memalign are left out: their addresses were stored far from the call",
         "--memory shows their pages"},
    [TALLY_BRIEF_THREADS] =
        {"brief threads",
         "threads ended within two sampling periods, so their time is undercounted",
         "raise -F, or run viewer as root, which samples whole CPUs"},
};

static const struct wording failure_wordings[NAME_FAILURES] = {
    [NAME_UNMAPPED] =
        {"unmapped", "no mapping is known there",
         "for another user's process or another PID namespace, run viewer as root on the host"},
    [NAME_GONE] = {"file gone", "the file was deleted or replaced",
                   "run viewer as root, which can read it through the running process"},
    [NAME_DENIED] = {"unreadable", "the file may not be read", "run viewer as root"},
    [NAME_CORRUPT] = {"bad file", "the file is not sound ELF, or changed while in use",
                      "restore the file and restart the program"},
    [NAME_STRIPPED] = {"stripped", "the file is stripped",
                       "install its debug package (-dbgsym, -debuginfo)"},
    [NAME_RESTRICTED] = {"kernel hidden", "the kernel hides its addresses (kernel.kptr_restrict)",
                         "run viewer as root, with kernel.kptr_restrict at 0 or 1"},
    [NAME_OTHER_KERNEL] = {"other kernel",
                           "it was recorded on another kernel, or before the last boot",
                           "give that kernel's files with -k or --kallsyms, or save a snapshot "
                           "where it was recorded"},
    [NAME_GENERATED] =
        {"no JIT map",
         "the code was generated at run time, and no perf map or jitdump describes it",
         "have the runtime write /tmp/perf-PID.map"},
    [NAME_HELPER_FAILED] =
        {"not read", "the helper process, which reads symbols, failed",
         "see the note on the helper process for the cause, and start viewer again"},
    [NAME_NO_LINES] =
        {"no lines", "there is no debug information for that code",
         "build it with debug information, or install its debug package (-dbgsym, -debuginfo)"},
};

/* In place of those above, which all say to be root. */
static const char *const failure_remedies_for_root[NAME_FAILURES] = {
    [NAME_UNMAPPED] = "for another PID namespace, watch from the host; a process that ended before "
                      "its mappings were read cannot be named",
    [NAME_GONE] = "keep the file in its place until viewer has read it, or the process running",
    [NAME_DENIED] = "give viewer CAP_DAC_READ_SEARCH and CAP_SYS_PTRACE, or watch as the file's "
                    "owner if it is on NFS or FUSE",
    [NAME_RESTRICTED] =
        "set kernel.kptr_restrict to 1 if it is 2; otherwise give viewer CAP_SYSLOG",
};

struct remedy_context remedy_context_of(const struct source *source, bool may_download)
{
    struct setup setup = source->setup;
    setup.is_root |= source->is_recorded && geteuid() == 0;
    bool has_off_cpu = false;
    for (size_t event = 0; event < source->event_count; event++)
        has_off_cpu |= source->events[event].detail == DETAIL_STATE;
    return (struct remedy_context){.setup = setup,
                                   .has_off_cpu = has_off_cpu,
                                   .is_recorded = source->is_recorded,
                                   .has_deepest_stacks = source->max_stack == LARGEST_MAX_STACK,
                                   .has_servers = debuginfod_has_servers(),
                                   .may_download = may_download};
}

static const char *tally_remedy(size_t tally, const struct setup *setup)
{
    if ((tally == TALLY_LOST || tally == TALLY_LOST_TRACKING) && setup->has_largest_rings)
        return "sample less often with -F or -c, or watch less";
    if (tally == TALLY_FORGOTTEN_BLOCKS && setup->has_largest_rings)
        return "watch fewer events or processes";
    if (tally == TALLY_BRIEF_THREADS && setup->has_highest_rate)
        return setup->is_root ? "watch whole CPUs with -a"
                              : "run viewer as root, which samples whole CPUs";
    if (tally == TALLY_BRIEF_THREADS && setup->is_root)
        return "raise -F, or watch whole CPUs with -a";
    return tally_wordings[tally].remedy;
}

static const char *download_remedy(const struct remedy_context *context)
{
    if (context->has_servers)
        return context->may_download ? "" : "; or download it: press D, or give --debuginfod";
    return context->may_download ? "; or set DEBUGINFOD_URLS"
                                 : "; or set DEBUGINFOD_URLS and give --debuginfod";
}

/* Free with g_free(). */
static char *failure_remedy(size_t failure, const struct remedy_context *context)
{
    if (failure == NAME_STRIPPED || failure == NAME_NO_LINES)
        return g_strconcat(failure_wordings[failure].remedy, download_remedy(context), NULL);
    if (context->is_recorded && failure == NAME_GONE)
        return g_strdup("put the file that was recorded back, or open the recording where it is");
    if (context->is_recorded && failure == NAME_UNMAPPED)
        return g_strdup("the recording lacks that mapping, so only a new one can have the names");
    if (context->setup.is_root && failure_remedies_for_root[failure])
        return g_strdup(failure_remedies_for_root[failure]);
    return g_strdup(failure_wordings[failure].remedy);
}

/* Free with g_free(). */
static char *cut_remedy(const struct remedy_context *context)
{
    if (context->is_recorded)
        return g_strdup("record again, with a lower -F for deep stacks or large frames, or with "
                        "frame pointers in the code where they end");
    if (!context->setup.has_whole_stacks)
        return g_strdup("use -g in place of --call-graph fp");
    return g_strconcat(context->has_off_cpu
                           ? "a thread that has slept since before the start can be "
                             "cut until it wakes; "
                           : "",
                       "for deep stacks or large frames, lower -F",
                       context->setup.has_largest_rings ? "" : ", raise -m",
                       context->has_deepest_stacks ? "" : ", raise --max-stack",
                       ", or build the code where they end with frame pointers", NULL);
}

static void clear_note(void *pointer)
{
    struct note *note = pointer;
    text_unref(note->brief);
    text_unref(note->text);
    text_unref(note->remedy);
}

GArray *notes_new(void)
{
    GArray *notes = g_array_new(FALSE, FALSE, sizeof(struct note));
    g_array_set_clear_func(notes, clear_note);
    return notes;
}

void notes_add(GArray *notes, struct text *brief, struct text *text, const char *remedy)
{
    g_array_append_vals(
        notes, &(struct note){.brief = brief, .text = text, .remedy = text_new(remedy)}, 1);
}

static void weigh_last_note(GArray *notes, double share)
{
    g_array_index(notes, struct note, notes->len - 1).is_slight = share < SHARE_WORTH_A_WARNING;
}

/* Records and files carry only a note's words, so those decide. */
bool note_is_warning(const struct note *note)
{
    static const char *const information[] = {
        "no cycles", "silent cycles", "rate capped", "small rings", "event added", "event removed",
        "scaled",    "two counts",    "first touch", "many blocks", "coarse",      NULL};
    return !note->is_slight && !g_strv_contains(information, note->brief->chars);
}

void notes_add_record(GArray *notes, const struct note_record *record)
{
    const char *brief = record->strings, *text = brief + strlen(brief) + 1;
    for (size_t i = 0; i < notes->len; i++)
        if (g_str_equal(notes_at(notes, i)->text->chars, text))
            return;
    notes_add(notes, text_new(brief), text_new(text), text + strlen(text) + 1);
}

void notes_add_all(GArray *notes, const GArray *others)
{
    for (size_t i = 0; i < others->len; i++) {
        const struct note *note = notes_at(others, i);
        notes_add(notes, text_ref(note->brief), text_ref(note->text), note->remedy->chars);
    }
}

void notes_add_tallies(GArray *notes, const uint64_t tallies[TALLIES],
                       const struct remedy_context *context)
{
    for (size_t i = 0; i < TALLIES; i++) {
        const struct wording *wording = &tally_wordings[i];
        if (tallies[i] && wording->brief)
            notes_add(notes, text_new(wording->brief),
                      text_format("%" PRIu64 " %s", tallies[i], wording->text),
                      tally_remedy(i, &context->setup));
    }
}

void unnamed_tally_add(struct unnamed_tally *tally, const struct text *dso, uint64_t weight)
{
    tally->weight += weight;
    for (size_t i = 0; i < UNNAMED_EXAMPLES; i++) {
        if (!tally->dsos[i] || tally->dsos[i]->id == dso->id) {
            tally->dsos[i] = dso;
            return;
        }
    }
}

void notes_add_unnamed(GArray *notes, const struct unnamed_tally unnamed[NAME_FAILURES],
                       uint64_t total_weight, const struct remedy_context *context)
{
    for (size_t failure = NAME_FOUND + 1; failure < NAME_FAILURES; failure++) {
        double share =
            unnamed[failure].weight ? (double)unnamed[failure].weight / (double)total_weight : 0;
        if (share < SHARE_WORTH_A_NOTE)
            continue;
        g_autoptr(GString) dsos = g_string_new(NULL);
        for (size_t i = 0; i < UNNAMED_EXAMPLES && unnamed[failure].dsos[i]; i++)
            g_string_append_printf(dsos, i ? ", %s" : "%s", unnamed[failure].dsos[i]->chars);
        const struct wording *wording = &failure_wordings[failure];
        g_autofree char *remedy = failure_remedy(failure, context);
        notes_add(notes, text_new(wording->brief),
                  text_format("%.1f%% of samples have no %s (%s): %s", share * 100,
                              failure == NAME_NO_LINES ? "line" : "name", dsos->str, wording->text),
                  unnamed[failure].remedy ?: remedy);
        weigh_last_note(notes, share);
    }
}

void notes_add_cut(GArray *notes, uint64_t cut_weight, uint64_t total_weight,
                   const struct remedy_context *context)
{
    double share = cut_weight ? (double)cut_weight / (double)total_weight : 0;
    g_autofree char *remedy = cut_remedy(context);
    if (share < SHARE_WORTH_A_NOTE)
        return;
    notes_add(notes, text_format("%.1f%% cut", share * 100),
              text_format("%.1f%% of stacks are cut: their outer callers are missing, and they "
                          "stand under [cut]",
                          share * 100),
              remedy);
    weigh_last_note(notes, share);
}

#define STACKS_REMEDY "choose a range in which stacks were on throughout"

void notes_add_partial_stacks(GArray *notes, double percent, uint64_t from, uint64_t to)
{
    notes_add(notes, text_new("partly without stacks"),
              text_format("only %.1f%% of this range's samples have stacks, taken between %.1f s "
                          "and %.1f s: Total, callers, trees and flame graphs show shares of those "
                          "alone; a table's Self is of all",
                          percent, clock_seconds(from), clock_seconds(to)),
              STACKS_REMEDY);
}

void notes_add_no_stacks(GArray *notes, const char *event)
{
    notes_add(notes, text_new("without stacks"),
              text_format("these samples of %s were taken without stacks, so their Total is only "
                          "their Self",
                          event),
              STACKS_REMEDY);
}

void notes_add_partial_baseline(GArray *notes, bool has_stacks)
{
    notes_add(notes, text_new("baseline lacks stacks"),
              text_new(has_stacks ? "part of the baseline was taken without stacks: its calls are "
                                    "estimated from the rest"
                                  : "the baseline was taken without stacks, so every call in this "
                                    "range looks new"),
              STACKS_REMEDY);
}

void notes_add_native_baseline(GArray *notes)
{
    notes_add(notes, text_new("baseline is native"),
              text_new("the baseline has only native frames, so every function of an interpreter "
                       "or VM looks new"),
              "compare with a snapshot, or in the native view: v on the screen, or --native");
}

void notes_add_slowdown(GArray *notes, unsigned slowdown)
{
    notes_add(notes, text_format("rate 1/%u", slowdown),
              text_format("the rate is lowered to 1/%u, to keep viewer under %d%% of one core; "
                          "shares and cores stay right",
                          slowdown, BUDGET_PERCENT),
              "give -F to fix the rate");
}
