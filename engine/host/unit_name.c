#include "engine/host/unit_name.h"

#include <string.h>

enum {
    CONTAINER_ID = 64,
    POD_ID = 32 /* or more, with dashes */,
    SHORT_CONTAINER_ID = 12,
    SHORT_POD_ID = 8
};

/* As in "ID", "docker-ID.scope" or "cri-containerd-ID.scope". */
static const char *container_in(const char *part)
{
    const char *id = strrchr(part, '-') ? strrchr(part, '-') + 1 : part;
    return strspn(id, "0123456789abcdef") == CONTAINER_ID && !strstr(part, "conmon") ? id : NULL;
}

/* As in "podID" or "kubepods-burstable-podID.slice". */
static const char *pod_in(const char *part)
{
    const char *pod = g_strrstr(part, "pod");
    return pod && pod[strlen("pod")] != '-' &&
                   strspn(pod + strlen("pod"), "0123456789abcdef-_") >= POD_ID
               ? pod + strlen("pod")
               : NULL;
}

struct text *unit_name(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    const char *pod = NULL, *container = NULL, *unit = NULL, *last = "/";
    for (char **part = parts; *part; part++) {
        pod = pod_in(*part) ?: pod;
        container = container_in(*part) ?: container;
        if (g_str_has_suffix(*part, ".service") || g_str_has_suffix(*part, ".scope"))
            unit = *part;
        if (g_str_has_prefix(*part, "lxc.payload."))
            return text_format("lxc:%s", *part + strlen("lxc.payload."));
        last = **part ? *part : last;
    }
    if (pod)
        return text_format("pod:%.*s%s%.*s", SHORT_POD_ID, pod, container ? "/" : "",
                           SHORT_CONTAINER_ID, container ?: "");
    return container ? text_format("container:%.*s", SHORT_CONTAINER_ID, container)
                     : text_new(unit ?: last);
}
