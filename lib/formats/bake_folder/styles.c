#include "formats/bake_folder/styles.h"

#include "formats/common/file.h"
#include "runtime/halves.h"
#include "runtime/lumel_compositor.h"

enum {
    SHEET_COLUMNS = 32,
    SHEET_CELLS = SHEET_COLUMNS * SHEET_COLUMNS,
    SHEET_WIDTH = SHEET_COLUMNS * TILE_SIDE,
    TILE_ROW = TILE_SIDE * TILE_CHANNELS,
    SHEET_ROW = SHEET_WIDTH * IMAGE_CHANNELS,
};

size_t sheet_count(const baked_scene *baked)
{
    return (baked->styled_tiles.count + SHEET_CELLS - 1) / SHEET_CELLS;
}

char *sheet_name(size_t sheet)
{
    return text_format("styles-%zu.exr", sheet);
}

/* Of a sheet with this many cells. */
static uint32_t sheet_height(size_t cells)
{
    return (uint32_t)(cells + SHEET_COLUMNS - 1) / SHEET_COLUMNS * TILE_SIDE;
}

static float *sheet_cell(const float_image *sheet, size_t cell)
{
    return sheet->pixels + cell / SHEET_COLUMNS * TILE_SIDE * SHEET_ROW + cell % SHEET_COLUMNS * TILE_ROW;
}

float_image sheet_draw(const baked_scene *baked, size_t sheet)
{
    size_t cells = MIN(baked->styled_tiles.count - sheet * SHEET_CELLS, SHEET_CELLS);
    float_image image = {SHEET_WIDTH, sheet_height(cells),
                         NEW(float, (size_t)SHEET_ROW *sheet_height(cells))};
    for (size_t cell = 0; cell < cells; cell++) {
        const bake_tile *tile = baked->styled_tiles.items[sheet * SHEET_CELLS + cell];
        lumel_tile whole = {
            .width = TILE_SIDE, .height = TILE_SIDE, .texels = tile->halves, .scale = tile->scale};
        lumel_tile_read(&whole, sheet_cell(&image, cell), SHEET_WIDTH);
    }
    return image;
}

json_t *styled_tiles_describe(const baked_scene *baked)
{
    json_t *described = json_pack("{si si s[]}", "tile_side", TILE_SIDE, "sheet_side", SHEET_WIDTH, "tiles");
    json_t *entry = NULL;
    for (size_t cell = 0; cell < baked->styled_tiles.count; cell++) {
        const bake_tile *tile = baked->styled_tiles.items[cell];
        const bake_tile *before = cell ? baked->styled_tiles.items[cell - 1] : NULL;
        if (!before || before->page != tile->page || before->x != tile->x || before->y != tile->y) {
            entry = json_pack("{si si si sI}", "page", (int)tile->page, "x", (int)tile->x * TILE_SIDE, "y",
                              (int)tile->y * TILE_SIDE, "cell", (json_int_t)cell);
            json_push(described, "tiles", entry);
        }
        json_push(entry, "styles", json_integer(tile->layer));
    }
    return described;
}

json_t *styled_probes_describe(const baked_grid *light)
{
    json_t *layers = json_array();
    json_t *coefficients = NULL;
    json_t *indices = NULL;
    for (const styled_probe *probe = light->styled.items; probe < light->styled.items + light->styled.count;
         probe++) {
        if (probe == light->styled.items || probe[-1].style != probe->style) {
            indices = json_array();
            coefficients = json_array();
            json_array_append_new(layers, json_pack("{si so so}", "style", (int)probe->style, "probes",
                                                    indices, "sh", coefficients));
        }
        json_array_append_new(indices, json_integer(probe->index));
        for (size_t k = 0; k < PROBE_FLOATS; k++)
            json_array_append_new(coefficients, json_real(probe->sh[k]));
    }
    return layers;
}

static bool style_is_named(const baked_scene *baked, size_t style)
{
    return style > 0 && style < baked->styles.count;
}

status styled_probes_read(const json_t *layers, const baked_scene *baked, baked_grid *light, error *err)
{
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *layer = json_array_get(layers, i);
        const json_t *indices = json_at(layer, "probes");
        const json_t *coefficients = json_at(layer, "sh");
        size_t style = json_size_at(layer, "style", 0);
        bool fits = style_is_named(baked, style) &&
                    json_array_size(coefficients) == json_array_size(indices) * PROBE_FLOATS;
        for (size_t at = 0; fits && at < json_array_size(indices); at++) {
            size_t index = json_to_size(json_array_get(indices, at), NO_INDEX);
            styled_probe probe = {(uint32_t)style, .index = (uint32_t)index};
            for (size_t k = 0; k < PROBE_FLOATS; k++)
                probe.sh[k] = (float)json_number_value(json_array_get(coefficients, at * PROBE_FLOATS + k));
            ARRAY_PUSH(light->styled, probe);
            fits = index < grid_probe_count(light->grid);
        }
        if (!fits)
            return error_set(err, STATUS_INVALID,
                             "styles[%zu] does not fit the grid or the bake's styles; bake the scene again",
                             i);
    }
    return STATUS_OK;
}

/* Adds the layers of one entry of the index, still without their texels. */
static bool entry_read(const json_t *entry, baked_scene *baked)
{
    size_t page = json_size_at(entry, "page", NO_INDEX);
    size_t x = json_size_at(entry, "x", NO_INDEX);
    size_t y = json_size_at(entry, "y", NO_INDEX);
    if (page >= baked->pages.count || x >= baked->pages.items[page].width ||
        y >= baked->pages.items[page].height || x % TILE_SIDE || y % TILE_SIDE ||
        json_size_at(entry, "cell", NO_INDEX) != baked->styled_tiles.count)
        return false;
    const json_t *styles = json_at(entry, "styles");
    for (size_t i = 0; i < json_array_size(styles); i++) {
        size_t style = json_to_size(json_array_get(styles, i), 0);
        if (!style_is_named(baked, style))
            return false;
        bake_tile tile = {(uint32_t)page, (uint32_t)style, (uint32_t)x / TILE_SIDE,
                          .y = (uint32_t)y / TILE_SIDE};
        ARRAY_PUSH(baked->styled_tiles, memory_copy(&tile, sizeof tile));
    }
    return true;
}

static void cell_read(const float *texels, bake_tile *tile)
{
    float values[TILE_HALVES];
    float peak = 0;
    for (size_t i = 0; i < TILE_HALVES; i++) {
        float value = texels[i / TILE_ROW * SHEET_ROW + i % TILE_ROW];
        bool is_light = i % TILE_CHANNELS != TILE_CHANNELS - 1 && value > 0 && value < LIGHT_CEILING;
        values[i] = is_light ? value : 0;
        peak = MAX(peak, values[i]);
    }
    tile->scale = half_scale_for(peak);
    for (size_t i = 0; i < TILE_HALVES; i++)
        tile->halves[i] = half_encode(values[i] / tile->scale);
}

static status sheet_read(const char *folder, const char *name, size_t sheet, baked_scene *baked, error *err)
{
    float_image image;
    TRY(image_read_exr(folder, name, &image, err));
    size_t cells = MIN(baked->styled_tiles.count - sheet * SHEET_CELLS, SHEET_CELLS);
    bool fits = image.width == SHEET_WIDTH && image.height >= sheet_height(cells);
    for (size_t cell = 0; fits && cell < cells; cell++)
        cell_read(sheet_cell(&image, cell), baked->styled_tiles.items[sheet * SHEET_CELLS + cell]);
    free(image.pixels);
    return fits ? STATUS_OK
                : error_set(err, STATUS_INVALID,
                            "%s/%s: its size does not fit " STYLES_INDEX_NAME "; bake the scene again",
                            folder, name);
}

status styled_tiles_read(const char *folder, baked_scene *baked, error *err)
{
    char *path = path_join(folder, STYLES_INDEX_NAME);
    json_t *index = NULL;
    status result = json_read_file(path, &index, err);
    const json_t *entries = json_at(index, "tiles");
    for (size_t i = 0; result == STATUS_OK && i < json_array_size(entries); i++)
        if (!entry_read(json_array_get(entries, i), baked))
            result = error_set(err, STATUS_INVALID,
                               "%s: tiles[%zu] does not fit the bake's pages or styles; bake the scene again",
                               path, i);
    json_decref(index);
    free(path);
    for (size_t sheet = 0; result == STATUS_OK && sheet < sheet_count(baked); sheet++) {
        char *name = sheet_name(sheet);
        result = sheet_read(folder, name, sheet, baked, err);
        free(name);
    }
    return result;
}
