/* How every fallible function reports: it returns false or NULL and fills the caller's error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct error {
    char message[512]; /* what failed, and why */
    char remedy[512];  /* the smallest change that helps; may be empty */
    bool usage;        /* the request itself is wrong, whatever the machine */
};

/*
 * Replaces the whole error with one that has this message and no remedy. Like the next four it
 * returns false, so that a caller can `return error_set(...)`. A text that is too long is cut.
 */
bool error_set(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same, for a request that is wrong on any machine. viewer then exits with status 2. */
bool error_usage(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* As error_set(), with the text of errno after the message. */
bool error_errno(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Says, in front of an error that is already set, what it kept from being done. */
bool error_within(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds a remedy to an error that is already set. */
bool error_remedy(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For running out of descriptors or threads, which can happen anywhere and ends the program. */
_Noreturn void error_fatal(const struct error *error);
/* The handler reports the error and exits, on any thread. Without one, the program aborts. */
void error_set_fatal_handler(void (*handler)(const struct error *error));
