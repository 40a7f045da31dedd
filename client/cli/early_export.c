#include "client/cli/early_export.h"

#include "formats/gltf/gltf.h"
#include "scene/fields.h"

#include <uv.h>

struct early_export {
    scene *authored;
    layout *places; /* NULL until it has begun */
    uv_thread_t thread;
    bool is_running, has_succeeded;
    byte_array glb;
};

early_export *early_export_create(const scene *authored)
{
    early_export *ahead = NEW(early_export, 1);
    ahead->authored = scene_retain(authored);
    return ahead;
}

static void thread_await(early_export *ahead)
{
    if (ahead->is_running)
        uv_thread_join(&ahead->thread);
    ahead->is_running = false;
}

void early_export_destroy(early_export *ahead)
{
    if (!ahead)
        return;
    thread_await(ahead);
    ARRAY_FREE(ahead->glb);
    layout_release(ahead->places);
    scene_release(ahead->authored);
    free(ahead);
}

/* After a failure the folder's writer tries again, and reports it. */
static void thread_run(void *context)
{
    early_export *ahead = context;
    ahead->has_succeeded = gltf_export(ahead->authored, ahead->places, &ahead->glb, &(error){0}) == STATUS_OK;
}

void early_export_offer(early_export *ahead, const layout *places)
{
    if (ahead->places || !places || places->objects.count == 0)
        return;
    ahead->places = layout_retain(places);
    ahead->is_running = uv_thread_create(&ahead->thread, thread_run, ahead) == 0;
}

static bool scenes_agree(const scene *a, const scene *b)
{
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++) {
        for (uint32_t slot = 0; slot < MAX(scene_slot_count(a, kind), scene_slot_count(b, kind)); slot++) {
            const scene_item *one = scene_at(a, kind, slot), *other = scene_at(b, kind, slot);
            if (one != other && !(one && other && item_equal(one, other)))
                return false;
        }
    }
    return true;
}

const byte_array *early_export_finish(early_export *ahead, const scene *authored, const layout *places)
{
    thread_await(ahead);
    bool serves = ahead->has_succeeded && ahead->places == places && scenes_agree(ahead->authored, authored);
    return serves ? &ahead->glb : NULL;
}
