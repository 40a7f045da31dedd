/* The public API: pages, surfaces and probes. */
#include "client/lib/session.h"

_Static_assert(LUMEL_TILE_SIDE == TILE_SIDE && sizeof(lumel_probe) == sizeof(bake_probe) &&
                   (int)LUMEL_LAYER_SHADOWMASK == LAYER_SHADOWMASK,
               "the public constants repeat the inner ones");

static bool session_page_is_resized(const lumel_session *session, uint32_t page)
{
    if (page >= session->page_sizes.count)
        return false;
    layout_size reported = session->page_sizes.items[page];
    lumel_page now = lumel_get_page(session, page);
    return reported.width != now.width || reported.height != now.height;
}

/* A texture that is made again for a page's new size has lost even the tiles that did not change. */
static void session_mark_resized_pages(lumel_session *session, mirror *light)
{
    ARRAY_RESIZE(session->page_sizes, lumel_get_page_count(session));
    bool any = false;
    for (uint32_t page = 0; page < session->page_sizes.count; page++)
        any = any || session_page_is_resized(session, page);
    for (hash_entry *entry = NULL; any && (entry = hash_map_next(&light->tiles, entry));) {
        mirror_tile *held = entry->pointer;
        if (session_page_is_resized(session, held->place.page))
            mirror_mark_tile(light, held);
    }
    for (size_t page = 0; page < session->page_sizes.count; page++)
        session->page_sizes.items[page] = light->layout->pages.items[page].size;
}

static void session_add_rectangle(lumel_session *session, const mirror_tile *held)
{
    static const bake_tile blank = {.scale = 1};
    const bake_tile *tile = held->tile ? held->tile : &blank;
    lumel_page page = lumel_get_page(session, held->place.page);
    uint32_t x = held->place.x * TILE_SIDE;
    uint32_t y = held->place.y * TILE_SIDE;
    if (x >= page.width || y >= page.height)
        return;
    ARRAY_PUSH(session->rectangles, (lumel_rectangle){.page = held->place.page,
                                                      .layer = held->place.layer,
                                                      .x = x,
                                                      .y = y,
                                                      .width = MIN(TILE_SIDE, page.width - x),
                                                      .height = MIN(TILE_SIDE, page.height - y),
                                                      .texels = tile->halves,
                                                      .scale = tile->scale});
}

lumel_changes lumel_take_changes(lumel_session *session)
{
    mirror *light = follower_mirror(session->stream);
    if (light->layout_changed)
        session_mark_resized_pages(session, light);
    session->rectangles.count = 0;
    for (size_t i = 0; i < light->changed_tiles.count; i++)
        session_add_rectangle(session, light->changed_tiles.items[i]);
    lumel_changes changes = {.layout = light->layout_changed,
                             .probes = light->probes_changed,
                             .rectangles = session->rectangles.items,
                             .rectangle_count = session->rectangles.count};
    session->block_serials[0] = session->block_serials[1];
    session->block_serials[1] = light->block_serial;
    mirror_forget_changes(light);
    return changes;
}

uint32_t lumel_get_page_count(const lumel_session *session)
{
    return session->light->layout ? (uint32_t)session->light->layout->pages.count : 0;
}

lumel_page lumel_get_page(const lumel_session *session, uint32_t page)
{
    if (page >= lumel_get_page_count(session))
        return (lumel_page){0};
    const layout_page *held = &session->light->layout->pages.items[page];
    return (lumel_page){held->size.width, held->size.height, held->group};
}

void lumel_read_page(const lumel_session *session, uint32_t page, uint32_t layer, float *texels)
{
    if (page < lumel_get_page_count(session))
        mirror_read_page(session->light, page, layer, texels);
}

uint32_t lumel_get_surface_count(const lumel_session *session)
{
    return session->light->layout ? (uint32_t)session->light->layout->objects.count : 0;
}

static const layout_object *session_lightmapped_object(const lumel_session *session, uint32_t number)
{
    if (number >= lumel_get_surface_count(session))
        return NULL;
    const layout_object *object = session->light->layout->objects.items[number];
    return object && object->unwrap->piece_count && object->places[0].page != LAYOUT_NO_PAGE ? object : NULL;
}

bool lumel_get_surface(const lumel_session *session, uint32_t number, lumel_surface *surface)
{
    const layout_object *object = session_lightmapped_object(session, number);
    if (object)
        *surface = (lumel_surface){.id = object->id,
                                   .piece_count = layout_front_piece_count(object->unwrap),
                                   .triangle_count = object->unwrap->triangle_count,
                                   .triangle_pieces = object->unwrap->triangle_pieces,
                                   .uvs = (const float *)object->unwrap->uvs};
    return object != NULL;
}

lumel_backs lumel_get_backs(const lumel_session *session, uint32_t number)
{
    const layout_object *object = session_lightmapped_object(session, number);
    if (!object || !object->unwrap->backs)
        return (lumel_backs){0};
    const layout_unwrap *unwrap = object->unwrap;
    return (lumel_backs){.count = backs_count(unwrap->backs),
                         .triangles = unwrap->backs->data,
                         .triangle_pieces = unwrap->triangle_pieces + unwrap->triangle_count,
                         .uvs = (const float *)(unwrap->uvs + 3 * (size_t)unwrap->triangle_count)};
}

lumel_piece lumel_get_piece(const lumel_session *session, uint32_t number, uint32_t piece)
{
    const layout_object *object = session_lightmapped_object(session, number);
    if (!object || piece >= object->unwrap->piece_count || !layout_piece_is_lit(object, piece))
        return (lumel_piece){0};
    layout_place place = object->places[piece];
    layout_size size = object->unwrap->pieces[piece];
    return (lumel_piece){place.page, place.x, place.y, size.width, size.height};
}

const lumel_probe *lumel_get_probes(const lumel_session *session, const char *grid, uint32_t counts[3])
{
    const mirror_grid *held = mirror_find_grid(session->light, grid);
    for (int axis = 0; axis < 3; axis++)
        counts[axis] = held ? held->grid->resolved_counts[axis] : 0;
    return held ? (const lumel_probe *)held->probes.items : NULL;
}

const struct lumel_probe_visibility *lumel_get_probe_visibility(const lumel_session *session,
                                                                const char *grid)
{
    const mirror_grid *held = mirror_find_grid(session->light, grid);
    return held ? (const struct lumel_probe_visibility *)held->visibility.items : NULL;
}
