#include "atlas/sheets.h"

#include "base/parallel.h"

#include <xxhash.h>

/* The cosine of 45 degrees. Faces that meet at a sharper edge see different things from behind. */
#define CREASE_COSINE 0.7F
/* A closed shell is a sheet with two faces, and no solid, if its volume is under this fraction of the
 * unsigned volumes of the cones that it is summed from. */
#define LEAST_SOLID_VOLUME 1e-5

enum {
    /* An edge looks for its other half among this many that start where it ends. */
    MOST_EDGES_TRIED = 64
};

uint32_t *forest_create(size_t count)
{
    uint32_t *parents = NEW(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        parents[i] = i;
    return parents;
}

uint32_t forest_root(uint32_t *parents, uint32_t item)
{
    while (parents[item] != item)
        item = parents[item] = parents[parents[item]];
    return item;
}

void forest_join(uint32_t *parents, uint32_t item, uint32_t other)
{
    uint32_t root = forest_root(parents, item), other_root = forest_root(parents, other);
    parents[MAX(root, other_root)] = MIN(root, other_root);
}

static uint32_t *shells_find(const surface *shape)
{
    uint32_t *parents = forest_create(shape->point_count), *shells = NEW(uint32_t, shape->triangle_count);
    for (uint32_t corner = 0; corner < 3 * shape->triangle_count; corner++)
        forest_join(parents, shape->points[corner], shape->points[corner - corner % 3]);
    for (size_t triangle = 0; triangle < shape->triangle_count; triangle++)
        shells[triangle] = forest_root(parents, shape->points[3 * triangle]);
    free(parents);
    return shells;
}

typedef struct shell_sums {
    uint64_t open_edges; /* a hash to which an edge and its reverse add opposite amounts */
    double volume, cones;
    vec3 apex;
    bool has_apex;
} shell_sums;

static uint64_t edge_hash(uint32_t from, uint32_t to)
{
    uint64_t pair = (uint64_t)from << 32 | to;
    return XXH3_64bits(&pair, sizeof pair);
}

static bool *solids_find(const surface *shape, const uint8_t *sides, const uint32_t *shells)
{
    shell_sums *sums = NEW(shell_sums, shape->point_count);
    for (uint32_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        if (sides[triangle] & SIDES_SEE_THROUGH)
            continue;
        shell_sums *shell = &sums[shells[triangle]];
        for (uint32_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++) {
            uint32_t from = shape->points[corner], to = shape->points[corner_next(corner)];
            shell->open_edges += edge_hash(from, to) - edge_hash(to, from);
        }
        const surface_face *face = &shape->faces[triangle];
        vec3 corner = shape->positions[3 * (size_t)triangle];
        if (!shell->has_apex)
            shell->apex = corner, shell->has_apex = true;
        shell->volume += (double)face->area * vec3_dot(face->normal, vec3_subtract(corner, shell->apex));
        shell->cones += (double)face->area * vec3_length(vec3_subtract(corner, shell->apex));
    }
    bool *is_solid = NEW(bool, shape->point_count);
    for (uint32_t shell = 0; shell < shape->point_count; shell++)
        is_solid[shell] =
            !sums[shell].open_edges && sums[shell].volume > LEAST_SOLID_VOLUME * sums[shell].cones;
    free(sums);
    return is_solid;
}

static bool triangle_is_in_sheet(const surface *shape, const uint8_t *sides, uint32_t triangle)
{
    return (sides[triangle] & SIDES_DOUBLE) && shape->faces[triangle].area > 0;
}

/* Returns a forest over the triangles, with a tree for each sheet. */
static uint32_t *triangles_join(const surface *shape, const uint8_t *sides)
{
    uint32_t *parents = forest_create(shape->triangle_count);
    /* The edges that start at each point are a linked list, in which 0 ends and any other is 1 + an edge. */
    uint32_t *latest = NEW(uint32_t, shape->point_count);
    uint32_t *earlier = NEW(uint32_t, 3 * (size_t)shape->triangle_count);
    for (uint32_t edge = 0; edge < 3 * shape->triangle_count; edge++) {
        if (!triangle_is_in_sheet(shape, sides, edge / 3))
            continue;
        uint32_t from = shape->points[edge], link = latest[shape->points[corner_next(edge)]];
        for (int tried = 0; link && tried < MOST_EDGES_TRIED; tried++, link = earlier[link - 1]) {
            uint32_t other = (link - 1) / 3;
            if (shape->points[corner_next(link - 1)] == from && sides[other] == sides[edge / 3] &&
                vec3_dot(shape->faces[other].normal, shape->faces[edge / 3].normal) > CREASE_COSINE)
                forest_join(parents, edge / 3, other);
        }
        earlier[edge] = latest[from];
        latest[from] = edge + 1;
    }
    free(earlier);
    free(latest);
    return parents;
}

static void sheets_list(sheet_set *set, const surface *shape, const uint8_t *sides)
{
    uint32_t *parents = triangles_join(shape, sides), count = 0;
    set->owners = NEW(uint32_t, shape->triangle_count);
    for (uint32_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        set->owners[triangle] = SURFACE_NONE;
        if (!triangle_is_in_sheet(shape, sides, triangle))
            continue;
        uint32_t root = forest_root(parents, triangle); /* the sheet's first triangle */
        set->owners[triangle] = root == triangle ? count++ : set->owners[root];
    }
    free(parents);
    ARRAY_RESIZE(set->sheets, count);
    for (uint32_t triangle = 0; triangle < shape->triangle_count; triangle++)
        if (set->owners[triangle] != SURFACE_NONE)
            set->sheets.items[set->owners[triangle]].count++;

    uint32_t total = 0;
    for (sheet *part = set->sheets.items; part < set->sheets.items + set->sheets.count; part++)
        part->first = total, total += part->count, part->count = 0;
    ARRAY_RESIZE(set->triangles, total);
    for (uint32_t triangle = 0; triangle < shape->triangle_count; triangle++) {
        if (set->owners[triangle] == SURFACE_NONE)
            continue;
        sheet *part = &set->sheets.items[set->owners[triangle]];
        set->triangles.items[part->first + part->count++] = triangle;
        part->area += shape->faces[triangle].area;
    }
}

typedef struct sheet_search {
    sheet_set set;
    const surface *shape;
    const uint8_t *sides;
} sheet_search;

static void search_run(void *context, size_t half)
{
    sheet_search *search = context;
    if (half == 0) {
        sheets_list(&search->set, search->shape, search->sides);
        return;
    }
    search->set.shells = shells_find(search->shape);
    search->set.is_solid = solids_find(search->shape, search->sides, search->set.shells);
}

sheet_set sheets_find(const surface *shape, const uint8_t *sides)
{
    sheet_search search = {.shape = shape, .sides = sides};
    parallel_run_if(shape->triangle_count > TRIANGLES_PER_TASK, 2, search_run, &search);
    return search.set;
}

void sheets_free(sheet_set *set)
{
    ARRAY_FREE(set->sheets);
    ARRAY_FREE(set->triangles);
    free(set->owners);
    free(set->shells);
    free(set->is_solid);
}
