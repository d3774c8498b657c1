/* What the user is told of runtimes whose frames are missing or approximate. */
#include "engine/model/notes.h"
#include "engine/runtimes/runtime_file.h"

static bool has_note(const GArray *notes, const struct text *text)
{
    for (size_t i = 0; i < notes->len; i++)
        if (g_array_index(notes, struct note, i).text->id == text->id)
            return true;
    return false;
}

static void add_error_note(GArray *notes, const struct runtime_type *type,
                           const struct error *error)
{
    g_autoptr(Text) text =
        text_format("%s's functions are not shown: %s", type->name, error->message);
    if (!has_note(notes, text))
        notes_add(notes, text_format("no %s frames", type->name), text_ref(text), error->remedy);
}

static void add_approximation_note(GArray *notes, const struct runtime_file *file)
{
    g_autoptr(Text) text = text_format(
        "%s's functions are approximate: they are sampled apart, as the event 'approximate', which "
        "has no native or kernel frames and gives very brief calls to their callers; %s",
        file->type->name, file->error.message);
    if (!has_note(notes, text))
        notes_add(notes, text_format("%s approximate", file->type->name), text_ref(text),
                  file->error.remedy);
}

void runtimes_add_notes(const struct runtimes *runtimes, GArray *notes)
{
    if (runtimes->refused_type) {
        struct error refusal;
        error_set(&refusal, "viewer may not read the memory of process %d", runtimes->refused_pid);
        error_remedy(&refusal, "run viewer as root, or give it CAP_SYS_PTRACE");
        add_error_note(notes, runtimes->refused_type, &refusal);
    }
    for (size_t i = 0; i < runtimes->files->len; i++) {
        const struct runtime_file *file = runtimes->files->pdata[i];
        if (file->is_approximated)
            add_approximation_note(notes, file);
        else if (file->has_samples && file->state == FILE_EXAMINED && !file->build &&
                 *file->error.message)
            add_error_note(notes, file->type, &file->error);
    }
    for (size_t i = 0; i < runtimes->processes->len; i++) {
        const struct runtime *runtime = runtimes->processes->pdata[i];
        const struct runtime_type *type = runtime->type;
        const struct error *error = type && type->trouble ? type->trouble(runtime->instance) : NULL;
        if (error)
            add_error_note(notes, type, error);
    }
}
