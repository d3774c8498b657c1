/* From a sample's addresses to an interned stack. */
#pragma once

#include "engine/profile/profile.h"

uint32_t trace_intern(struct profile *profile, const struct thread *thread,
                      const struct sample_record *sample);
/* A stack of one frame that says why there is no other. */
uint32_t trace_intern_label(struct profile *profile, enum stack_label label);
