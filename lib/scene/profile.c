#include "scene/profile.h"

#include "base/clock.h"

#include <string.h>

void profile_begin_lap(bake_profile *profile)
{
    profile->lap_start = clock_seconds();
    profile->lap_kernel_start = profile->kernel_seconds;
}

void profile_end_lap(bake_profile *profile, const char *name)
{
    phase_profile *phase = profile->phases;
    while (phase < profile->phases + PROFILE_MOST_ENTRIES - 1 && phase->name &&
           strcmp(phase->name, name) != 0)
        phase++;
    double start = profile->lap_start, kernel_start = profile->lap_kernel_start;
    profile_begin_lap(profile);
    phase->name = name;
    phase->seconds += profile->lap_start - start;
    phase->kernel_seconds += profile->kernel_seconds - kernel_start;
}
