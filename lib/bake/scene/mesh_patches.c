#include "bake/scene/mesh_patches.h"

#include "bake/scene/sample_points.h"
#include "base/hash_map.h"
#include "base/parallel.h"

#include <string.h>

/* In texels: the side of a patch. Indirect light seldom has finer detail, and a patch's 64 links then cost
 * less than two rays a texel. */
#define PATCH_TEXELS 6.0F
/* A small shape gets smaller patches, to have FEWEST_CELLS along its longest side, but none under
 * SMALLEST_PATCH_TEXELS. */
#define FEWEST_CELLS 10.0F
#define SMALLEST_PATCH_TEXELS 3.0F
/* Three coordinates of this many bits, and the facing, fit a 64-bit key. */
#define MORTON_BITS 20
#define MOST_CELLS (1 << MORTON_BITS)
/* The cells are shifted by this fraction of one, so that a wall on a round coordinate does not lie between
 * two. */
#define CELL_SHIFT 0.0137F
/* Parallel surfaces in one cell, such as shelves, get up to this many patches. */
#define MOST_LAYERS 4
/* A neighbour is at most this many patch sizes away, and is turned by no more than this cosine allows. */
#define NEIGHBOUR_REACH 2.4F
#define LEAST_NEIGHBOUR_COSINE 0.3F
/* The last few neighbours stand in front of the patch, and are turned further, up to this cosine. They serve
 * the rim of a surface whose own patches are all hidden, such as the underside of a cornice that runs into
 * its wall. */
#define TURNED_NEIGHBOURS 3
#define LEAST_TURNED_COSINE (-0.5F)

typedef struct cell {
    int32_t at[3];
    int32_t unused;
} cell;

typedef struct cluster {
    cell place;
    uint32_t facing;    /* the nearest of the six axis directions, plus 6 on a back that has a twin */
    uint32_t next;      /* in its cell, or NONE */
    vec3 point, normal; /* of its first sample point, and later of its central one */
    vec3 sum;
    uint32_t count, seen, mesh_patch;
    float nearest;
    mesh_patch_record record;
} cluster;

/* The cells are dealt out to tasks, in cubes of 2^DEALT_BITS a side. A cell's clusters depend on its own
 * sample points alone. */
#define DEALT_BITS 2
#define POINTS_PER_TASK 32768
#define MOST_TASKS 32
#define NO_TASK UINT8_MAX

/* The cells of one task. */
typedef struct cell_share {
    ARRAY(cluster) clusters;
    hash_map cells; /* to 1 + the cell's first cluster */
    index_array points;
} cell_share;

typedef struct gathering {
    const triangle_record *triangles;
    sample_point_record *points;
    size_t point_count;
    vec3 low, cell_size, cell_counts;
    float texel_size, patch_size;
    uint8_t *tasks; /* by sample point; NO_TASK if it has no triangle */
    ARRAY(cell_share) shares;
    mesh_patch_record *records;
} gathering;

static content_hash cell_key(cell place)
{
    content_hash key;
    memcpy(key.bytes, &place, sizeof place);
    return key;
}

static cell cell_at(const gathering *all, vec3 point)
{
    cell place = {0};
    for (int axis = 0; axis < 3; axis++) {
        float at = (point.axis[axis] - all->low.axis[axis]) / all->cell_size.axis[axis] + CELL_SHIFT;
        place.at[axis] = (int32_t)CLAMP(at, 0, all->cell_counts.axis[axis] - 1);
    }
    return place;
}

static uint8_t cell_task(const gathering *all, cell place)
{
    const uint32_t golden = 0x9e3779b9U;
    uint32_t mixed = 0;
    for (int axis = 0; axis < 3; axis++)
        mixed = (mixed + ((uint32_t)place.at[axis] >> DEALT_BITS)) * golden;
    return (uint8_t)((uint64_t)mixed * all->shares.count >> 32);
}

static uint32_t facing_of(vec3 normal)
{
    /* Unequal weights keep a slope of exactly 45 degrees in one bin. */
    vec3 size = vec3_make(fabsf(normal.x), 1.02F * fabsf(normal.y), 1.01F * fabsf(normal.z));
    uint32_t axis = size.x > MAX(size.y, size.z) ? 0 : size.y > size.z ? 1 : 2;
    return 2 * axis + (normal.axis[axis] < 0);
}

static bool cluster_holds(const gathering *all, const cluster *group, vec3 point, vec3 normal)
{
    vec3 apart = vec3_subtract(point, group->point);
    float height = fabsf(vec3_dot(apart, group->normal)) - 0.5F * all->texel_size;
    vec3 turn = vec3_subtract(normal, group->normal);
    return height <= 0 || height * height <= 0.5F * vec3_dot(turn, turn) * vec3_dot(apart, apart);
}

/* `guess` is the cluster of the previous sample point, which usually serves. */
static uint32_t cluster_find(const gathering *all, cell_share *own, vec3 point, vec3 normal, bool is_back,
                             uint32_t guess)
{
    cell place = cell_at(all, point);
    uint32_t facing = facing_of(normal) + (is_back ? 6 : 0), layers = 0;
    const cluster *before = guess == NONE ? NULL : &own->clusters.items[guess];
    if (before && before->facing == facing && memcmp(&before->place, &place, sizeof place) == 0 &&
        cluster_holds(all, before, point, normal))
        return guess;

    hash_entry *entry = hash_map_insert(&own->cells, cell_key(place));
    for (uint32_t i = entry->number - 1; i != NONE; i = own->clusters.items[i].next) {
        const cluster *group = &own->clusters.items[i];
        if (group->facing == facing && (cluster_holds(all, group, point, normal) || ++layers == MOST_LAYERS))
            return i;
    }
    ARRAY_PUSH(own->clusters,
               (cluster){place, facing, entry->number - 1, point, normal, .nearest = INFINITY});
    entry->number = (uint32_t)own->clusters.count;
    return entry->number - 1;
}

/* The sample point nearest to the mean becomes the centre, and the others are spread through the cluster. */
static void cluster_add_point(const gathering *all, cluster *group, const sample_point_record *point,
                              uint32_t index)
{
    const triangle_record *triangle = &all->triangles[point->triangle];
    vec3 position = sample_point_blend(point, triangle->corners);
    vec3 apart = vec3_subtract(position, vec3_scale(group->sum, 1 / (float)group->count));
    float distance = vec3_dot(apart, apart) +
                     (point->mesh_patch & SAMPLE_POINT_OUTSIDE ? all->patch_size * all->patch_size : 0);
    if (distance < group->nearest || !group->seen) {
        group->nearest = distance, group->record.sample_points[0] = index;
        group->point = position, group->normal = triangle->face;
    }
    for (uint32_t i = 1; i < PATCH_SAMPLE_POINTS; i++)
        if (group->seen == (uint64_t)(2 * i - 1) * group->count / (2 * (uint64_t)(PATCH_SAMPLE_POINTS - 1)))
            group->record.sample_points[i] = index;
    group->seen++;
}

/* The nearest patches so far, in order. */
typedef struct shortlist {
    word mesh_patches[PATCH_NEIGHBOURS];
    float distances[PATCH_NEIGHBOURS], limit; /* squared */
    size_t count;
} shortlist;

static void shortlist_add(shortlist *list, uint32_t mesh_patch, float distance)
{
    if (distance >= list->limit)
        return;
    size_t to = MIN(list->count, PATCH_NEIGHBOURS - 1);
    list->count = to + 1;
    for (; to > 0 && list->distances[to - 1] > distance; to--)
        list->distances[to] = list->distances[to - 1], list->mesh_patches[to] = list->mesh_patches[to - 1];
    list->distances[to] = distance, list->mesh_patches[to] = mesh_patch;
    if (list->count == PATCH_NEIGHBOURS)
        list->limit = list->distances[PATCH_NEIGHBOURS - 1];
}

static void neighbours_find(const gathering *all, cluster *group)
{
    float reach = NEIGHBOUR_REACH * all->patch_size;
    shortlist alike = {.limit = reach * reach}, turned = alike;
    const int32_t *at = group->place.at;
    for (int around = 0; around < 27; around++) {
        cell place = {{at[0] + around % 3 - 1, at[1] + around / 3 % 3 - 1, at[2] + around / 9 - 1}, 0};
        const cell_share *owner = &all->shares.items[cell_task(all, place)];
        const hash_entry *entry = hash_map_find(&owner->cells, cell_key(place));
        for (uint32_t i = entry ? entry->number - 1 : NONE; i != NONE; i = owner->clusters.items[i].next) {
            const cluster *other = &owner->clusters.items[i];
            vec3 apart = vec3_subtract(other->point, group->point);
            float height = vec3_dot(apart, group->normal);
            float cosine = vec3_dot(other->normal, group->normal);
            if (other != group && cosine > LEAST_NEIGHBOUR_COSINE)
                shortlist_add(&alike, other->mesh_patch, vec3_dot(apart, apart) + height * height);
            else if (cosine > LEAST_TURNED_COSINE && cosine <= LEAST_NEIGHBOUR_COSINE && height > 0)
                shortlist_add(&turned, other->mesh_patch, vec3_dot(apart, apart));
        }
    }
    word *neighbours = memset(group->record.neighbours, 0xff, sizeof group->record.neighbours);
    size_t own = MIN(alike.count, PATCH_NEIGHBOURS - MIN(turned.count, TURNED_NEIGHBOURS));
    memcpy(neighbours, alike.mesh_patches, own * sizeof(word));
    memcpy(neighbours + own, turned.mesh_patches, MIN(turned.count, TURNED_NEIGHBOURS) * sizeof(word));
}

typedef struct ranking {
    uint64_t key;
    cluster *group; /* those with equal keys are of one cell, and so of one array */
} ranking;

static int ranking_compare(const void *left, const void *right)
{
    const ranking *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->group > b->group) - (a->group < b->group);
}

/* This is Morton order, but by facing within each cube of 8 x 8 x 8 cells, so a group is mostly one side of
 * one wall. */
static uint64_t cluster_rank(const cluster *group)
{
    const int fine_bits = 9, facing_bits = 4;
    const int32_t *at = group->place.at;
    uint64_t morton = 0;
    for (int bit = 0; (at[0] | at[1] | at[2]) >> bit; bit++)
        for (int axis = 0; axis < 3; axis++)
            morton |= (uint64_t)(at[axis] >> bit & 1) << (3 * bit + axis);
    uint64_t coarse = morton >> fine_bits << facing_bits | group->facing;
    return coarse << fine_bits | (morton & ((1U << fine_bits) - 1));
}

/* Returns how many there are. */
static size_t clusters_number(const gathering *all)
{
    ARRAY(ranking) order = {0};
    for (const cell_share *own = all->shares.items; own < all->shares.items + all->shares.count; own++)
        for (size_t i = 0; i < own->clusters.count; i++)
            ARRAY_PUSH(order, (ranking){cluster_rank(&own->clusters.items[i]), &own->clusters.items[i]});
    if (order.count)
        qsort(order.items, order.count, sizeof *order.items, ranking_compare);
    for (uint32_t mesh_patch = 0; mesh_patch < order.count; mesh_patch++)
        order.items[mesh_patch].group->mesh_patch = mesh_patch;
    free(order.items);
    return order.count;
}

static gathering gathering_begin(const triangle_record *triangles, box bounds, float texel_size)
{
    gathering all = {.triangles = triangles, .low = bounds.low, .texel_size = texel_size};
    vec3 size = box_size(bounds);
    all.patch_size = CLAMP(vec3_largest(size) / FEWEST_CELLS, SMALLEST_PATCH_TEXELS * texel_size,
                           PATCH_TEXELS * texel_size);
    for (int axis = 0; axis < 3; axis++) {
        all.cell_counts.axis[axis] = CLAMP(roundf(size.axis[axis] / all.patch_size), 1, MOST_CELLS);
        all.cell_size.axis[axis] = MAX(size.axis[axis] / all.cell_counts.axis[axis], texel_size);
    }
    return all;
}

static void points_deal(void *context, size_t first, size_t end)
{
    const gathering *all = context;
    for (size_t i = first; i < end; i++) {
        const sample_point_record *point = &all->points[i];
        if (point->triangle == NONE)
            all->tasks[i] = NO_TASK;
        else if (all->shares.count > 1)
            all->tasks[i] = cell_task(
                all, cell_at(all, sample_point_blend(point, all->triangles[point->triangle].corners)));
    }
}

/* Enters each of a task's sample points in a cluster, whose number it then holds in place of a mesh patch. */
static void share_cluster(void *context, size_t task)
{
    const gathering *all = context;
    cell_share own = {0};
    const uint8_t *tasks = all->tasks, *end = tasks + all->point_count;
    uint32_t found = NONE;
    for (const uint8_t *next = tasks; (next = memchr(next, (int)task, (size_t)(end - next))); next++) {
        sample_point_record *point = &all->points[next - tasks];
        const triangle_record *triangle = &all->triangles[point->triangle];
        vec3 position = sample_point_blend(point, triangle->corners);
        /* A back may lie under a front of another colour, which hides it, so the two never share a patch. */
        found = cluster_find(all, &own, position, triangle->face, triangle->twin < point->triangle, found);
        cluster *group = &own.clusters.items[found];
        group->sum = vec3_add(group->sum, position), group->count++;
        point->mesh_patch |= found;
        ARRAY_PUSH(own.points, (uint32_t)(next - tasks));
    }
    all->shares.items[task] = own;
}

static void share_centre(void *context, size_t task)
{
    const gathering *all = context;
    const cell_share *own = &all->shares.items[task];
    for (size_t i = 0; i < own->points.count; i++) {
        sample_point_record *point = &all->points[own->points.items[i]];
        cluster *group = &own->clusters.items[point->mesh_patch & ~SAMPLE_POINT_OUTSIDE];
        cluster_add_point(all, group, point, own->points.items[i]);
        point->mesh_patch = (point->mesh_patch & SAMPLE_POINT_OUTSIDE) | group->mesh_patch;
    }
}

static void share_record(void *context, size_t task)
{
    const gathering *all = context;
    const cell_share *own = &all->shares.items[task];
    for (size_t i = 0; i < own->clusters.count; i++) {
        cluster *group = &own->clusters.items[i];
        neighbours_find(all, group);
        all->records[group->mesh_patch] = group->record;
    }
}

mesh_patch_plan mesh_patches_make(const triangle_record *triangles, sample_point_record *points,
                                  size_t point_count, box bounds, float texel_size)
{
    gathering all = gathering_begin(triangles, bounds, texel_size);
    all.points = points, all.point_count = point_count;
    all.tasks = NEW(uint8_t, point_count);
    size_t task_count = CLAMP(point_count / POINTS_PER_TASK, 1, MOST_TASKS);
    ARRAY_RESIZE(all.shares, task_count);
    parallel_ranges(point_count, POINTS_PER_TASK, points_deal, &all);
    parallel_run(task_count, share_cluster, &all);
    size_t count = clusters_number(&all);
    parallel_run(task_count, share_centre, &all);

    mesh_patch_plan plan = {.used_count = (uint32_t)count, .patch_size = all.patch_size};
    ARRAY_RESIZE(plan.mesh_patches, (count + LANES - 1) / LANES * LANES);
    all.records = plan.mesh_patches.items;
    memset(all.records + count, 0xff, (plan.mesh_patches.count - count) * sizeof *all.records);
    parallel_run(task_count, share_record, &all);

    for (cell_share *own = all.shares.items; own < all.shares.items + task_count; own++) {
        ARRAY_FREE(own->clusters);
        ARRAY_FREE(own->points);
        hash_map_free(&own->cells);
    }
    ARRAY_FREE(all.shares);
    free(all.tasks);
    return plan;
}
