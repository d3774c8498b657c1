/* How every fallible function reports: it returns false or NULL and fills the caller's error. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct error {
    char message[512]; /* what failed, and why */
    char remedy[512];  /* the smallest change that helps; may be empty */
    bool usage;        /* the request itself is wrong, whatever the machine */
};

/* All of these return false, so that a caller can `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_usage(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends the text of errno to the message. */
bool error_errno(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Says, in front of an error that is already set, what it kept from being done. */
bool error_within(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds a remedy to an error that is already set. */
bool error_remedy(struct error *error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For running out of descriptors or threads, which can happen anywhere and ends the program. */
_Noreturn void error_fatal(const struct error *error);
/* The handler reports the error and exits, on any thread. Without one, the program aborts. */
void error_set_fatal_handler(void (*handler)(const struct error *error));
