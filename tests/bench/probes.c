/* Looks up the probes of a bake folder at the points and normals in a file, six floats each. Prints JSON: the
 * luminances, and the time of a look-up, both with visibility and by the plain blend. */
#include "formats/bake_folder/bake_folder.h"
#include "formats/common/file.h"
#include "picture/surfaces.h"

#include <stdio.h>
#include <time.h>

enum {
    ROUNDS = 15,
    LEAST_TIMED_LOOK_UPS = 50000
};

typedef struct query {
    vec3 point, normal;
} query;

static float look_up(const lit_scene *lit, const lumel_probe_grid *plain, const query *at)
{
    vec3 light;
    if (plain)
        lumel_probes_sample(plain, lit->grids.count, at->point.axis, at->normal.axis, light.axis);
    else
        lumel_volumes_sample(lit->grids.items, lit->grids.count, at->point.axis, at->normal.axis, light.axis);
    return vec3_luminance(light);
}

/* Time on the processor, which other programs do not add to. */
static double seconds_a_look_up(const lit_scene *lit, const lumel_probe_grid *plain, const query *queries,
                                size_t count)
{
    size_t total = MAX(count, LEAST_TIMED_LOOK_UPS);
    clock_t start = clock();
    for (size_t i = 0; i < total; i++)
        look_up(lit, plain, &queries[i % count]);
    return (double)(clock() - start) / CLOCKS_PER_SEC / (double)total;
}

static void report(const lit_scene *lit, const query *queries, size_t count)
{
    lumel_probe_grid *grids = NEW(lumel_probe_grid, lit->grids.count);
    for (size_t i = 0; i < lit->grids.count; i++)
        grids[i] = lit->grids.items[i].grid;
    const lumel_probe_grid *const kinds[] = {NULL, grids};
    double best[] = {INFINITY, INFINITY};
    for (size_t round = 0; round < ROUNDS * COUNT_OF(kinds); round++)
        best[round % 2] = fmin(best[round % 2], seconds_a_look_up(lit, kinds[round % 2], queries, count));
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        printf("%s: {\"seconds\": %g, \"lux\": [", kind ? ", \"plain\"" : "{\"visible\"", best[kind]);
        for (size_t i = 0; i < count; i++)
            printf("%s%g", i ? ", " : "", look_up(lit, kinds[kind], &queries[i]));
        printf("]}");
    }
    printf("}\n");
    free(grids);
}

int main(int count, char **arguments)
{
    error err = {.message = "usage: probes BAKE QUERIES"};
    baked_scene baked = {0};
    byte_array queries = {0};
    if (count != 3 || bake_folder_read(arguments[1], &baked, &err) != STATUS_OK ||
        file_read(arguments[2], &queries, &err) != STATUS_OK || queries.count < sizeof(query)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    lit_scene lit = lit_scene_make(&baked);
    report(&lit, (const query *)queries.items, queries.count / sizeof(query));
    lit_scene_free(&lit);
    baked_scene_free(&baked);
    ARRAY_FREE(queries);
    return 0;
}
