/*
 * A recording takes its name while the run goes on, so that it outlasts a kill, and the file that
 * had the name becomes NAME.old. Until the run has ended well, all of that can be undone.
 */
#pragma once

#include "engine/base/output.h"

struct backup {
    char *old;     /* NAME.old; NULL unless the output was published */
    char *older;   /* where the earlier NAME.old waits, or NULL if there was none */
    bool had_file; /* under the name itself */
};

/* Publishes a draft from output_open_regular(). If that fails, errno is set and nothing has
 * changed. */
bool backup_publish(struct backup *backup, struct output *output);
/*
 * Keeps the output, and deletes the earlier NAME.old. Exactly one of this and backup_restore() must
 * be called, whether or not anything was published.
 */
void backup_commit(struct backup *backup, const struct output *output);
/* Puts the earlier files back. The output is removed unless it `is_worth_keeping`. Returns the name
 * that it had to take in its folder, to be freed with g_free(); or NULL. */
char *backup_restore(struct backup *backup, const struct output *output, bool is_worth_keeping);
