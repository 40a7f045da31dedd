#include "bake/integrator/progress.h"

/* Until a kind of work has been timed, a sample of it is taken to cost this many times one of the direct
 * term. */
static const double TYPICAL_COSTS[WORK_KINDS] = {
    [TERM_DIRECT] = 1, [TERM_BOUNCE] = 4, [WORK_CACHE] = 8, [WORK_PROBES] = 64};

void progress_begin_version(progress_meter *meter)
{
    meter->seconds = meter->fraction = 0;
}

void progress_add(progress_meter *meter, int kind, double seconds, double samples)
{
    meter->seconds += seconds;
    meter->rates[kind].seconds += samples > 0 ? seconds : 0;
    meter->rates[kind].samples += samples;
}

void progress_update(progress_meter *meter, const double owed[WORK_KINDS])
{
    /* The unit comes from the dearest kind that has been timed, since white walls make all paths long. */
    double unit = 0, left = 0;
    for (int kind = 0; kind < WORK_KINDS; kind++)
        if (meter->rates[kind].samples > 0)
            unit = MAX(unit, meter->rates[kind].seconds / meter->rates[kind].samples / TYPICAL_COSTS[kind]);
    for (int kind = 0; kind < WORK_KINDS; kind++) {
        const work_tally *rate = &meter->rates[kind];
        left += owed[kind] * (rate->samples > 0 ? rate->seconds / rate->samples : unit * TYPICAL_COSTS[kind]);
    }
    if (meter->seconds > 0)
        meter->fraction = MAX(meter->fraction, (float)(meter->seconds / (meter->seconds + left)));
}
