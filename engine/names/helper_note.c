#include "engine/names/helper_note.h"

#include "symbols/helper.h"

void helper_note_keep(struct helper_note *note, const char *trouble, const char *what,
                      const char *outcome)
{
    if (!trouble || note->text)
        return;
    if (helper_never_started(trouble)) {
        note->text = text_format("the helper process %s, so %s", trouble, outcome);
        note->remedy = "let viewer execute its own program, start one more process and install a "
                       "seccomp filter";
    } else {
        note->text =
            text_format("the helper process %s while it read %s, so %s", trouble, what, outcome);
        note->remedy = "the file may be damaged or too large; a new helper reads the other files";
    }
}

void helper_note_add(const struct helper_note *note, const char *brief, GArray *notes)
{
    if (note->text)
        notes_add(notes, text_new(brief), text_ref(note->text), note->remedy);
}

void helper_note_destroy(struct helper_note *note)
{
    text_unref(note->text);
}
