/* liblumel in an editor's frame loop: the user drags an object of a resident scene, and the editor keeps its
 * textures up to date. No call inside the loop waits for the daemon.
 *
 *     lumel open hall level.glb && frame_loop hall crate
 */
#include "lumel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    DRAG_FRAMES = 30,
    MOST_PAGES = 256,
};

/* Stands in for a GPU's RGBA16F texture. */
typedef struct texture {
    uint32_t width, height;
    uint16_t (*texels)[4];
} texture;

static void send_drag(lumel_session *session, const char *object, float share)
{
    lumel_transaction *edits = lumel_transaction_create();
    lumel_edit(edits, "object.set", object);
    lumel_set_vector(edits, "translation", (float[]){share, 0.5F, 0}, 3);
    lumel_submit(session, edits); /* every frame will do: the daemon bakes only the latest */
}

static void upload_changes(lumel_session *session, texture *textures)
{
    lumel_changes changes = lumel_take_changes(session);
    /* A new layout is also the time to read the UVs again, with lumel_get_surface(). */
    for (uint32_t number = 0; changes.layout && number < MOST_PAGES; number++) {
        lumel_page page = lumel_get_page(session, number);
        if (page.width == textures[number].width && page.height == textures[number].height)
            continue;
        free(textures[number].texels);
        textures[number] =
            (texture){page.width, page.height, calloc(page.height, page.width * sizeof(uint16_t[4]))};
    }
    for (size_t i = 0; i < changes.rectangle_count; i++) {
        const lumel_rectangle *part = &changes.rectangles[i];
        if (part->layer != LUMEL_LAYER_STATIC || part->page >= MOST_PAGES || !textures[part->page].texels)
            continue;
        const texture *page = &textures[part->page];
        for (size_t row = 0; row < part->height; row++) /* glTextureSubImage2D, in a real editor */
            memcpy(page->texels[(part->y + row) * page->width + part->x],
                   &part->texels[row * LUMEL_TILE_SIDE * 4], part->width * sizeof *page->texels);
    }
}

static bool light_is_current(const lumel_session *session)
{
    lumel_progress now = lumel_get_progress(session);
    return !now.pending && now.version >= now.acknowledged && now.quality >= LUMEL_QUALITY_PREVIEW;
}

int main(int count, char **arguments)
{
    if (count != 3) {
        fputs("Usage: frame_loop SCENE_NAME OBJECT\n", stderr);
        return EXIT_FAILURE;
    }
    lumel_session_def def = lumel_default_session_def();
    def.scene = arguments[1];
    def.create = false;
    lumel_session *session = NULL;
    lumel_error failure;
    lumel_status status = lumel_open(&def, &session, &failure);

    texture textures[MOST_PAGES] = {0};
    for (int frame = 1; status == LUMEL_OK && (frame <= DRAG_FRAMES || !light_is_current(session)); frame++) {
        if (frame <= DRAG_FRAMES)
            send_drag(session, arguments[2], (float)frame / DRAG_FRAMES);
        status = lumel_update(session, &failure); /* an editor would show a failure, and carry on */
        upload_changes(session, textures);
        /* Draw here, with albedo / pi * texel, and wait for the display. */
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / 60}, NULL);
    }
    if (status != LUMEL_OK)
        fprintf(stderr, "frame_loop: %s\n", failure.message);

    for (uint32_t number = 0; number < MOST_PAGES; number++) {
        size_t lit = 0;
        for (size_t i = 0; i < (size_t)textures[number].width * textures[number].height; i++)
            lit += textures[number].texels[i][1] != 0;
        if (lit)
            printf("Page %u has %zu lit texels.\n", number, lit);
        free(textures[number].texels);
    }
    lumel_close(session);
    return status == LUMEL_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
