#include "picture/picture.h"

#include "base/parallel.h"
#include "formats/images/color.h"
#include "picture/shading.h"
#include "picture/viewpoint.h"

enum {
    DEFAULT_WIDTH = 960,
    DEFAULT_HEIGHT = 540,
    ATLAS_SIDE = 1024,
    ATLAS_GAP = 8,             /* texels between pages */
    SAMPLES_ACROSS = 2,        /* a pixel */
    BAND_ROWS = 24,            /* of samples, which one task draws */
    BATCH_TRIANGLES = 1 << 18, /* that are sorted into bands at a time */
    TRIANGLES_PER_TASK = 4096,
    METERING_STRIDE = 13, /* samples */
    PIXEL_CHANNELS = 3,
    ENCODING_STEPS = 8192, /* of linear light; one is under half a step of sRGB */
};

/* Where white was not given, a view is brightened until its own white and its median reach these shares. */
#define DARKEST_WHITE 0.6F
#define DARKEST_MEDIAN 0.25F
#define MOST_OVEREXPOSURE 4      /* of its own white, for the median's sake */
#define PROBE_RADIUS_SHARE 0.13F /* of the distance between probes */

typedef struct canvas {
    uint32_t width, height;
    uint8_t *pixels;
    uint8_t encoded[ENCODING_STEPS];
} canvas;

typedef struct painter {
    canvas *output;
    shader paint;
    frame view;
    /* The triangle that was shaded last, since neighbouring samples mostly share it. */
    shaded_triangle triangle;
    frame_triangle shape;
} painter;

/* A see-through surface covers some of each pixel's samples. */
static bool sample_is_covered(const frame_triangle *shape, uint32_t x, uint32_t y, const void *context)
{
    static const float thresholds[2][2] = {{0.125F, 0.625F}, {0.875F, 0.375F}};
    const painter *artist = context;
    return shade_opacity(&artist->paint, &artist->triangle, frame_weights(shape, x, y)) >
           thresholds[y % 2][x % 2];
}

/* A triangle, and the rows that it may cover. */
typedef struct listed_triangle {
    uint32_t owner, index, top, bottom;
} listed_triangle;

typedef struct drawing {
    const painter *artist;
    ARRAY(listed_triangle) batch;
} drawing;

static bool triangle_project(const painter *artist, const listed_triangle *listed, frame_triangle *shape)
{
    vec3 corners[3];
    lit_triangle(&artist->paint.lit->objects.items[listed->owner], listed->index, corners);
    return frame_project(&artist->view, corners, shape);
}

static void rows_find(void *context, size_t first, size_t end)
{
    const drawing *work = context;
    for (listed_triangle *listed = work->batch.items + first; listed < work->batch.items + end; listed++) {
        frame_triangle shape;
        if (triangle_project(work->artist, listed, &shape))
            listed->top = shape.top, listed->bottom = shape.bottom;
    }
}

static void band_draw(void *context, size_t top, size_t bottom)
{
    const drawing *work = context;
    painter artist = *work->artist;
    for (size_t i = 0; i < work->batch.count; i++) {
        const listed_triangle *listed = &work->batch.items[i];
        frame_triangle shape;
        if (listed->bottom <= top || listed->top >= bottom || !triangle_project(&artist, listed, &shape))
            continue;
        shape.top = MAX(shape.top, (uint32_t)top), shape.bottom = MIN(shape.bottom, (uint32_t)bottom);
        const lit_object *object = &artist.paint.lit->objects.items[listed->owner];
        artist.triangle = shader_prepare(&artist.paint, object, listed->index);
        const scene_material *material = artist.triangle.material;
        if (shape.is_clockwise == object->is_mirrored || lit_shows_back(object, listed->index, material))
            frame_draw(&artist.view, &shape, listed->owner, listed->index,
                       material_is_clear(material) ? sample_is_covered : NULL, &artist);
    }
}

static void batch_draw(drawing *work)
{
    parallel_ranges(work->batch.count, TRIANGLES_PER_TASK, rows_find, work);
    parallel_ranges(work->artist->view.height, BAND_ROWS, band_draw, work);
    work->batch.count = 0;
}

static void objects_draw(const painter *artist)
{
    drawing work = {.artist = artist};
    for (uint32_t owner = 0; owner < artist->paint.lit->objects.count; owner++) {
        const lit_object *object = &artist->paint.lit->objects.items[owner];
        if (!frame_may_show(&artist->view, object->bounds))
            continue;
        for (uint32_t index = 0; index < object->mesh->triangle_count; index++) {
            ARRAY_PUSH(work.batch, (listed_triangle){.owner = owner, .index = index});
            if (work.batch.count == BATCH_TRIANGLES)
                batch_draw(&work);
        }
    }
    batch_draw(&work);
    ARRAY_FREE(work.batch);
}

static vec3 probe_centre(const lumel_probe_volume *grid, uint32_t index)
{
    vec3 centre;
    lumel_volume_position(grid, index, centre.axis);
    return centre;
}

/* Grids own samples under the numbers that follow the objects'. */
static void grid_draw(painter *artist, uint32_t index)
{
    const lit_scene *lit = artist->paint.lit;
    const scene_grid *grid = lit->baked->grids.items[index].grid;
    float spacing = vec3_largest(grid->size);
    for (int axis = 0; axis < 3; axis++)
        if (grid->resolved_counts[axis] > 1)
            spacing = MIN(spacing, grid->size.axis[axis] / (float)grid->resolved_counts[axis]);
    for (uint32_t probe = 0; probe < grid_probe_count(grid); probe++)
        frame_draw_sphere(&artist->view, probe_centre(&lit->grids.items[index], probe),
                          PROBE_RADIUS_SHARE * spacing, (uint32_t)lit->objects.count + index, probe);
}

static frame_sample sample_at(const painter *artist, uint32_t x, uint32_t y)
{
    return artist->view.samples[(size_t)y * artist->view.width + x];
}

/* The sample must show an object. */
static surface_point sample_locate(painter *artist, uint32_t x, uint32_t y)
{
    frame_sample sample = sample_at(artist, x, y);
    const lit_object *object = &artist->paint.lit->objects.items[sample.owner];
    if (artist->triangle.object != object || artist->triangle.index != sample.part) {
        artist->triangle = shader_prepare(&artist->paint, object, sample.part);
        frame_project(&artist->view, artist->triangle.corners, &artist->shape);
    }
    artist->triangle.is_back = artist->shape.is_clockwise != object->is_mirrored;
    return (surface_point){object, sample.part, frame_weights(&artist->shape, x, y),
                           artist->triangle.is_back};
}

static vec3 sample_shade(painter *artist, uint32_t x, uint32_t y)
{
    const lit_scene *lit = artist->paint.lit;
    frame_sample sample = sample_at(artist, x, y);
    if (sample.owner < lit->objects.count) {
        vec3 weights = sample_locate(artist, x, y).weights;
        return shade_surface(&artist->paint, &artist->triangle, weights);
    }
    vec3 direction = frame_direction(&artist->view, x, y);
    if (sample.owner == FRAME_NOTHING)
        return shade_background(&artist->paint, direction);
    size_t index = sample.owner - lit->objects.count;
    const lumel_probe_volume *grid = &lit->grids.items[index];
    vec3 place = vec3_add(artist->view.camera.eye, vec3_scale(direction, 1 / sample.nearness));
    return shade_probe(&artist->paint, &lit->baked->grids.items[index].probes[sample.part],
                       grid->grid.intensity,
                       vec3_normalize(vec3_subtract(place, probe_centre(grid, sample.part))));
}

/* Baked light is smooth, so a sample that shows what the one before did takes its colour, unless the surface
 * has a pattern. */
static vec3 pixel_shade(painter *artist, uint32_t column, uint32_t row)
{
    vec3 sum = vec3_splat(0);
    vec3 color = sum;
    frame_sample previous = {0};
    bool is_smooth = false;
    for (uint32_t y = row * SAMPLES_ACROSS; y < (row + 1) * SAMPLES_ACROSS; y++) {
        for (uint32_t x = column * SAMPLES_ACROSS; x < (column + 1) * SAMPLES_ACROSS; x++) {
            frame_sample sample = sample_at(artist, x, y);
            if (!is_smooth || sample.owner != previous.owner || sample.part != previous.part)
                color = vec3_min(sample_shade(artist, x, y), vec3_splat(1));
            is_smooth = artist->paint.view != PICTURE_DENSITY && artist->paint.view != PICTURE_VALIDITY &&
                        !artist->triangle.albedo_image && !artist->triangle.emission_image;
            previous = sample;
            sum = vec3_add(sum, color);
        }
    }
    return vec3_scale(sum, 1.0F / (SAMPLES_ACROSS * SAMPLES_ACROSS));
}

static float view_white(painter *artist)
{
    float_array luminances = {0};
    for (uint32_t y = 0; y < artist->view.height; y += METERING_STRIDE)
        for (uint32_t x = 0; x < artist->view.width; x += METERING_STRIDE)
            if (sample_at(artist, x, y).owner < artist->paint.lit->objects.count)
                ARRAY_PUSH(luminances,
                           vec3_luminance(lit_irradiance(artist->paint.lit, sample_locate(artist, x, y))));
    float white = luminances_percentile(&luminances, WHITE_PERCENTILE);
    float median = luminances_percentile(&luminances, 0.5);
    ARRAY_FREE(luminances);
    return CLAMP(median / DARKEST_MEDIAN, white / MOST_OVEREXPOSURE, white / DARKEST_WHITE);
}

static void canvas_store(canvas *output, uint32_t column, uint32_t row, vec3 color)
{
    uint8_t *pixel = output->pixels + ((size_t)row * output->width + column) * PIXEL_CHANNELS;
    for (int channel = 0; channel < PIXEL_CHANNELS; channel++) {
        float step = color.axis[channel] * ENCODING_STEPS;
        pixel[channel] = output->encoded[step > 0 ? (size_t)MIN(step, ENCODING_STEPS - 1) : 0];
    }
}

static void row_shade(void *context, size_t row)
{
    painter artist = *(const painter *)context;
    for (uint32_t column = 0; column < artist.output->width; column++)
        canvas_store(artist.output, column, (uint32_t)row, pixel_shade(&artist, column, (uint32_t)row));
}

static void camera_settle(const lit_scene *lit, picture_options *options)
{
    float field = VIEWPOINT_FIELD;
    if (!options->has_camera) {
        picture_camera chosen =
            viewpoint_choose(lit, (float)options->width / (float)options->height, options->white);
        /* Far from the origin, a near target would round to the eye. */
        float reach = MAX(vec3_largest(chosen.eye), 1);
        options->eye = chosen.eye;
        options->target = vec3_add(chosen.eye, vec3_scale(chosen.forward, reach));
        field = 2 * atanf(chosen.spread);
    }
    options->field = options->field > 0 ? options->field : field;
}

static void scene_paint(const lit_scene *lit, picture_options *options, bool may_expose, canvas *output)
{
    painter artist = {output, shader_make(lit, options->view),
                      .view =
                          frame_create(options->width * SAMPLES_ACROSS, options->height * SAMPLES_ACROSS)};
    artist.paint.mix = options->mix;
    frame_aim(&artist.view, picture_camera_aim(options->eye, options->target, options->field));
    objects_draw(&artist);
    float seen_white = may_expose ? view_white(&artist) : 0;
    if (seen_white > 0) /* bare light has no albedo to dim it, and may need darkening too */
        options->white = options->view == PICTURE_LIGHT ? seen_white : MIN(options->white, seen_white);
    artist.paint.white = options->white;
    for (uint32_t i = 0; options->view == PICTURE_PROBES && i < lit->grids.count; i++)
        grid_draw(&artist, i);

    parallel_run(output->height, row_shade, &artist);
    frame_free(&artist.view);
}

/* The pages in rows, each in a cell as large as the largest. */
typedef struct page_sheet {
    size_t columns;
    vec2 cell, size; /* in texels */
} page_sheet;

static page_sheet sheet_arrange(const baked_scene *baked)
{
    size_t count = MAX(baked->pages.count, 1);
    page_sheet sheet = {(size_t)ceil(sqrt((double)count)), .cell = {ATLAS_GAP + 1, ATLAS_GAP + 1}};
    for (size_t i = 0; i < baked->pages.count; i++) {
        sheet.cell.x = MAX(sheet.cell.x, (float)(baked->pages.items[i].width + ATLAS_GAP));
        sheet.cell.y = MAX(sheet.cell.y, (float)(baked->pages.items[i].height + ATLAS_GAP));
    }
    size_t rows = (count + sheet.columns - 1) / sheet.columns;
    sheet.size =
        (vec2){sheet.cell.x * (float)sheet.columns - ATLAS_GAP, sheet.cell.y * (float)rows - ATLAS_GAP};
    return sheet;
}

static vec3 sheet_color(const baked_scene *baked, const page_sheet *sheet, vec2 place, float white)
{
    const vec3 unused = vec3_make(0.012F, 0.016F, 0.045F);
    size_t index = (size_t)(place.y / sheet->cell.y) * sheet->columns + (size_t)(place.x / sheet->cell.x);
    vec2 within = {fmodf(place.x, sheet->cell.x), fmodf(place.y, sheet->cell.y)};
    const float_image *page =
        index < baked->pages.count && place.x < sheet->size.x ? &baked->pages.items[index] : NULL;
    if (!page || within.x >= (float)page->width || within.y >= (float)page->height)
        return vec3_splat(0);
    const float *texel = page_texel(page, within);
    if (baked_texel_state(texel) == TEXEL_UNUSED)
        return unused;
    return vec3_min(vec3_scale(vec3_make(texel[0], texel[1], texel[2]), 1 / white), vec3_splat(1));
}

static void atlas_paint(const baked_scene *baked, const picture_options *options, canvas *output)
{
    page_sheet sheet = sheet_arrange(baked);
    float step = MAX(sheet.size.x / (float)options->width, sheet.size.y / (float)options->height);
    for (uint32_t row = 0; row < options->height; row++) {
        for (uint32_t column = 0; column < options->width; column++) {
            vec3 sum = vec3_splat(0);
            for (int sample = 0; sample < SAMPLES_ACROSS * SAMPLES_ACROSS; sample++) {
                div_t cell = div(sample, SAMPLES_ACROSS);
                vec2 place = {((float)column + ((float)cell.rem + 0.5F) / SAMPLES_ACROSS) * step,
                              ((float)row + ((float)cell.quot + 0.5F) / SAMPLES_ACROSS) * step};
                sum = vec3_add(sum, sheet_color(baked, &sheet, place, options->white));
            }
            canvas_store(output, column, row, vec3_scale(sum, 1.0F / (SAMPLES_ACROSS * SAMPLES_ACROSS)));
        }
    }
}

/* A small atlas is enlarged by a whole factor, and a huge one shrunk to the limit. */
static void size_settle(const baked_scene *baked, picture_options *options)
{
    vec2 size = {DEFAULT_WIDTH, DEFAULT_HEIGHT};
    float zoom = 1;
    if (options->view == PICTURE_ATLAS) {
        size = sheet_arrange(baked).size;
        float side = MAX(size.x, size.y);
        zoom = MIN(MAX(floorf(ATLAS_SIDE / side), 1), PICTURE_SIDE_LIMIT / side);
    }
    options->width = (uint32_t)MAX(size.x * zoom, 1);
    options->height = (uint32_t)MAX(size.y * zoom, 1);
}

void picture_draw(const baked_scene *baked, picture_options *options, byte_array *png)
{
    bool is_mixed = options->mix.has_time || options->mix.levels.count;
    bool may_expose =
        options->white == 0 && baked->white == 0 && style_mix_value(&options->mix, LAYER_STATIC) == 1;
    baked_scene storage = {0};
    const baked_scene *shown = baked_mix(baked, &(style_mix){0}, &storage);
    if (options->width == 0 || options->height == 0)
        size_settle(shown, options);
    if (options->white == 0)
        options->white = baked_white(shown);
    if (options->white == 0)
        options->white = 1;
    lit_scene lit = lit_scene_make(shown);
    if (options->view != PICTURE_ATLAS)
        camera_settle(&lit, options);
    if (is_mixed) {
        lit_scene_free(&lit);
        baked_scene_free(&storage);
        shown = baked_mix(baked, &options->mix, &storage);
        lit = lit_scene_make(shown);
    }

    canvas output = {options->width, options->height,
                     .pixels = memory_zeroed((size_t)options->width * options->height, PIXEL_CHANNELS)};
    for (size_t i = 0; i < ENCODING_STEPS; i++)
        output.encoded[i] = srgb_encode(((float)i + 0.5F) / ENCODING_STEPS);
    if (options->view == PICTURE_ATLAS)
        atlas_paint(shown, options, &output);
    else
        scene_paint(&lit, options, may_expose, &output);
    image_encode_png(output.pixels, output.width, output.height, PIXEL_CHANNELS, png);
    free(output.pixels);
    lit_scene_free(&lit);
    baked_scene_free(&storage);
}
