/* Works out the density that each zone of a mesh is to get. */
#pragma once

#include "atlas/unwrap.h"

/* An object that is not lightmapped is unwrapped into pieces of at most this side. */
#define COARSE_SIDE 1024

typedef struct density_plan {
    ARRAY(double) zones; /* texels per metre; 0 for an empty zone */
    double main;         /* that of the zone with the most texels; a lit one, if there is any */
    double highest;      /* of the lit zones; 0 if there is none */
    bool is_even;        /* all zones are lit at one density, or none is lit */
} density_plan;

/* The caller frees its `zones`. */
density_plan densities_plan(const unwrap_order *order, const unwrap_rules *rules);
