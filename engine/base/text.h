/*
 * Immutable, shared text that is safe to print. Names from other programs become texts as they
 * enter the profile, so that nothing downstream has to distrust them.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

struct text {
    uint64_t id; /* a hash of the characters: equal texts have equal ids */
    atomic_uint references;
    char chars[];
};

/*
 * Returns a copy with one reference, which is the caller's. Bytes that are not printable UTF-8
 * (controls, C1, direction overrides) are spelled `\xNN`.
 */
struct text *text_new(const char *foreign);
/* The same for a formatted string. */
struct text *text_format(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Takes a reference and returns the text. It accepts NULL, and any thread may call it. */
struct text *text_ref(struct text *text);
/* Drops a reference, and frees the text with the last. It accepts NULL, from any thread. */
void text_unref(struct text *text);
/* Stores `owned` in `slot` and releases what was there. */
void text_replace(struct text **slot, struct text *owned);

/* The memory of all the texts that there are now. */
size_t text_total_bytes(void);
/* A text's memory, divided among those that hold it. 0 for NULL. */
size_t text_share(const struct text *text);

typedef struct text Text;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Text, text_unref)
