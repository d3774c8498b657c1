/*
 * The tuner keeps a run's events fit for the machine without being asked. It opens them anew when
 * the default event stays silent, when viewer costs too much, and when CPUs come or go.
 */
#pragma once

#include "engine/capture/governor.h"
#include "engine/capture/reader.h"

struct tuner {
    struct governor governor;
    int hotplug; /* readable when the kernel tells of CPUs or modules; or -1 */
    uint64_t next_counter_check;
    bool has_noted_multiplexing;
};

/* Call it before the events are opened, so that no CPU comes unheard. */
void tuner_init(struct tuner *tuner);
void tuner_destroy(struct tuner *tuner);
/*
 * Call it after each pass, saying whether `hotplug` was readable. False if the events do not run
 * any more.
 */
bool tuner_review(struct tuner *tuner, struct reader *reader, bool has_hotplug_news);
