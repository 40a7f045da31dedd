#include "atlas/atlas.h"

#include "atlas/back_table.h"
#include "atlas/pages.h"
#include "atlas/plan.h"

#include <string.h>

struct atlas {
    class_store classes;
    back_table backs;
    /* Of the last update that succeeded. Of `done`, only the rules, classes and unwraps are still valid. */
    scene *snapshot;
    layout *current;
    plan done;
    uint64_t backs_edition;
    atlas_memory saved; /* zeroed once it has served */
};

atlas *atlas_create(void)
{
    return NEW(atlas, 1);
}

/* Frees the classes and unwraps that no object of the current layout uses. */
static void atlas_sweep(atlas *packer)
{
    for (size_t slot = 0; slot < packer->done.seats.count; slot++) {
        const plan_seat *seat = &packer->done.seats.items[slot];
        if (seat->kind)
            seat->kind->in_use = true;
        if (seat->unwrap)
            seat->unwrap->in_use = true;
    }
    class_store_sweep(&packer->classes);
}

void atlas_destroy(atlas *packer)
{
    if (!packer)
        return;
    ARRAY_FREE(packer->done.seats);
    atlas_sweep(packer);
    back_table_free(&packer->backs);
    layout_release(packer->current);
    layout_release(packer->saved.places);
    scene_release(packer->snapshot);
    free(packer);
}

content_hash atlas_rules_key(const scene_settings *settings)
{
    struct {
        float density;
        uint32_t page, unwrap, padding, max_pages;
        content_hash layout_from;
    } rules = {settings->density, settings->page,      settings->unwrap,
               settings->padding, settings->max_pages, {{0}}};
    if (settings->layout_from)
        rules.layout_from = settings->layout_from->hash;
    return content_hash_of(&rules, sizeof rules);
}

static bool settings_agree(const scene_settings *a, const scene_settings *b)
{
    return content_hash_equal(atlas_rules_key(a), atlas_rules_key(b));
}

/* Whether an object's materials ask the same of its unwrap as they did. */
static bool atlas_materials_agree(const atlas *packer, const scene *snapshot, uint32_t slot)
{
    slot_rules was = slots_of(packer->snapshot, scene_at(packer->snapshot, SCENE_OBJECT, slot));
    slot_rules now = slots_of(snapshot, scene_at(snapshot, SCENE_OBJECT, slot));
    const layout_object *placed = packer->current->objects.items[slot];
    bool agree = content_hash_equal(slots_key(&was, 1, false), slots_key(&now, 1, false)) &&
                 (!placed || content_hash_equal(placed->unwrap->materials, (content_hash){0}) ||
                  slots_have_key(&now, packer->current->density, placed->unwrap->materials));
    ARRAY_FREE(was);
    ARRAY_FREE(now);
    return agree;
}

static bool atlas_shares_assets(const atlas *packer, const scene *snapshot)
{
    return scene_shares(packer->snapshot, snapshot, SCENE_MESH) &&
           scene_shares(packer->snapshot, snapshot, SCENE_MATERIAL);
}

/* Whether the object in a slot, or its absence, needs the very same texels as it did. */
static bool atlas_slot_is_unchanged(const atlas *packer, const scene *snapshot, uint32_t slot,
                                    bool same_assets)
{
    const scene_object *was = scene_at(packer->snapshot, SCENE_OBJECT, slot);
    const scene_object *now = scene_at(snapshot, SCENE_OBJECT, slot);
    if (!was || !now)
        return was == now;
    const layout_object *placed = packer->current->objects.items[slot];
    if (placed && !blob_equal(placed->unwrap->backs, back_table_at(&packer->backs, slot)))
        return false;
    if (was == now && same_assets)
        return true;
    const scene_mesh *old_mesh = scene_find(packer->snapshot, SCENE_MESH, was->mesh);
    const scene_mesh *mesh = scene_find(snapshot, SCENE_MESH, now->mesh);
    return strcmp(was->item.id, now->item.id) == 0 && content_hash_equal(old_mesh->hash, mesh->hash) &&
           groups_equal(was->group, now->group) &&
           class_scales_agree(class_scale_of(now), placed ? placed->unwrap->scale : class_scale_of(was)) &&
           atlas_materials_agree(packer, snapshot, slot);
}

static bool atlas_is_current(const atlas *packer, const scene *snapshot)
{
    uint32_t slots = scene_slot_count(snapshot, SCENE_OBJECT);
    if (!packer->current || slots != packer->done.seats.count ||
        !settings_agree(scene_settings_of(packer->snapshot), scene_settings_of(snapshot)))
        return false;
    bool same_assets = atlas_shares_assets(packer, snapshot);
    const scene *basis =
        same_assets && packer->backs_edition == packer->backs.edition ? packer->snapshot : NULL;
    EACH_CHANGED_SLOT (slot, basis, snapshot, SCENE_OBJECT)
        if (!atlas_slot_is_unchanged(packer, snapshot, slot, same_assets))
            return false;
    return true;
}

static unwrap_rules rules_of(const scene_settings *settings)
{
    return (unwrap_rules){
        .mode = settings->unwrap,
        .padding = settings->padding,
        .side = settings->page / LAYOUT_BLOCK * LAYOUT_BLOCK,
    };
}

/* A plan that keeps every unchanged object where it is. */
static plan atlas_plan(atlas *packer, const scene *snapshot)
{
    const scene_settings *settings = scene_settings_of(snapshot);
    bool same_rules = packer->current && settings_agree(scene_settings_of(packer->snapshot), settings);
    bool same_assets = packer->current && atlas_shares_assets(packer, snapshot);
    plan intent = {.snapshot = snapshot,
                   .settings = settings,
                   .rules = same_rules ? packer->done.rules : rules_of(settings),
                   .basis = packer->current,
                   .guess_correction = packer->done.guess_correction};
    ARRAY_RESIZE(intent.seats, scene_slot_count(snapshot, SCENE_OBJECT));
    bool *is_unchanged = NEW(bool, intent.seats.count);
    for (uint32_t slot = 0; slot < intent.seats.count; slot++) {
        const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
        plan_seat *seat = &intent.seats.items[slot];
        if (!object)
            continue;
        is_unchanged[slot] = packer->current && atlas_slot_is_unchanged(packer, snapshot, slot, same_assets);
        if (is_unchanged[slot]) {
            *seat = packer->done.seats.items[slot];
            seat->kept = packer->current->objects.items[slot];
        } else {
            const scene_mesh *mesh = scene_find(snapshot, SCENE_MESH, object->mesh);
            seat->kind = class_find(&packer->classes, mesh, class_scale_of(object));
        }
        seat->object = object;
        seat->backs = back_table_at(&packer->backs, slot);
    }
    class_store_measure(&packer->classes);
    for (uint32_t slot = 0; slot < intent.seats.count; slot++) {
        plan_seat *seat = &intent.seats.items[slot];
        if (!seat->kind || seat->kind->map.whole.area == 0)
            *seat = (plan_seat){0};
        else if (!is_unchanged[slot] || !same_rules)
            seat_measure(seat, snapshot);
    }
    free(is_unchanged);
    plan_set_ground_density(&intent);
    return intent;
}

static status build_within_budget(plan *intent, layout **built, error *err)
{
    TRY(plan_build(intent, built, err));
    status outcome = plan_check_budget(intent, *built, err);
    if (outcome != STATUS_OK) {
        layout_release(*built);
        *built = NULL;
    }
    return outcome;
}

static status build_from_saved(plan *intent, layout **built, error *err)
{
    const scene_settings *settings = intent->settings;
    layout *saved;
    status outcome = layout_load(settings->layout_from, &saved, err);
    if (outcome != STATUS_OK) {
        error_prepend(err, "layout_from");
        return outcome;
    }
    plan_set_density(intent, settings->density > 0 ? settings->density : saved->density);
    plan_adopt(intent, saved);
    outcome = intent->basis || settings->density > 0 ? build_within_budget(intent, built, err)
                                                     : plan_build_choosing(intent, built, err);
    if (outcome == STATUS_OK && !intent->basis)
        ARRAY_PUSH((*built)->warnings,
                   text_copy("no object is as it was in the layout that layout_from names, so none "
                             "kept its UVs; check that it is a bake of this scene and density"));
    layout_release(saved);
    return outcome;
}

static status build_afresh(plan *intent, layout **built, error *err)
{
    const scene_settings *settings = intent->settings;
    if (2 * settings->padding + LAYOUT_BLOCK > intent->rules.side)
        return error_set(err, STATUS_INVALID,
                         "padding %u leaves no room on a page of %u texels; lower it, or raise page",
                         settings->padding, settings->page);
    if (settings->layout_from)
        return build_from_saved(intent, built, err);
    if (settings->density == 0)
        return plan_build_choosing(intent, built, err);
    plan_keep_nothing(intent);
    plan_set_density(intent, settings->density);
    return build_within_budget(intent, built, err);
}

static void warn_of_new_layout(layout *built, float old_density)
{
    ARRAY_PUSH(
        built->warnings,
        text_format("the scene %s its layout at density %g and was laid out again at density %g; give a "
                    "density and no max_pages to keep rectangles in place",
                    built->density > old_density ? "became too small for" : "outgrew", old_density,
                    built->density));
}

/* Lays everything out again if edits have left a chosen density far from what a fresh bake would choose, and
 * returns whether it did. */
static bool build_if_density_is_far_off(plan *intent, layout **built)
{
    if (intent->settings->density > 0 || intent->settings->layout_from || !plan_density_seems_far_off(intent))
        return false;
    plan fresh = *intent;
    fresh.seats.items = memory_copy(intent->seats.items, intent->seats.count * sizeof *intent->seats.items);
    fresh.seats.capacity = fresh.seats.count;
    layout *tried = NULL;
    bool is_far_off = plan_build_choosing(&fresh, &tried, &(error){0}) == STATUS_OK &&
                      densities_are_far_apart(intent->rules.density, tried->density);
    if (!is_far_off) {
        intent->guess_correction = fresh.guess_correction;
        layout_release(tried);
        ARRAY_FREE(fresh.seats);
        return false;
    }
    warn_of_new_layout(tried, intent->rules.density);
    ARRAY_FREE(intent->seats);
    *intent = fresh;
    *built = tried;
    return true;
}

static status atlas_build(const atlas *packer, plan *intent, layout **built, error *err)
{
    const scene_settings *settings = intent->settings;
    if (!packer->current || packer->current->pages.count == 0 ||
        !settings_agree(scene_settings_of(packer->snapshot), settings))
        return build_afresh(intent, built, err);

    if (build_if_density_is_far_off(intent, built))
        return STATUS_OK;
    bool chosen = settings->density == 0;
    if (!chosen || settings->layout_from || !plan_has_outgrown_density(intent)) {
        status outcome = build_within_budget(intent, built, err);
        if (outcome != STATUS_LIMIT || (!chosen && settings->max_pages == 0))
            return outcome;
    }
    /* Moving everything is better than refusing the edit. */
    TRY(build_afresh(intent, built, err));
    warn_of_new_layout(*built, packer->current->density);
    return STATUS_OK;
}

static status build_resumed(const atlas *packer, plan *intent, layout **built, error *err)
{
    plan_set_density(intent, packer->saved.places->density);
    if (scene_version(intent->snapshot) > packer->saved.version && build_if_density_is_far_off(intent, built))
        return STATUS_OK;
    plan_resume(intent, packer->saved.places);
    return build_within_budget(intent, built, err);
}

typedef status layout_builder(const atlas *packer, plan *intent, layout **built, error *err);

static status atlas_advance(atlas *packer, const scene *snapshot, layout_builder *build, error *err)
{
    plan intent = atlas_plan(packer, snapshot);
    layout *built = NULL;
    status outcome = build(packer, &intent, &built, err);
    for (size_t i = 0; i < intent.extended.count; i++)
        layout_object_release(intent.extended.items[i]);
    ARRAY_FREE(intent.extended);
    if (outcome == STATUS_OK) {
        plan_warn(&intent, built);
        layout_release(packer->current);
        packer->current = built;
        ARRAY_FREE(packer->done.seats);
        packer->done = intent;
    } else {
        ARRAY_FREE(intent.seats);
    }
    atlas_sweep(packer);
    return outcome;
}

void atlas_resume(atlas *packer, const atlas_memory *saved)
{
    layout_release(packer->saved.places);
    packer->saved = *saved;
    layout_retain(saved->places);
}

/* False if there is no saved layout that serves. */
static bool atlas_advance_from_saved(atlas *packer, const scene *snapshot)
{
    const layout *saved = packer->saved.places;
    if (!saved || saved->pages.count == 0 ||
        !content_hash_equal(packer->saved.rules, atlas_rules_key(scene_settings_of(snapshot))))
        return false;
    /* A class has the scale of the instance that founded it, which may be gone. */
    for (size_t i = 0; i < saved->objects.count; i++) {
        const layout_object *placed = saved->objects.items[i];
        const scene_object *object = scene_find(snapshot, SCENE_OBJECT, placed->id);
        const scene_mesh *mesh = object ? scene_find(snapshot, SCENE_MESH, object->mesh) : NULL;
        if (mesh && content_hash_equal(mesh->hash, placed->unwrap->mesh))
            class_find(&packer->classes, mesh, placed->unwrap->scale);
    }
    return atlas_advance(packer, snapshot, build_resumed, &(error){0}) == STATUS_OK;
}

void atlas_choose_backs(atlas *packer, const scene *snapshot)
{
    if (packer->backs.snapshot != snapshot)
        back_table_update(&packer->backs, snapshot);
}

status atlas_update(atlas *packer, const scene *snapshot, layout **result, error *err)
{
    atlas_choose_backs(packer, snapshot);
    if (!atlas_advance_from_saved(packer, snapshot) && !atlas_is_current(packer, snapshot))
        TRY(atlas_advance(packer, snapshot, atlas_build, err));
    if (scene_version(snapshot) >= packer->saved.version)
        atlas_resume(packer, &(atlas_memory){0});
    packer->backs_edition = packer->backs.edition;
    scene *previous = packer->snapshot;
    packer->snapshot = scene_retain(snapshot);
    scene_release(previous);
    *result = layout_retain(packer->current);
    return STATUS_OK;
}
