/* The basic types that the host and the kernels share, and what every launch is told. Each folder has a
 * records.h like this one. Every member is four bytes wide, so both compilers lay the records out alike.
 *
 * A job is one kernel's work on one block, group, probe or tile. The host fills in its first members, and the
 * kernel fills in its `result`, which starts at zero. Every result counts the rays that the job traced. */
#pragma once

#ifdef __OPENCL_VERSION__
typedef struct vec2 {
    float x, y;
} vec2;
typedef struct vec3 {
    float x, y, z;
} vec3;
typedef float4 vec4;
typedef struct box {
    vec3 low, high;
} box;
typedef struct affine {
    vec3 column[3];
    vec3 translation;
} affine;
typedef uint word;
#else
#include "base/maths.h"

#include <stdint.h>

typedef struct vec4 {
    float x, y, z, w;
} vec4;
typedef uint32_t word;
#endif

/* An index that refers to nothing. */
#define NONE 0xffffffffU
/* In metres: the length of a ray without an end. Its square still fits a float. */
#define FAR_AWAY 1e18F

/* A GPU's work-group, a block of texels and a group of patches all have this many members. */
#define LANES 64
/* The work-group of a pooled kernel is smaller, since its work-items wait for each other at every ray. */
#define POOL_LANES 32
/* The width that the catalogue gives a pooled kernel, whose jobs have no work-items of their own. */
#define POOLED 0
/* In texels: the side of a block. */
#define BLOCK_SIDE 8
/* In some kernels, this many of a GPU's work-items share each texel or patch. */
#define GPU_TEAM_SIZE 8
#define TEAM_LANES (LANES * GPU_TEAM_SIZE)
/* A crew is a larger team, which has a work-group to itself. */
#define GPU_CREW_SIZE 16
#define CREW_LANES (LANES * GPU_CREW_SIZE)
/* In a wide job, each texel has a full work-group. */
#define WIDE_LANES (LANES * LANES)

/* How a kernel's work-items are put into a GPU's work-groups. */
typedef enum work_grouping {
    FULL,
    /* Lanes that run in lockstep wait for each other's branches. So a launch that leaves the device mostly
     * idle is thinned out, to work-groups of one team. */
    MAY_THIN,
    IN_CREWS,
} work_grouping;

/* The job of a kernel that needs nothing but a block. */
typedef struct block_job {
    word block;
    struct {
        word rays;
    } result;
} block_job;

/* One sweep of the radiosity solver. Sweeps are launched back to back over the same jobs, so what differs
 * between them travels with the launch. */
typedef struct sweep_record {
    word group_count;
    word solve;          /* the number of this solve */
    word number;         /* the number of this sweep, counted over all solves */
    word visits_all;     /* every group takes part, and not only the active ones */
    word propagates;     /* a patch that changes activates the groups that it links to */
    word from_black;     /* the patches gather nothing, so that bounces can be counted from zero */
    word counts_changes; /* it is the last of its batch, so the jobs report how many patches changed */
    float tolerance;     /* a smaller relative change in a patch's light is ignored */
} sweep_record;

typedef struct launch_record {
    word job_count;
    word path_count; /* of all the jobs, for a pooled kernel */
    word is_small;   /* it has too little work to fill a GPU */
    /* Work-items draw tickets for the paths of a pool, and on a processor for jobs too. The workspace sets
     * these two. */
    word first_ticket, jobs_per_ticket;
    sweep_record sweep; /* zero, except for the kernels that update the patches' light */
} launch_record;
