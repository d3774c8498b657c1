#include "engine/capture/devices.h"

#include "engine/host/kernel.h"
#include "engine/model/device_names.h"
#include "engine/model/fields.h"

static char *read_attribute(uint32_t device, const char *attribute)
{
    g_autofree char *path = g_strdup_printf("/sys/dev/block/%u:%u/%s", device_major(device),
                                            device_minor(device), attribute);
    return kernel_read(path);
}

/* NULL for what is no block device, such as the number that a tmpfs is given. */
static char *read_name(uint32_t device)
{
    char *mapper_name = read_attribute(device, "dm/name");
    if (mapper_name)
        return g_strchomp(mapper_name);
    g_autofree char *uevent = read_attribute(device, "uevent");
    const char *name = uevent ? strstr(uevent, "DEVNAME=") : NULL;
    if (!name)
        return NULL;
    name += strlen("DEVNAME=");
    return g_strndup(name, strcspn(name, "\n"));
}

void devices_name(const struct kinds *kinds, const struct sample_record *sample)
{
    const struct event_kind *kind = kinds_at(kinds, sample->event);
    for (size_t i = 0; i < MAX_DEVICE_FIELDS && kind->device_fields[i]; i++) {
        uint64_t device;
        if (!field_number(kind->device_fields[i], sample, &device) ||
            device_names_has(kinds->devices, (uint32_t)device))
            continue;
        g_autofree char *name = read_name((uint32_t)device);
        device_names_add(kinds->devices, (uint32_t)device, name);
    }
}
