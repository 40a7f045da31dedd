/* What an editor does with liblumel: builds a room, waits for its light, then drags a crate across it from a
 * frame loop. It needs a running lumeld, and leaves the scene "demo" resident there.
 *
 *     live_edit [URL]
 */
#include "blocks.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    DRAG_STEPS = 30
};

/* The west wall has a window in it. */
static const block room[] = {
    {"floor", "wood", {0, -0.1F, 0}, {6.4F, 0.2F, 5.4F}},
    {"ceiling", "plaster", {0, 3.1F, 0}, {6.4F, 0.2F, 5.4F}},
    {"north", "plaster", {0, 1.5F, -2.6F}, {6.4F, 3, 0.2F}},
    {"south", "plaster", {0, 1.5F, 2.6F}, {6.4F, 3, 0.2F}},
    {"east", "teal", {3.1F, 1.5F, 0}, {0.2F, 3, 5}},
    {"sill", "plaster", {-3.1F, 0.45F, 0}, {0.2F, 0.9F, 5}},
    {"lintel", "plaster", {-3.1F, 2.8F, 0}, {0.2F, 0.4F, 5}},
    {"west-north", "plaster", {-3.1F, 1.75F, -2.15F}, {0.2F, 1.7F, 0.7F}},
    {"west-south", "plaster", {-3.1F, 1.75F, 1.55F}, {0.2F, 1.7F, 1.9F}},
    {"mullion", "plaster", {-3.1F, 1.75F, -0.6F}, {0.1F, 1.7F, 0.1F}},
    {"pillar", "plaster", {1.7F, 1.5F, -1.3F}, {0.4F, 3, 0.4F}},
    {"bench", "teal", {-1.4F, 0.225F, -2.2F}, {2, 0.45F, 0.6F}},
    {"crate", "red", {2.2F, 0.4F, 1.2F}, {0.8F, 0.8F, 0.8F}},
};

static double milliseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void add_material(lumel_transaction *edits, const char *id, float red, float green, float blue)
{
    lumel_edit(edits, "material.set", id);
    lumel_set_vector(edits, "albedo", (float[]){red, green, blue}, 3);
}

static void add_lights(lumel_transaction *edits)
{
    lumel_edit(edits, "environment.set", NULL);
    lumel_set_vector(edits, "color", (float[]){600, 800, 1200}, 3);
    lumel_edit(edits, "light.set", "sun");
    lumel_set_text(edits, "type", "sun");
    lumel_set_vector(edits, "direction", (float[]){0.8F, -0.55F, -0.1F}, 3);
    lumel_set_vector(edits, "color", (float[]){1, 0.92F, 0.8F}, 3);
    lumel_set_number(edits, "intensity", 8000);
    lumel_set_number(edits, "angle", 0.02);
}

static lumel_status build_room(lumel_session *session, lumel_error *failure)
{
    lumel_transaction *edits = lumel_transaction_create();
    lumel_edit(edits, "settings.set", NULL);
    lumel_set_number(edits, "density", 16);
    add_material(edits, "plaster", 0.75F, 0.75F, 0.73F);
    add_material(edits, "wood", 0.55F, 0.42F, 0.3F);
    add_material(edits, "teal", 0.12F, 0.5F, 0.5F);
    add_material(edits, "red", 0.8F, 0.12F, 0.08F);
    add_blocks(edits, room, sizeof room / sizeof *room);
    add_lights(edits);
    double start = milliseconds();
    lumel_submit(session, edits);
    if (lumel_wait(session, LUMEL_QUALITY_PREVIEW, failure) != LUMEL_OK)
        return failure->status;
    printf("The room has light after %.0f ms: %zu tiles.\n", milliseconds() - start,
           lumel_take_changes(session).rectangle_count);
    return LUMEL_OK;
}

/* Runs frames, none of which blocks, until the session holds light for `version`. */
static lumel_status run_frames(lumel_session *session, uint64_t version, size_t *tiles, lumel_error *failure)
{
    for (;;) {
        if (lumel_update(session, failure) != LUMEL_OK)
            return failure->status;
        /* An editor would copy each of these rectangles into its page's texture, and draw. */
        *tiles += lumel_take_changes(session).rectangle_count;
        lumel_progress progress = lumel_get_progress(session);
        if (progress.version >= version && progress.quality >= LUMEL_QUALITY_PREVIEW)
            return LUMEL_OK;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}

static lumel_status drag_crate(lumel_session *session, lumel_error *failure)
{
    uint64_t version = lumel_get_progress(session).acknowledged;
    size_t tiles = 0;
    double start = milliseconds();
    for (int step = 1; step <= DRAG_STEPS; step++) {
        float share = (float)step / DRAG_STEPS;
        lumel_transaction *edits = lumel_transaction_create();
        lumel_edit(edits, "object.set", "crate");
        lumel_set_vector(edits, "translation", (float[]){2.2F - 2.6F * share, 0.4F, 1.2F - 1.7F * share}, 3);
        lumel_submit(session, edits);
        if (run_frames(session, ++version, &tiles, failure) != LUMEL_OK)
            return failure->status;
    }
    printf("Dragged the crate into the sun in %d steps: %.1f ms and %zu tiles a step.\n", DRAG_STEPS,
           (milliseconds() - start) / DRAG_STEPS, tiles / DRAG_STEPS);
    return LUMEL_OK;
}

int main(int count, char **arguments)
{
    lumel_session_def def = lumel_default_session_def();
    def.url = count > 1 ? arguments[1] : NULL;
    def.scene = "demo";
    lumel_session *session = NULL;
    lumel_error failure;
    lumel_status status = lumel_open(&def, &session, &failure);
    if (status == LUMEL_OK)
        status = build_room(session, &failure);
    if (status == LUMEL_OK)
        status = drag_crate(session, &failure);
    if (status != LUMEL_OK)
        fprintf(stderr, "live_edit: %s\n", failure.message);
    lumel_close(session);
    return status == LUMEL_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
