/* An editor and a game in one, as a customer might have written them. The tests compile it against the
 * headers of each release, and link it to today's library. It prints what it sees, a name and numbers on each
 * line.
 *
 *     old_program URL
 */
#include "lumel.h"
#include "lumel_compositor.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const LIGHTS =
    "[{\"op\": \"environment.set\", \"color\": [1, 2, 3]},"
    " {\"op\": \"light.set\", \"id\": \"sun\", \"type\": \"sun\", \"direction\": [0, -1, 0], \"intensity\": "
    "10,"
    "  \"style\": \"day\"},"
    " {\"op\": \"grid.set\", \"id\": \"air\", \"position\": [0, 50, 0], \"counts\": [1, 1, 1]},"
    " {\"op\": \"settings.set\", \"density\": 4, \"samples\": 16, \"white\": 20}]";

static void print_light(const char *name, const float light[3])
{
    printf("%s %g %g %g\n", name, light[0], light[1], light[2]);
}

static lumel_status build(lumel_session *session, lumel_error *failure)
{
    static const float corners[] = {-1, 0, -1, -1, 0, 1, 1, 0, 1, 1, 0, -1};
    static const uint32_t triangles[] = {0, 1, 2, 0, 2, 3};
    lumel_transaction *edits = lumel_transaction_create();
    lumel_edit(edits, "mesh.set", "quad");
    lumel_set_data(edits, "positions", corners, sizeof corners);
    lumel_set_data(edits, "indices", triangles, sizeof triangles);
    lumel_edit(edits, "object.set", "floor");
    lumel_set_text(edits, "mesh", "quad");
    lumel_set_vector(edits, "scale", (float[]){2, 2, 2}, 3);
    lumel_edit_json(edits, LIGHTS, NULL);
    lumel_submit(session, edits);
    return lumel_wait(session, LUMEL_QUALITY_FINAL, failure);
}

/* The middle of the floor, in a frame of the compositor. */
static void print_floor(const char *name, lumel_frame frame, lumel_piece piece)
{
    float texels[LUMEL_TILE_SIDE][LUMEL_TILE_SIDE][4];
    uint32_t x = piece.x + piece.width / 2;
    uint32_t y = piece.y + piece.height / 2;
    for (const lumel_tile *tile = frame.tiles; tile < frame.tiles + frame.tile_count; tile++) {
        if (x - tile->x < tile->width && y - tile->y < tile->height) {
            lumel_tile_read(tile, texels[0][0], LUMEL_TILE_SIDE);
            print_light(name, texels[y - tile->y][x - tile->x]);
        }
    }
}

static void play(lumel_session *session)
{
    lumel_surface surface = {0};
    lumel_get_surface(session, 0, &surface);
    printf("%s %u %u\n", surface.id, surface.piece_count, surface.triangle_count);
    lumel_progress progress = lumel_get_progress(session);
    printf("progress %u %d %d\n", progress.pending, (int)progress.version, (int)progress.quality);

    lumel_compositor *compositor = lumel_compositor_create();
    lumel_changes changes = lumel_take_changes(session);
    lumel_feed_compositor(session, &changes, compositor);
    print_floor("day", lumel_composite(compositor, 0), lumel_get_piece(session, 0, 0));
    lumel_compositor_set_level(compositor, lumel_find_style(session, "day"), 0);
    print_floor("night", lumel_composite(compositor, 0), lumel_get_piece(session, 0, 0));
    lumel_compositor_destroy(compositor);

    lumel_probe_grid grid = lumel_probe_grid_defaults();
    grid.sh = lumel_get_probes(session, "air", grid.counts)->sh;
    float light[3];
    lumel_probes_sample(&grid, 1, (float[]){0, 0, 0}, (float[]){0, 1, 0}, light);
    print_light("air", light);
}

static void print_refusal(lumel_session *session)
{
    lumel_transaction *edits = lumel_transaction_create();
    lumel_edit(edits, "mesh.remove", "quad");
    lumel_submit(session, edits);
    printf("refused %d\n", lumel_wait(session, LUMEL_QUALITY_PREVIEW, NULL) == LUMEL_INVALID);
}

int main(int count, char **arguments)
{
    lumel_session_def def = lumel_default_session_def();
    def.url = arguments[count - 1];
    def.scene = "old-program";
    lumel_session *session = NULL;
    lumel_error failure;
    if (lumel_open(&def, &session, &failure) != LUMEL_OK || build(session, &failure) != LUMEL_OK) {
        fprintf(stderr, "%s\n", failure.message);
        return EXIT_FAILURE;
    }
    play(session);
    print_refusal(session);
    lumel_close(session);
    return EXIT_SUCCESS;
}
