/* What passes between viewer and its helper, over a stream socket: a header, then `size` bytes. */
#pragma once

#include <glib.h>

#include "symbols/cursor.h"

/* The helper's argv[0], and the argument that makes it load capstone. */
#define HELPER_NAME "viewer-helper"
#define HELPER_WITH_CAPSTONE "capstone"

enum { MESSAGE_MOST_FILES = 8, MESSAGE_MOST_BYTES = 256 << 20 };

enum message_kind {
    MESSAGE_REQUEST, /* to the helper */
    MESSAGE_FORGET,  /* to the helper, and not answered */
    MESSAGE_FILE,    /* to the helper, in answer to the next one */
    MESSAGE_WANTS_FILE,
    MESSAGE_REPLY,
};

struct message_header {
    uint32_t kind, request;
    uint32_t size;
    uint32_t files; /* a bit for each position that has a descriptor attached */
    uint64_t object;
};

/* The helper's exit statuses. */
enum { HELPER_EXIT_NO_MEMORY = 70, HELPER_EXIT_UNCONFINED };

/* These write what cursor_u8(), cursor_u32(), cursor_u64() and cursor_string() read. */
static inline void message_add(GByteArray *message, const void *bytes, size_t size)
{
    g_byte_array_append(message, bytes, (guint)size);
}

static inline void message_add_u8(GByteArray *message, uint8_t value)
{
    message_add(message, &value, sizeof value);
}

static inline void message_add_u32(GByteArray *message, uint32_t value)
{
    message_add(message, &value, sizeof value);
}

static inline void message_add_u64(GByteArray *message, uint64_t value)
{
    message_add(message, &value, sizeof value);
}

static inline void message_add_string(GByteArray *message, const char *string)
{
    message_add(message, string, strlen(string) + 1);
}

/* A string that may be NULL. */
static inline void message_add_optional(GByteArray *message, const char *string)
{
    message_add_u8(message, string != NULL);
    if (string)
        message_add_string(message, string);
}

static inline const char *message_take_optional(struct cursor *in)
{
    return cursor_u8(in) ? cursor_string(in) : NULL;
}

/* NULL counts as empty. */
static inline struct cursor message_cursor(GBytes *message)
{
    size_t size = 0;
    const void *bytes = message ? g_bytes_get_data(message, &size) : NULL;
    return cursor_over(bytes, size);
}
