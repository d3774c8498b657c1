/* From a sample's addresses to interned frames and stacks. */
#pragma once

#include "engine/profile/profile.h"

struct spot trace_intern(struct profile *profile, const struct thread *thread,
                         const struct sample_record *sample);
/* A frame that says why there is no stack. */
struct spot trace_intern_label(struct profile *profile, enum stack_label label);
