/* One attempt to lay out a scene: what each object is, which keep their rectangles, and the rules for the
 * rest. */
#pragma once

#include "atlas/classes.h"
#include "scene/scene.h"

/* All NULL for an empty slot, or an object with no surface. */
typedef struct plan_seat {
    const scene_object *object;
    blob *backs; /* those that get texels */
    scale_class *kind;
    class_unwrap *unwrap;      /* once it is known */
    const layout_object *kept; /* from the basis, if the object stays where it is */
    /* Its lightmapped surface, with lengths multiplied by the density scales. */
    surface_extent lit, lit_ground;
    double largest_scale; /* of those; 0 if nothing is lightmapped */
} plan_seat;

typedef struct plan {
    const scene *snapshot;
    const scene_settings *settings;
    unwrap_rules rules;
    ARRAY(plan_seat) seats; /* by slot */
    const layout *basis;    /* whose pages go on, or NULL */
    /* Objects of the basis that have gained pieces for backs, which have no places yet. The plan holds them.
     */
    ARRAY(layout_object *) extended;
    /* The density that the last search found, over its first guess; 0 if there has been none. */
    double guess_correction;
} plan;

/* The lightmapped surface, with lengths multiplied by the density scales. */
typedef struct plan_totals {
    size_t objects;
    double area;
    double widest;      /* of any triangle */
    double square_side; /* that any object needs */
    double ground_area; /* left out of the others, where ground dwarfs the rest and the density is chosen */
} plan_totals;

static inline bool seat_is_lit(const plan_seat *seat)
{
    return seat->largest_scale > 0;
}

/* Fills in the measures of a seat that has its object and its class. */
void seat_measure(plan_seat *seat, const scene *snapshot);
plan_totals plan_total(const plan *intent);
/* Texels of surface, or of squares, that the rules ask for. */
double plan_texels(const plan *intent, const plan_totals *totals);
/* Sets the density and what follows from it. */
void plan_set_density(plan *intent, float density);
/* Sets the density of ground, which follows from the seats alone. */
void plan_set_ground_density(plan *intent);
/* Makes it a plan from scratch. */
void plan_keep_nothing(plan *intent);

/* Unwraps and places what is not kept. Refuses a layout past the limits, but knows nothing of `max_pages`. */
status plan_build(plan *intent, layout **built, error *err);
/* The same from scratch, at a density that suits the scene and fits `max_pages`. */
status plan_build_choosing(plan *intent, layout **built, error *err);
/* Refuses a layout with more pages than `max_pages`. */
status plan_check_budget(const plan *intent, const layout *built, error *err);
/* Whether edits have made the scene far too large for the density that was chosen for it. */
bool plan_has_outgrown_density(const plan *intent);
/* Whether a scene that was given the first density should be laid out again to get the second. */
bool densities_are_far_apart(double a, double b);
/* Estimates whether plan_build_choosing() would find a density that far from the plan's, and unwraps nothing.
 */
bool plan_density_seems_far_off(const plan *intent);

/* Takes `saved` as the basis, and keeps from it the objects that have not changed. */
void plan_adopt(plan *intent, const layout *saved);
/* The same for a layout of this very scene: objects that are not lightmapped are kept too, and so are the
 * warnings about UVs. */
void plan_resume(plan *intent, const layout *saved);
void plan_warn(const plan *intent, layout *built);
