/* V8 does not record the class of a method, so that is found in the script's source. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct v8_classes {
    GArray *members;  /* in the order of the source */
    GPtrArray *names; /* of the classes */
    size_t size;      /* roughly, in bytes */
};

/* Scans a source in UTF-16. Where its brackets or quotes do not pair up, it finds no classes. */
void v8_classes_init(struct v8_classes *classes, const uint16_t *source, int32_t length);
void v8_classes_destroy(struct v8_classes *classes);
/* The class of the method whose parameters open at `position`. NULL if none, or it has no name. */
const char *v8_classes_find(const struct v8_classes *classes, int32_t position);
