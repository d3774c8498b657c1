/*
 * The label `lineage`, which the first sample of each process has in viewer's own files. It is a
 * line for the process and one for each ancestor, up to the first that an earlier label has
 * described. A line is: serial, PID, start, end, user, name and command line, between tabs.
 */
#pragma once

#include "engine/formats/named_source.h"

/*
 * Returns the label, or NULL if the process is among the serial numbers in `described`, to which it
 * adds. `start` is the file's, on the records' clock. Free it with g_free().
 */
char *lineage_write(const struct identity *identity, uint64_t start, GHashTable *described);

/* Returns an empty table of a file's identities, by serial number. It holds a reference to each. */
GHashTable *lineage_table_new(void);
/*
 * Adds the label's processes to the table, with the bits of `serial_mask` flipped in their serial
 * numbers. Bad lines end it. Returns the bytes that they take.
 */
uint64_t lineage_read(const char *label, GHashTable *identities, uint64_t start,
                      uint64_t serial_mask);
/*
 * The `user_changes` of a sample with this user, which is added if new, and then adds to `cost`.
 * Both may be NULL.
 */
uint32_t lineage_find_user(struct identity *identity, const char *user, uint64_t *cost);
