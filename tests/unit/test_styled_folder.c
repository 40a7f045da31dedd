/* Styled light goes into a bake folder and comes back, on more than one sheet. */
#include "wire_support.h"

#include "formats/bake_folder/bake_folder.h"
#include "formats/bake_folder/baked_styles.h"
#include "formats/common/file.h"

#include <stdio.h>

enum {
    COLUMNS = 20,
    ROWS = 14,
    STYLES = 7,
    HALF_ONE = 0x3c00,
};

static void no_preview(const void *source, const baked_scene *baked, byte_array *png)
{
    (void)source, (void)baked;
    ARRAY_PUSH(*png, 0);
}

static baked_scene baked_invent(uint64_t seed)
{
    baked_scene baked = {.layout = layout_create(), .white = 7};
    apply(&baked.snapshot,
          "[{'op': 'grid.set', 'id': 'air', 'counts': [3, 1, 1]},"
          " {'op': 'light.set', 'id': 'a', 'style': 'a'}, {'op': 'light.set', 'id': 'b', 'style': 'b'},"
          " {'op': 'light.set', 'id': 'c', 'style': 'c'}]");
    baked.styles = text_array_copy(scene_styles(baked.snapshot));
    layout_size size = {COLUMNS * TILE_SIDE - 4, ROWS * TILE_SIDE};
    baked.layout->density = 1;
    ARRAY_PUSH(baked.layout->pages, (layout_page){.size = size});
    ARRAY_PUSH(baked.pages,
               (float_image){size.width, size.height, NEW(float, size.width *size.height *IMAGE_CHANNELS)});
    for (uint32_t i = 0; i < COLUMNS * ROWS * STYLES; i++) {
        bake_tile tile = {0, i % STYLES, i / STYLES % COLUMNS, i / STYLES / COLUMNS, .scale = 1};
        if (tile.layer == 0 || random_below(&seed, 3) == 0)
            continue;
        tile.halves[0] = HALF_ONE;
        tile.halves[TILE_HALVES - 2] = (uint16_t)(1 + i);
        if (baked.styled_tiles.count == 0) {
            tile.halves[1] = 0x7b00;
            tile.scale = 8;
        }
        ARRAY_PUSH(baked.styled_tiles, memory_copy(&tile, sizeof tile));
    }
    baked_grid grid = {scene_item_retain(scene_find(baked.snapshot, SCENE_GRID, "air")),
                       .probes = NEW(bake_probe, 3)};
    for (uint32_t i = 0; i < 4; i++)
        ARRAY_PUSH(grid.styled, (styled_probe){4 + i / 2, i % 2 * 2, {1, -0.1F * (float)i}});
    ARRAY_PUSH(baked.grids, grid);
    return baked;
}

static baked_scene round_trip(const baked_scene *baked)
{
    char folder[] = "/tmp/lumel-styles-XXXXXX";
    ck_assert(mkdtemp(folder));
    bake_notes notes = {json_object(), json_object(), &(text_array){0}, .draw_preview = no_preview};
    error err = {0};
    baked_scene back = {0};
    assert_ok(bake_folder_write(folder, baked, &notes, &err), err);
    assert_ok(bake_folder_read(folder, &back, &err), err);

    char *path = path_join(folder, MANIFEST_NAME);
    json_t *manifest = json_load_file(path, 0, NULL);
    ck_assert_uint_eq(json_array_size(json_at(manifest, "styled_tiles/sheets")), 2);
    for (size_t i = 0; i < json_array_size(json_at(manifest, "files")); i++) {
        char *file = path_join(folder, json_string_value(json_array_get(json_at(manifest, "files"), i)));
        remove(file);
        free(file);
    }
    ck_assert(remove(path) == 0 && remove(folder) == 0);
    free(path);
    json_decref(manifest);
    json_decref(notes.statistics);
    json_decref(notes.shadow_channels);
    return back;
}

START_TEST(styled_light_comes_back_bit_for_bit)
{
    baked_scene baked = baked_invent(1);
    baked_scene back = round_trip(&baked);
    ck_assert(back.white == 7 && text_array_find(&back.styles, "c") == STYLES - 1);
    ck_assert_uint_eq(back.styled_tiles.count, baked.styled_tiles.count);
    for (size_t i = 0; i < baked.styled_tiles.count; i++)
        ck_assert_mem_eq(back.styled_tiles.items[i], baked.styled_tiles.items[i], sizeof(bake_tile));
    ck_assert_uint_eq(back.grids.items[0].styled.count, 4);
    ck_assert_mem_eq(back.grids.items[0].styled.items, baked.grids.items[0].styled.items,
                     4 * sizeof(styled_probe));
    baked_scene_free(&baked);
    baked_scene_free(&back);
}
END_TEST

START_TEST(a_mix_weighs_tiles_and_probes)
{
    baked_scene baked = baked_invent(2), storage = {0};
    float levels[STYLES] = {1, 1, 1, 1, 0.5F, 4, 0};
    const float values[STYLES] = {0, 0, 215 / 255.0F, 0, 0.5F, 4, 0};
    const baked_scene *mixed = baked_mix(&baked, &(style_mix){true, 0.4, {levels, STYLES, STYLES}}, &storage);
    float expected[ROWS][COLUMNS] = {0};
    for (size_t i = 0; i < baked.styled_tiles.count; i++) {
        const bake_tile *tile = baked.styled_tiles.items[i];
        expected[tile->y][tile->x] += values[tile->layer] * tile->scale;
    }
    const float_image *page = &mixed->pages.items[0];
    for (size_t y = 0; y < ROWS; y++)
        for (size_t x = 0; x < COLUMNS; x++)
            ck_assert_float_eq_tol(page->pixels[(y * page->width + x) * TILE_SIDE * IMAGE_CHANNELS],
                                   expected[y][x], 0.004F);
    const bake_probe *probes = mixed->grids.items[0].probes;
    ck_assert(probes[0].sh[0] == 4.5F && probes[1].sh[0] == 0 && probes[2].sh[0] == 4.5F);
    baked_scene_free(&storage);
    baked_scene_free(&baked);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("styled folder");
    TCase *cases = tcase_create("styled folder");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, styled_light_comes_back_bit_for_bit);
    tcase_add_test(cases, a_mix_weighs_tiles_and_probes);
    suite_add_tcase(suite, cases);
    return suite;
}
