/* The names of the devices that tracepoints tell of. Any thread may use them. */
#pragma once

#include <stdbool.h>

#include "engine/base/text.h"

/* A tracepoint's dev_t is the kernel's own, and not that of stat(). */
enum { DEVICE_MINOR_BITS = 20 };

static inline unsigned device_major(uint32_t device)
{
    return device >> DEVICE_MINOR_BITS;
}

static inline unsigned device_minor(uint32_t device)
{
    return device & ((1U << DEVICE_MINOR_BITS) - 1);
}

struct device_names *device_names_new(void);
void device_names_free(struct device_names *names);

/* Whether the device has been given a name, or has been asked about. */
bool device_names_has(struct device_names *names, uint32_t device);
/* Names a device, unless it has a name. With NULL that is MAJOR:MINOR. */
void device_names_add(struct device_names *names, uint32_t device, const char *name);
/* Its name, or else MAJOR:MINOR. The text is borrowed, and lasts as long as the names. */
struct text *device_names_get(struct device_names *names, uint32_t device);

typedef void device_visitor(void *context, uint32_t device, const char *name);
/* Visits each device that has a name. The visitor must not use the names. */
void device_names_visit(struct device_names *names, device_visitor *visit, void *context);
