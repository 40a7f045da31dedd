/* Merging the outlines of small sources, and choosing those that get guides. */
#include "suite.h"

#include "bake/guiding/clusters.h"
#include "bake/guiding/source_worth.h"

#define VIEW_DISTANCE 4.0F

/* One group's finds, in a scene of ten texels a metre. */
typedef struct finds {
    layout places;
    device_scene resident;
    searched_group group;
    source_search search;
    cluster_array clusters;
} finds;

static finds *finds_create(void)
{
    finds *all = NEW(finds, 1);
    all->places.density = 10;
    all->resident.layout = &all->places;
    all->search.scene = &all->resident;
    ARRAY_PUSH(all->search.groups, &all->group);
    return all;
}

static void finds_destroy(finds *all)
{
    ARRAY_FREE(all->clusters);
    ARRAY_FREE(all->group.known);
    free((void *)all->search.groups.items);
    free(all);
}

/* A round pool on the floor, so many times as bright as the light around it. */
static void pool_add(finds *all, float x, float z, float radius, float contrast)
{
    small_source pool = {.radiance = contrast / PI, .ambient = 1, .view_distance = VIEW_DISTANCE};
    for (int i = 0; i < RIM_POINTS; i++) {
        float angle = 2 * PI * (float)i / RIM_POINTS;
        pool.rim[i] = vec3_make(x + radius * cosf(angle), 0, z + radius * sinf(angle));
    }
    ARRAY_PUSH(all->group.known, (known_source){{.round.kind = SEARCH_POOL, .source = pool}, NONE});
}

static size_t guide_count(const finds *all)
{
    cluster_array ranked = sources_rank(&all->clusters);
    size_t count = ranked.count;
    ARRAY_FREE(ranked);
    return count;
}

START_TEST(a_field_of_pools_does_not_grow_into_one_box)
{
    finds *all = finds_create();
    for (uint32_t i = 0; i < 2000; i++) {
        content_hash random = content_hash_of(&i, sizeof i);
        pool_add(all, (float)random.bytes[0] / 16, (float)random.bytes[1] / 16, 0.05F, 1e4F);
    }
    clusters_update(&all->clusters, &all->search);
    for (size_t i = 0; i < all->clusters.count; i++)
        ck_assert_float_lt(all->clusters.items[i].bounds.half_size.y, 0.3F);
    finds_destroy(all);
}
END_TEST

START_TEST(a_bright_pool_inside_a_dim_one_keeps_its_own_box)
{
    finds *all = finds_create();
    pool_add(all, 0, 0, 1, 20);
    pool_add(all, 0.2F, 0, 0.02F, 1e4F);
    clusters_update(&all->clusters, &all->search);
    ck_assert_uint_eq(all->clusters.count, 2);
    ck_assert(source_is_vital(&all->clusters.items[0]) != source_is_vital(&all->clusters.items[1]));
    finds_destroy(all);
}
END_TEST

START_TEST(clusters_follow_the_finds_that_come_and_go)
{
    finds *all = finds_create();
    for (int copy = 0; copy < 3; copy++)
        for (int place = 0; place < 5; place++)
            pool_add(all, 10 * (float)place + 0.01F * (float)copy, 0, 0.1F, 1e4F);
    clusters_update(&all->clusters, &all->search);
    ck_assert_uint_eq(guide_count(all), 5);

    all->group.known.count--;
    pool_add(all, 30, 0.01F, 0.1F, 1e4F);
    clusters_update(&all->clusters, &all->search);
    ck_assert_uint_eq(guide_count(all), 5);
    for (size_t i = 0; i < all->clusters.count; i++) {
        long place = lroundf(all->clusters.items[i].bounds.centre.x / 10);
        ck_assert_uint_eq(all->clusters.items[i].count, place == 3 ? 4 : place == 4 ? 2 : 3);
    }

    all->group.known.count = 0;
    clusters_update(&all->clusters, &all->search);
    ck_assert_uint_eq(all->clusters.count, 0);
    finds_destroy(all);
}
END_TEST

START_TEST(in_a_crowd_only_the_rarest_sources_get_guides)
{
    finds *all = finds_create();
    pool_add(all, -10, 0, 0.02F, 1e4F);
    for (int place = 0; place < 40; place++) {
        pool_add(all, 10 * (float)place, 0, 0.5F, 50);
        clusters_update(&all->clusters, &all->search);
        if (place == 3)
            ck_assert_uint_eq(guide_count(all), 5);
    }
    ck_assert_uint_eq(guide_count(all), 1);
    finds_destroy(all);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("clusters");
    TCase *cases = tcase_create("clusters");
    tcase_add_test(cases, a_field_of_pools_does_not_grow_into_one_box);
    tcase_add_test(cases, a_bright_pool_inside_a_dim_one_keeps_its_own_box);
    tcase_add_test(cases, clusters_follow_the_finds_that_come_and_go);
    tcase_add_test(cases, in_a_crowd_only_the_rarest_sources_get_guides);
    suite_add_tcase(suite, cases);
    return suite;
}
