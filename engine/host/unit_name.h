/* What people call a cgroup. */
#pragma once

#include "engine/base/text.h"

/* The pod, container or systemd unit that the path stands for; failing that, its last part. */
struct text *unit_name(const char *path);
