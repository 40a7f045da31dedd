/* Where a baker's time has gone, since it was made. This is plain data, and its names are constants. */
#pragma once

#include <stdint.h>

#define PROFILE_MOST_ENTRIES 64

/* The times are the device's own, from OpenCL's events. */
typedef struct kernel_profile {
    const char *name;
    uint64_t launches, rays;
    double seconds, longest_seconds;
} kernel_profile;

/* A phase is one kind of step of the bake. Its time is the wall clock's, so it includes its kernels'. */
typedef struct phase_profile {
    const char *name;
    double seconds, kernel_seconds;
} phase_profile;

/* An entry without a name is unused. */
typedef struct bake_profile {
    kernel_profile kernels[PROFILE_MOST_ENTRIES];
    phase_profile phases[PROFILE_MOST_ENTRIES];
    double kernel_seconds;              /* of all kernels together */
    double lap_start, lap_kernel_start; /* the clock, and `kernel_seconds`, when the present lap began */
} bake_profile;

void profile_begin_lap(bake_profile *profile);
/* Adds the present lap to a phase, and begins the next. */
void profile_end_lap(bake_profile *profile, const char *name);
