#include "engine/capture/fault_rate.h"

#include "engine/capture/change.h"

#define REVIEW_SPAN SECOND

enum { MOST_SAMPLES = 3000 /* a second */, SAMPLES_TO_JUDGE_BY = 1000 };

/* Primes, so as not to beat with a program's loops. */
static const uint64_t periods[] = {7, FIRST_FAULT_PERIOD, 113, 449, 1801};

uint64_t fault_period_after(uint64_t period, uint64_t samples, uint64_t span)
{
    double faults = (double)samples * (double)period / clock_seconds(MAX(span, REVIEW_SPAN / 4));
    bool may_fall = span >= REVIEW_SPAN;
    if (!may_fall && samples < SAMPLES_TO_JUDGE_BY)
        return period;
    for (size_t i = 0; i + 1 < G_N_ELEMENTS(periods); i++) {
        double rate = faults / (double)periods[i];
        if (periods[i] < period ? may_fall && rate < MOST_SAMPLES / 2.0 : rate <= MOST_SAMPLES)
            return periods[i];
    }
    return periods[G_N_ELEMENTS(periods) - 1];
}

void fault_rate_review(struct fault_rate *rate, struct reader *reader)
{
    const struct capture *capture = reader_capture(reader);
    uint64_t now = reader_reached(reader), samples = reader_fault_samples(reader);
    bool is_ours = capture_holds(capture, HOLDS_PAGES) && !capture->request.frequency &&
                   !capture->request.period;
    if (is_ours && rate->since) {
        uint64_t span = now - rate->since;
        uint64_t period =
            fault_period_after(capture->fault_period, samples - rate->samples_before, span);
        if (period != capture->fault_period)
            change_fault_period(reader, period);
        else if (span < REVIEW_SPAN)
            return;
    }
    *rate = (struct fault_rate){.since = is_ours ? reader_reached(reader) : 0,
                                .samples_before = reader_fault_samples(reader)};
}
