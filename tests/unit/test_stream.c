/* The daemon's stream and the client's mirror, joined by the bytes of polls' replies. */
#include "wire_support.h"

#include "client/lib/mirror.h"
#include "daemon/streams/stream.h"

#include <stdio.h>

enum {
    PAGES = 2,
    SIDE = 3, /* the most tiles along a page */
    STYLES = 3,
    SLOTS = 6,
    MOST_PROBES = 200,
    TILE_BYTES = TILE_HALVES * sizeof(uint16_t),
    WHOLE = LIMIT_POLL_BYTES,
};

/* What has been published, in plain arrays. Every half of a tile has one value, and so has every probe. */
typedef struct source {
    stream *feed;
    scene *world;
    layout *current;
    bake_quality quality;
    uint16_t tiles[PAGES][SIDE][SIDE][STYLES];
    uint32_t probes[MOST_PROBES][STYLES];
} source;

typedef struct reader {
    mirror light;
    stream_query query;
} reader;

static void source_publish(source *from, bake_update update)
{
    update.scene = from->world;
    update.layout = from->current;
    update.progress = (bake_progress){.version = scene_version(from->world), .quality = from->quality};
    stream_publish(from->feed, &update);
}

static source source_create(void)
{
    source from = {stream_create(), .current = layout_create(), .quality = QUALITY_PREVIEW};
    apply(&from.world, "[]");
    for (int page = 0; page < PAGES; page++)
        ARRAY_PUSH(from.current->pages, (layout_page){.size = {SIDE * TILE_SIDE, SIDE * TILE_SIDE}});
    source_publish(&from, (bake_update){0});
    return from;
}

static void source_free(source *from)
{
    stream_destroy(from->feed);
    scene_release(from->world);
    layout_release(from->current);
}

static void source_set_layer(source *from, tile_place place, uint16_t half)
{
    bake_tile tile = {place.page, place.layer, place.x, place.y, .scale = 1};
    for (size_t i = 0; i < TILE_HALVES; i++)
        tile.halves[i] = half;
    from->tiles[place.page][place.y][place.x][place.layer] = half;
    source_publish(from, (bake_update){.tiles = &tile, .tile_count = 1});
}

static void source_set_tile(source *from, uint32_t page, uint32_t x, uint32_t y, uint16_t half)
{
    source_set_layer(from, (tile_place){page, LAYER_STATIC, x, y}, half);
}

static bool source_has_tile(const source *from, uint32_t page, uint32_t x, uint32_t y)
{
    const layout_page *pages = from->current->pages.items;
    return page < from->current->pages.count && x * TILE_SIDE < pages[page].size.width &&
           y * TILE_SIDE < pages[page].size.height;
}

/* There are few different unwraps, so objects often share one. */
static layout_object *random_object(uint64_t *seed)
{
    layout_unwrap *unwrap = layout_unwrap_create(1 + random_below(seed, 2), 2);
    unwrap->uvs[5].y = (float)random_below(seed, 2);
    unwrap->triangle_pieces[1] = unwrap->piece_count - 1;
    unwrap->pieces[0] = (layout_size){8, 16};
    layout_unwrap_seal(unwrap);
    char id[16];
    snprintf(id, sizeof id, "%u", random_below(seed, 1000));
    layout_object *object = layout_object_create(id, unwrap);
    object->places[0] = (layout_place){random_below(seed, 2) ? 0 : LAYOUT_NO_PAGE, random_below(seed, 9), 8};
    layout_unwrap_release(unwrap);
    return object;
}

static void source_change_layout(source *from, uint64_t *seed)
{
    layout *next = layout_create();
    for (uint32_t left = 1 + random_below(seed, PAGES); left > 0; left--)
        ARRAY_PUSH(next->pages,
                   (layout_page){.size = {(1 + random_below(seed, SIDE)) * TILE_SIDE, SIDE * TILE_SIDE - 4}});
    size_t count = SLOTS - random_below(seed, 3);
    for (size_t slot = 0; slot < count; slot++) {
        uint32_t choice = random_below(seed, 6);
        bool keeps = choice > 1 && slot < from->current->objects.count;
        ARRAY_PUSH(next->objects, keeps    ? layout_object_retain(from->current->objects.items[slot])
                                  : choice ? random_object(seed)
                                           : NULL);
    }
    layout_release(from->current);
    from->current = next;
    for (uint32_t i = 0; i < PAGES * SIDE * SIDE; i++)
        if (!source_has_tile(from, i / SIDE / SIDE, i % SIDE, i / SIDE % SIDE))
            memset(from->tiles[i / SIDE / SIDE][i / SIDE % SIDE][i % SIDE], 0, sizeof ***from->tiles);
    source_publish(from, (bake_update){0});
}

static uint32_t source_probe_count(const source *from)
{
    const scene_grid *grid = scene_find(from->world, SCENE_GRID, "hall");
    return grid ? grid_probe_count(grid) : 0;
}

static void source_change_grid(source *from, uint64_t *seed)
{
    uint32_t count = random_below(seed, 5) * MOST_PROBES / 4;
    if (count != source_probe_count(from))
        memset(from->probes, 0, sizeof from->probes);
    char *edit = text_format("{'op': 'grid.set', 'id': 'hall', 'counts': [%u, 1, 1], 'falloff': %u}", count,
                             random_below(seed, 9));
    apply(&from->world, count ? edit : "{'op': 'grid.remove', 'id': 'hall'}");
    free(edit);
    source_publish(from, (bake_update){0});
}

static void source_change_probes(source *from, uint64_t *seed)
{
    bake_probe probes[MOST_PROBES];
    bake_probe_run run = {scene_find(from->world, SCENE_GRID, "hall"), .probes = probes};
    run.start = random_below(seed, source_probe_count(from));
    run.count = 1 + random_below(seed, source_probe_count(from) - run.start);
    run.style = random_below(seed, STYLES);
    uint32_t bound = random_below(seed, 3) ? 3 : 1;
    for (uint32_t i = 0; i < run.count; i++) {
        uint32_t value = from->probes[run.start + i][run.style] = random_below(seed, bound);
        probes[i] = (bake_probe){.sh[PROBE_FLOATS - 1] = (float)value, .valid = value};
    }
    source_publish(from, (bake_update){.probe_runs = &run, .probe_run_count = 1});
}

static void source_change_randomly(source *from, uint64_t *seed)
{
    uint32_t choice = random_below(seed, 20), style = random_below(seed, STYLES);
    uint32_t page = random_below(seed, PAGES), x = random_below(seed, SIDE), y = random_below(seed, SIDE);
    if (choice == 0)
        source_change_layout(from, seed);
    else if (choice == 1)
        source_change_grid(from, seed);
    else if (choice < 6 && source_probe_count(from))
        source_change_probes(from, seed);
    else if (source_has_tile(from, page, x, y))
        source_set_layer(from, (tile_place){page, style, x, y}, (uint16_t)random_below(seed, 4));
}

/* Yields the number of tiles that came. */
static uint64_t reader_poll(reader *client, const source *from, size_t budget)
{
    client->query.budget = budget;
    writer out = {0};
    write_map(&out, NULL);
    stream_write_news(from->feed, &client->query, 0, &out);
    parcel answer = parcel_of(&out);
    uint64_t had = client->light.tile_total;
    error err = {0};
    assert_ok(mirror_apply(&client->light, &answer.parsed.root, &err), err);
    memcpy(&client->query.cursor, value_bytes(value_member(&answer.parsed.root, "cursor")).ptr,
           sizeof(stream_cursor));
    parcel_free(&answer);
    return client->light.tile_total - had;
}

static bool layouts_agree(const layout *a, const layout *b)
{
    blob *first = layout_save(a), *second = layout_save(b);
    bool agree = blob_equal(first, second) && a->objects.count == b->objects.count;
    for (size_t slot = 0; agree && slot < a->objects.count; slot++)
        agree = !a->objects.items[slot] == !b->objects.items[slot];
    blob_release(first);
    blob_release(second);
    return agree;
}

static void assert_mirrors(const reader *client, const source *from)
{
    ck_assert(layouts_agree(client->light.layout, from->current));
    int wrong = 0;
    for (uint32_t i = 0; i < PAGES * SIDE * SIDE; i++) {
        uint32_t page = i / SIDE / SIDE, x = i % SIDE, y = i / SIDE % SIDE;
        for (uint32_t style = 0; style < STYLES; style++) {
            const bake_tile *tile = mirror_tile_at(&client->light, page, style, x, y);
            uint16_t half = from->tiles[page][y][x][style];
            wrong += half ? !tile || tile->halves[TILE_HALVES - 1] != half : tile != NULL;
        }
    }
    const mirror_grid *held = mirror_find_grid(&client->light, "hall");
    ck_assert_uint_eq(held ? held->probes.count : 0, source_probe_count(from));
    ck_assert(!held || item_equal(&held->grid->item, scene_find(from->world, SCENE_GRID, "hall")));
    for (uint32_t i = 0; held && i < held->probes.count * STYLES; i++) {
        const bake_probe *probe = mirror_probe_at(&client->light, 0, i % STYLES, i / STYLES);
        uint32_t value = from->probes[i / STYLES][i % STYLES];
        wrong += probe ? probe->valid != value || probe->sh[PROBE_FLOATS - 1] != (float)value : value != 0;
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert_uint_eq(client->light.held.version, scene_version(from->world));
}

/* Each reader polls at its own pace with its own budget, and now and then the scene is closed and opened. */
START_TEST(a_mirror_that_is_complete_is_exact)
{
    const uint32_t paces[] = {1, 2, 7, 40};
    reader clients[COUNT_OF(paces)] = {0};
    uint64_t seed = (uint64_t)_i;
    source from = source_create();
    for (int step = 1; step < 1000; step++) {
        if (step % 400 == 0) {
            source_free(&from);
            from = source_create();
        }
        source_change_randomly(&from, &seed);
        for (size_t i = 0; i < COUNT_OF(paces); i++) {
            if (random_below(&seed, paces[i]))
                continue;
            uint32_t most = 1 + random_below(&seed, 2 * paces[i]);
            ck_assert_uint_le(reader_poll(&clients[i], &from, most * TILE_BYTES), most);
            ck_assert(clients[i].light.complete != stream_has_news(from.feed, &clients[i].query, 0));
            if (clients[i].light.complete)
                assert_mirrors(&clients[i], &from);
        }
    }
    for (size_t i = 0; i < COUNT_OF(paces); i++) {
        reader_poll(&clients[i], &from, WHOLE);
        assert_mirrors(&clients[i], &from);
        mirror_free(&clients[i].light);
    }
    source_free(&from);
}
END_TEST

START_TEST(only_the_newest_state_of_a_changed_tile_is_sent)
{
    source from = source_create();
    reader client = {0};
    for (uint16_t half = 1; half <= 10; half++)
        source_set_tile(&from, 0, 0, 0, half);
    source_set_tile(&from, 0, 1, 0, 0);
    ck_assert_uint_eq(reader_poll(&client, &from, WHOLE), 1);
    source_set_tile(&from, 0, 0, 0, 10);
    ck_assert_uint_eq(reader_poll(&client, &from, WHOLE), 0);
    source_set_tile(&from, 0, 0, 0, 11);
    ck_assert_uint_eq(reader_poll(&client, &from, 1), 1);
    ck_assert_uint_eq(client.light.changed_tiles.count, 1);
    mirror_free(&client.light);
    source_free(&from);
}
END_TEST

START_TEST(light_below_the_quality_asked_for_is_held_back)
{
    source from = source_create();
    reader client = {.query.least_quality = QUALITY_FINAL};
    source_set_tile(&from, 0, 0, 0, 1);
    ck_assert_uint_eq(reader_poll(&client, &from, WHOLE), 0);
    ck_assert(!client.light.complete && !stream_has_news(from.feed, &client.query, 0));
    from.quality = QUALITY_FINAL;
    source_publish(&from, (bake_update){0});
    ck_assert(stream_has_news(from.feed, &client.query, 0));
    ck_assert_uint_eq(reader_poll(&client, &from, WHOLE), 1);
    ck_assert_int_eq(client.light.held.quality, QUALITY_FINAL);
    mirror_free(&client.light);
    source_free(&from);
}
END_TEST

START_TEST(the_names_of_styles_and_white_are_news)
{
    source from = source_create();
    reader client = {0};
    reader_poll(&client, &from, WHOLE);
    ck_assert(client.light.styles.count == 4 && client.light.white == 0);
    apply(&from.world, "{'op': 'light.set', 'id': 'lamp', 'style': 'hall'}");
    for (int white = 1; white <= 2; white++) {
        source_publish(&from, (bake_update){.styles = scene_styles(from.world), .white = (float)white});
        ck_assert(stream_has_news(from.feed, &client.query, 0));
        reader_poll(&client, &from, WHOLE);
        ck_assert(text_array_find(&client.light.styles, "hall") == 4 && client.light.styles.count == 5);
        ck_assert_float_eq(client.light.white, white);
    }
    mirror_free(&client.light);
    source_free(&from);
}
END_TEST

START_TEST(half_a_preview_is_held_as_no_quality)
{
    source from = source_create();
    reader client = {0};
    apply(&from.world, "[]");
    from.quality = QUALITY_NONE;
    source_publish(&from, (bake_update){0});
    reader_poll(&client, &from, WHOLE);
    ck_assert(client.light.held.version == 1 && client.light.held.quality == QUALITY_PREVIEW);
    source_set_tile(&from, 0, 0, 0, 1);
    reader_poll(&client, &from, WHOLE);
    ck_assert_int_eq(client.light.held.quality, QUALITY_NONE);
    mirror_free(&client.light);
    source_free(&from);
}
END_TEST

START_TEST(a_page_is_read_as_scaled_floats)
{
    source from = source_create();
    bake_tile tile = {.x = 2, .y = 1, .scale = 4};
    const uint16_t halves[] = {0x7bff, 0xb800, 0x0001, 0x3c00};
    memcpy(&tile.halves[(3 * TILE_SIDE + 5) * TILE_CHANNELS], halves, sizeof halves);
    source_publish(&from, (bake_update){.tiles = &tile, .tile_count = 1});
    reader client = {0};
    reader_poll(&client, &from, WHOLE);

    const size_t side = SIDE * TILE_SIDE;
    float *texels = NEW(float, side *side *TILE_CHANNELS);
    mirror_read_page(&client.light, 0, LAYER_STATIC, texels);
    const float expected[] = {4 * 65504, -2, 0x1p-22F, 1};
    ck_assert_mem_eq(&texels[((TILE_SIDE + 3) * side + 2 * TILE_SIDE + 5) * TILE_CHANNELS], expected,
                     sizeof expected);
    free(texels);
    mirror_free(&client.light);
    source_free(&from);
}
END_TEST

START_TEST(a_malformed_reply_is_refused)
{
    static const char *const replies[] = {
        "{'layout': {'slots': 1, 'objects': [{'slot': 1}]}}",
        "{'layout': {'slots': 1, 'objects': [{'slot': 0, 'id': 'a', 'unwrap': "
        "'00000000000000000000000000000000'}]}}",
        "{'layout': {'unwraps': [{}]}}",
        "{'grids': [{'op': 'grid.set', 'id': 'hall', 'counts': [9999, 9999, 9999]}]}",
    };
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        parcel answer = parcel_of_text(replies[i]);
        mirror light = {0};
        error err = {0};
        ck_assert_int_ne(mirror_apply(&light, &answer.parsed.root, &err), STATUS_OK);
        mirror_free(&light);
        parcel_free(&answer);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("stream");
    TCase *cases = tcase_create("stream");
    tcase_set_timeout(cases, 60);
    tcase_add_loop_test(cases, a_mirror_that_is_complete_is_exact, 0, 4);
    tcase_add_test(cases, only_the_newest_state_of_a_changed_tile_is_sent);
    tcase_add_test(cases, light_below_the_quality_asked_for_is_held_back);
    tcase_add_test(cases, the_names_of_styles_and_white_are_news);
    tcase_add_test(cases, half_a_preview_is_held_as_no_quality);
    tcase_add_test(cases, a_page_is_read_as_scaled_floats);
    tcase_add_test(cases, a_malformed_reply_is_refused);
    suite_add_tcase(suite, cases);
    return suite;
}
