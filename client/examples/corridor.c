/* What a game does with the compositor. It bakes a corridor once; then a lamp flickers, the hall's lights go
 * off and on, and a rocket flies by. It needs a running lumeld, and writes frame-00.png and so on into a
 * folder that exists.
 *
 *     corridor FOLDER [URL]
 */
#include "blocks.h"
#include "runtime/lumel_compositor.h"

#include <math.h>
#include <stb/stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 480,
    HEIGHT = 270,
    FRAMES = 40,
    FRAMES_A_SECOND = 10,
    ROCKET = 1, /* our number for its light */
    RGBA = 4,
};

#define WHITE 28 /* lux */
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct material {
    const char *id;
    float albedo[3], emission;
} materials[] = {
    {"stone", {0.62F, 0.6F, 0.56F}, 0},
    {"tiles", {0.4F, 0.36F, 0.33F}, 0},
    {"rust", {0.65F, 0.22F, 0.1F}, 0},
    {"panel", {0.5F, 0.5F, 0.5F}, 110},
};

/* It runs along -Z. */
static const block corridor[] = {
    {"floor", "tiles", {0, -0.1F, -7}, {3.6F, 0.2F, 16.4F}},
    {"ceiling", "stone", {0, 2.9F, -7}, {3.6F, 0.2F, 16.4F}},
    {"left", "stone", {-1.7F, 1.4F, -7}, {0.2F, 2.8F, 16}},
    {"right", "stone", {1.7F, 1.4F, -7}, {0.2F, 2.8F, 16}},
    {"near", "stone", {0, 1.4F, 1.1F}, {3.6F, 2.8F, 0.2F}},
    {"far", "stone", {0, 1.4F, -15.1F}, {3.6F, 2.8F, 0.2F}},
    {"left-post", "stone", {-1.4F, 1.4F, -5.5F}, {0.4F, 2.8F, 0.4F}},
    {"right-post", "stone", {1.4F, 1.4F, -5.5F}, {0.4F, 2.8F, 0.4F}},
    {"beam", "stone", {0, 2.65F, -5.5F}, {2.4F, 0.3F, 0.4F}},
    {"crate", "rust", {-1, 0.4F, -4.2F}, {0.8F, 0.8F, 0.8F}},
    {"locker", "rust", {1.3F, 0.9F, -9}, {0.6F, 1.8F, 1.2F}},
    {"first-panel", "panel", {0, 2.78F, -8.5F}, {0.5F, 0.04F, 1.4F}},
    {"second-panel", "panel", {0, 2.78F, -12.5F}, {0.5F, 0.04F, 1.4F}},
};

static const char lights[] =
    "[{\"op\": \"settings.set\", \"density\": 8, \"samples\": 16},"
    " {\"op\": \"material.set\", \"id\": \"panel\", \"style\": \"hall\"},"
    " {\"op\": \"light.set\", \"id\": \"lamp\", \"style\": \"flicker\", \"position\": [-1.1, 1.9, -3],"
    "  \"color\": [1, 0.62, 0.3], \"intensity\": 12, \"radius\": 0.08},"
    " {\"op\": \"light.set\", \"id\": \"exit\", \"position\": [0, 2.2, -14.4], \"color\": [0.2, 1, 0.5],"
    "  \"intensity\": 2}]";

/* The camera stands still, so what each pixel shows is found once. */
typedef struct pixel {
    const struct material *material;
    float depth, texel[2];
} pixel;

/* The corridor fits one page, and `texture` stands for the one on a graphics card. */
typedef struct game {
    lumel_compositor *compositor;
    lumel_page page;
    float *texture;
    uint32_t hall;
    pixel pixels[HEIGHT][WIDTH];
    uint8_t picture[HEIGHT][WIDTH][3];
} game;

static lumel_status bake_corridor(lumel_session *session, lumel_error *failure)
{
    lumel_transaction *edits = lumel_transaction_create();
    for (const struct material *material = materials; material < materials + COUNT(materials); material++) {
        lumel_edit(edits, "material.set", material->id);
        lumel_set_vector(edits, "albedo", material->albedo, 3);
        lumel_set_vector(edits, "emission",
                         (float[]){material->emission, material->emission, material->emission}, 3);
    }
    add_blocks(edits, corridor, COUNT(corridor));
    if (lumel_edit_json(edits, lights, failure) != LUMEL_OK) {
        lumel_transaction_destroy(edits);
        return failure->status;
    }
    lumel_submit(session, edits);
    return lumel_wait(session, LUMEL_QUALITY_FINAL, failure);
}

/* Casts each pixel's ray at a triangle that faces along `axis`. */
static void draw_triangle(game *state, const lumel_corner corners[3], int axis,
                          const struct material *material)
{
    const float eye[3] = {0.3F, 1.5F, 0.6F};
    const float focal_length = 0.65F * WIDTH;
    int u = (axis + 1) % 3;
    int v = (axis + 2) % 3;
    for (int at = 0; at < WIDTH * HEIGHT; at++) {
        div_t place = div(at, WIDTH);
        pixel *seen = &state->pixels[place.quot][place.rem];
        float ray[3] = {place.rem + 0.5F - WIDTH / 2.0F, HEIGHT / 2.0F - 0.5F - place.quot, -focal_length};
        float depth = (corners[0].position[axis] - eye[axis]) / ray[axis];
        if (ray[axis] * corners[0].normal[axis] >= 0 || depth <= 0 ||
            (seen->material && depth >= seen->depth))
            continue;
        float x = eye[u] + depth * ray[u];
        float y = eye[v] + depth * ray[v];
        float areas[3];
        for (int i = 0; i < 3; i++) {
            const float *a = corners[(i + 1) % 3].position;
            const float *b = corners[(i + 2) % 3].position;
            areas[i] = corners[0].normal[axis] * ((a[u] - x) * (b[v] - y) - (a[v] - y) * (b[u] - x));
        }
        if (areas[0] < 0 || areas[1] < 0 || areas[2] < 0)
            continue;
        *seen = (pixel){material, .depth = depth};
        for (int i = 0; i < 3; i++)
            for (int k = 0; k < 2; k++)
                seen->texel[k] += areas[i] / (areas[0] + areas[1] + areas[2]) * corners[i].texel[k];
    }
}

/* Joins a block's triangles to the UVs of its surface, for the compositor and for the camera. */
static bool place_block(game *state, const block *part, lumel_surface surface, lumel_piece piece)
{
    const struct material *material = materials;
    while (strcmp(material->id, part->material) != 0)
        material++;
    lumel_corner corners[3 * CUBE_TRIANGLES] = {0};
    for (int i = 0; i < 3 * CUBE_TRIANGLES; i++) {
        int facing = i / 12; /* the cube's faces are listed along X, then Y, then Z */
        for (int axis = 0; axis < 3; axis++)
            corners[i].position[axis] =
                part->centre[axis] + part->size[axis] * cube_coordinate(cube_indices[i], axis);
        corners[i].normal[facing] = 2 * cube_coordinate(cube_indices[i], facing);
        corners[i].texel[0] = (float)piece.x + surface.uvs[2 * i];
        corners[i].texel[1] = (float)piece.y + surface.uvs[2 * i + 1];
        if (i % 3 == 2)
            draw_triangle(state, &corners[i - 2], facing, material);
    }
    return lumel_compositor_place_triangles(state->compositor, piece.page, corners, CUBE_TRIANGLES);
}

/* After this the game needs the daemon no more. */
static bool load_level(game *state, const lumel_session *session)
{
    state->compositor = lumel_compositor_create();
    state->page = lumel_get_page(session, 0);
    state->texture = calloc((size_t)state->page.width * state->page.height, RGBA * sizeof(float));
    state->hall = lumel_find_style(session, "hall");
    bool loaded =
        state->compositor && state->texture && lumel_feed_compositor(session, NULL, state->compositor);
    for (uint32_t number = 0; number < lumel_get_surface_count(session); number++) {
        lumel_surface surface;
        for (const block *part = corridor; part < corridor + COUNT(corridor); part++)
            if (loaded && lumel_get_surface(session, number, &surface) && strcmp(surface.id, part->id) == 0)
                loaded = place_block(state, part, surface, lumel_get_piece(session, number, 0));
    }
    return loaded;
}

static float read_texture(const game *state, const float texel[2], int channel)
{
    float light = 0;
    for (int corner = 0; corner < 4; corner++) {
        float x = floorf(texel[0] - 0.5F) + (float)(corner & 1);
        float y = floorf(texel[1] - 0.5F) + (float)(corner >> 1);
        float weight = (1 - fabsf(texel[0] - 0.5F - x)) * (1 - fabsf(texel[1] - 0.5F - y));
        if (x >= 0 && y >= 0 && x < (float)state->page.width && y < (float)state->page.height)
            light += weight * state->texture[((size_t)y * state->page.width + (size_t)x) * RGBA + channel];
    }
    return light;
}

static void shade_picture(game *state, float hall_level)
{
    const float pi = 3.14159265F;
    const float gamma = 2.2F;
    for (int row = 0; row < HEIGHT; row++) {
        for (int column = 0; column < WIDTH; column++) {
            const pixel *seen = &state->pixels[row][column];
            for (int channel = 0; seen->material && channel < 3; channel++) {
                float light = seen->material->albedo[channel] * read_texture(state, seen->texel, channel) +
                              pi * seen->material->emission * hall_level;
                state->picture[row][column][channel] =
                    (uint8_t)(UINT8_MAX * powf(fminf(light / WHITE, 1), 1 / gamma));
            }
        }
    }
}

/* The hall is dark from the first second to the third, and the rocket flies meanwhile. */
static void play_frame(game *state, double seconds)
{
    bool is_dark = seconds >= 1 && seconds < 3;
    lumel_compositor_set_level(state->compositor, state->hall, is_dark ? 0 : 1);
    lumel_dynamic_light rocket = {{0.5F, 1, 1 - 8 * (float)(seconds - 1)}, {6, 12, 30}, .range = 4};
    if (is_dark)
        lumel_compositor_set_light(state->compositor, ROCKET, rocket);
    else
        lumel_compositor_remove_light(state->compositor, ROCKET);

    lumel_frame frame = lumel_composite(state->compositor, seconds);
    for (const lumel_tile *tile = frame.tiles; tile < frame.tiles + frame.tile_count; tile++)
        if (tile->page == 0)
            lumel_tile_read(tile, state->texture + ((size_t)tile->y * state->page.width + tile->x) * RGBA,
                            state->page.width);
    printf(" %zu", frame.tile_count);
    shade_picture(state, is_dark ? 0 : 1);
}

static bool write_frames(game *state, const char *folder)
{
    printf("Tiles that changed in each of %d frames:", FRAMES);
    for (int number = 0; number < FRAMES; number++) {
        play_frame(state, (double)number / FRAMES_A_SECOND);
        char path[FILENAME_MAX];
        snprintf(path, sizeof path, "%s/frame-%02d.png", folder, number);
        if (!stbi_write_png(path, WIDTH, HEIGHT, 3, state->picture, 0)) {
            perror(path);
            return false;
        }
    }
    printf("\nWrote the corridor's frames into %s\n", folder);
    return true;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        fputs("usage: corridor FOLDER [URL]\n", stderr);
        return EXIT_FAILURE;
    }
    lumel_session_def def = lumel_default_session_def();
    def.url = count > 2 ? arguments[2] : NULL;
    def.scene = "corridor";
    def.least_quality = LUMEL_QUALITY_FINAL;
    lumel_session *session = NULL;
    lumel_error failure = {.message = "out of memory"};
    static game state;
    bool is_loaded = lumel_open(&def, &session, &failure) == LUMEL_OK &&
                     bake_corridor(session, &failure) == LUMEL_OK && load_level(&state, session);
    lumel_close(session);
    if (!is_loaded)
        fprintf(stderr, "corridor: %s\n", failure.message);
    bool is_done = is_loaded && write_frames(&state, arguments[1]);
    lumel_compositor_destroy(state.compositor);
    free(state.texture);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}
