/*
 * Chooses how many page faults each sample of `memory` stands for. The kernel's own way follows the
 * rate within a burst, and so takes next to no samples of a program that faults in bursts.
 */
#pragma once

#include "engine/capture/reader.h"

enum { FIRST_FAULT_PERIOD = 29 };

/* It starts as zeroes. */
struct fault_rate {
    uint64_t since, samples_before;
};

/* The period to go on with, after so many samples in a span at the present one. */
uint64_t fault_period_after(uint64_t period, uint64_t samples, uint64_t span);
/* Call it after each pass. */
void fault_rate_review(struct fault_rate *rate, struct reader *reader);
