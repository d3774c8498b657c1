/*
 * The label `lineage`, which the first sample of each process has in viewer's own files. It is a
 * line for the process and one for each ancestor, up to the first that an earlier label has
 * described. A line is: serial, PID, start, end, user, name and command line, between tabs.
 */
#pragma once

#include "engine/formats/named_source.h"

/*
 * Returns the label, or NULL if the process is among `described`, to which it adds. `start` is the
 * file's, on the records' clock. Free it with g_free().
 */
char *lineage_write(const struct identity *identity, uint64_t start, GHashTable *described);

/* Returns an empty table of a file's identities, by serial number. It holds a reference to each. */
GHashTable *lineage_table_new(void);
/* Adds the label's processes to the table, and charges the file for them. Bad lines end it. */
void lineage_read(const char *label, GHashTable *identities, struct named_source *named);
/* The `user_changes` of a sample with this user, which is added if new. Both may be NULL. */
uint32_t lineage_find_user(struct identity *identity, const char *user, struct named_source *named);
