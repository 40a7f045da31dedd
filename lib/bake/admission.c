#include "bake/admission.h"

#include "bake/integrator/grids.h"
#include "base/hash_map.h"
#include "scene/fields.h"

/* These are bytes on the device. */
enum {
    BYTES_A_TEXEL = 260,      /* with its share of the patches */
    BYTES_A_STYLED_TEXEL = 5, /* for each style, which takes more only where it is sampled */
    BYTES_AN_OBJECT = 5000,   /* with the fewest patches that one has */
    /* Instances share these two. */
    BYTES_A_SHAPES_TEXEL = 25,
    BYTES_A_TRIANGLE = 250,
};

/* A refusal advises this fraction of the density that would just fit, since charts do not shrink evenly. */
#define ADVISED_SHARE 0.9

typedef struct demand {
    double texels;
    double texel_bytes, fixed_bytes; /* what follows the density, and what does not */
    double probe_bytes;              /* a part of the latter */
} demand;

/* The static style counts too. */
static size_t styles_in_use(const scene *snapshot)
{
    byte_array styles = {0};
    source_set_mark_styles(snapshot, &styles);
    size_t count = 0;
    for (size_t style = 0; style < styles.count; style++)
        count += styles.items[style] != 0;
    ARRAY_FREE(styles);
    return count;
}

static size_t bytes_a_texel(const scene *snapshot)
{
    return BYTES_A_TEXEL + (scene_settings_of(snapshot)->outputs ? sizeof(extras_record) : 0) +
           (styles_in_use(snapshot) - 1) * BYTES_A_STYLED_TEXEL;
}

/* Each style has a record and links for each probe that is baked. */
static double probe_bytes(const scene *snapshot)
{
    double count = 0;
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_GRID); slot++)
        if (scene_at(snapshot, SCENE_GRID, slot))
            count += grid_baked_range(scene_at(snapshot, SCENE_GRID, slot)).count;
    size_t bytes = sizeof(probe_record) + PROBE_LINKS * (sizeof(word) + sizeof(float));
    return count * (double)(bytes * styles_in_use(snapshot));
}

typedef struct image_tally {
    const scene *snapshot;
    bool *is_counted; /* by slot */
    double bytes;
} image_tally;

static status image_count(const field *entry, void *record, void *context)
{
    image_tally *tally = context;
    if (entry->type != FIELD_ID || entry->target != SCENE_IMAGE)
        return STATUS_OK;
    uint32_t slot = scene_slot_of(tally->snapshot, SCENE_IMAGE, *(char **)field_place(entry, record));
    if (slot != SCENE_NO_SLOT && !tally->is_counted[slot]) {
        const scene_image *image = scene_at(tally->snapshot, SCENE_IMAGE, slot);
        tally->is_counted[slot] = true;
        tally->bytes += (double)image->pixels->size;
    }
    return STATUS_OK;
}

/* An image that nothing names is never sent to the device. */
static double image_bytes(const scene *snapshot)
{
    image_tally tally = {snapshot, NEW(bool, scene_slot_count(snapshot, SCENE_IMAGE)), 0};
    const scene_kind users[] = {SCENE_MATERIAL, SCENE_LIGHT, SCENE_ENVIRONMENT};
    for (size_t i = 0; i < COUNT_OF(users) && scene_item_count(snapshot, SCENE_IMAGE); i++)
        for (uint32_t slot = 0; slot < scene_slot_count(snapshot, users[i]); slot++)
            if (scene_at(snapshot, users[i], slot))
                item_visit(scene_at(snapshot, users[i], slot), image_count, &tally);
    free(tally.is_counted);
    return tally.bytes;
}

static demand demand_estimate(const scene *snapshot, const layout *places)
{
    demand total = {0};
    double lit_bytes = (double)bytes_a_texel(snapshot);
    hash_map shapes = {0};
    for (size_t slot = 0; slot < places->objects.count; slot++) {
        const layout_object *placed = places->objects.items[slot];
        if (!placed)
            continue;
        const layout_unwrap *unwrap = placed->unwrap;
        bool is_first = !hash_map_find(&shapes, unwrap->key);
        if (is_first)
            hash_map_insert(&shapes, unwrap->key);
        total.fixed_bytes +=
            BYTES_AN_OBJECT + (is_first ? BYTES_A_TRIANGLE * (double)layout_face_count(unwrap) : 0);
        for (uint32_t i = 0; i < unwrap->piece_count; i++) {
            double texels = (double)unwrap->pieces[i].width * unwrap->pieces[i].height;
            total.texels += texels;
            total.texel_bytes += texels * ((layout_piece_is_lit(placed, i) ? lit_bytes : 0) +
                                           (is_first ? BYTES_A_SHAPES_TEXEL : 0));
        }
    }
    hash_map_free(&shapes);
    total.probe_bytes = probe_bytes(snapshot);
    total.fixed_bytes += image_bytes(snapshot) + total.probe_bytes;
    return total;
}

status admission_check(const pipeline *bake, const scene *snapshot, const layout *places,
                       uint64_t most_texels, error *err)
{
    const scene *before = bake->scene.snapshot;
    if (places == bake->scene.layout && scene_shares(snapshot, before, SCENE_LIGHT) &&
        scene_shares(snapshot, before, SCENE_MATERIAL) && scene_shares(snapshot, before, SCENE_IMAGE) &&
        scene_shares(snapshot, before, SCENE_ENVIRONMENT) && scene_shares(snapshot, before, SCENE_GRID))
        return STATUS_OK;
    demand need = demand_estimate(snapshot, places);
    if (most_texels && need.texels > (double)most_texels)
        return error_set(
            err, STATUS_LIMIT,
            "the scene's %.0f texels are past the daemon's limit of %.0f; lower the density to %.3g, or "
            "raise max-texels",
            need.texels, (double)most_texels,
            ADVISED_SHARE * places->density * sqrt((double)most_texels / need.texels));
    double bytes = need.texel_bytes + need.fixed_bytes;
    double room = (double)workspace_room(bake->memory.space, (uint64_t)bytes);
    if (bytes <= room)
        return STATUS_OK;
    const char *name = bake->dispatch.device->name;
    if (need.fixed_bytes >= room && need.probe_bytes > need.fixed_bytes / 2)
        return error_set(
            err, STATUS_LIMIT,
            "the scene needs %.0f MiB of memory at any density, most of it for its probes, and %s has "
            "%.0f; use fewer probes or styles, or close other scenes",
            need.fixed_bytes / MEBIBYTE, name, room / MEBIBYTE);
    if (need.fixed_bytes >= room)
        return error_set(
            err, STATUS_LIMIT,
            "the scene's objects, triangles and textures need %.0f MiB of memory at any density, and %s has "
            "%.0f; use fewer or smaller ones, or close other scenes",
            need.fixed_bytes / MEBIBYTE, name, room / MEBIBYTE);
    return error_set(err, STATUS_LIMIT,
                     "the scene and its %.0f texels need %.0f MiB of memory and %s has %.0f; lower the "
                     "density to %.3g, or "
                     "close other scenes",
                     need.texels, bytes / MEBIBYTE, name, room / MEBIBYTE,
                     ADVISED_SHARE * places->density * sqrt((room - need.fixed_bytes) / need.texel_bytes));
}
