/* Finds the bright parts of a textured emitter. Each triangle gets a quadtree whose cells are cut wherever
 * its emission is uneven, and the kernels sample the cells by their light. The trees are in barycentric
 * coordinates, so they hold wherever the mesh is placed. */
#pragma once

#include "bake/dispatch/allocator.h"
#include "bake/scene/image_pyramid.h"

/* A texture that multiplies a material's emission. */
typedef struct emission_factor {
    const scene_image *image; /* NULL if there is none */
    texture_record texture;
    pixel_measure measure;
} emission_factor;

enum {
    FACTOR_COLOR,    /* the emissive texture */
    FACTOR_COVERAGE, /* the alpha of a masked or blended material's base colour */
    FACTOR_COUNT
};

/* A run of a mesh's triangles that have one emitting material. */
typedef struct emission_source {
    const scene_mesh *mesh;
    range triangles;
    emission_factor factors[FACTOR_COUNT];
} emission_source;

/* Fills in the factors, and returns whether there are any. */
bool emission_source_set_material(emission_source *source, const scene *snapshot,
                                  const scene_material *material, const material_record *record);
/* Returns a hash of all that the distribution depends on. The emission's strength is no part of that. */
content_hash emission_source_key(const emission_source *source);

typedef struct emitting_triangle {
    uint32_t triangle;
    word root;          /* as in an emitter_record */
    float mean;         /* of the factors' product over the triangle */
    vec3 least_weights; /* no point that emits has a smaller barycentric weight */
} emitting_triangle;

typedef struct emission_distribution {
    ARRAY(emitting_triangle) triangles; /* the black ones are left out */
    range nodes;
} emission_distribution;

emission_distribution *emission_distribution_create(allocator *memory, const emission_source *source,
                                                    pyramid_cache *pyramids);
void emission_distribution_destroy(allocator *memory, emission_distribution *distribution);
