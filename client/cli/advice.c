#include "client/cli/advice.h"

#include "client/cli/bounds.h"
#include "formats/bake_folder/baked.h"

/* In metres, few scenes are this tall, and in those that are, the typical object is much smaller than this. A
 * room in centimetres passes both. */
#define SUSPECT_HEIGHT 200.0F
#define SUSPECT_OBJECT_SIZE 80.0F
#define MEDIAN 0.5

void advise_on_size(job *task, const scene *snapshot)
{
    if (scene_item_count(snapshot, SCENE_OBJECT) == 0) {
        job_warn_once(task, text_copy("the file's default scene has no triangles, so there is no light map"));
        return;
    }
    float_array sizes = {0};
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_OBJECT); slot++)
        ARRAY_PUSH(sizes, vec3_largest(box_size(bounds_of_object(snapshot, slot))));
    float typical = luminances_percentile(&sizes, MEDIAN);
    ARRAY_FREE(sizes);
    vec3 size = box_size(bounds_of_scene(snapshot));
    if (size.y >= SUSPECT_HEIGHT && typical >= SUSPECT_OBJECT_SIZE &&
        !argument_text(&task->given, OPTION_SCALE))
        job_warn_once(task,
                      text_format("the scene measures %.0f x %.0f x %.0f m; if the file is in millimetres, "
                                  "give --scale 0.001 (centimetres: 0.01; metres after all: 1)",
                                  size.x, size.y, size.z));
}

static bool scene_has_light(const scene *snapshot)
{
    const scene_environment *sky = scene_environment_of(snapshot);
    bool has_light = sky->intensity > 0 && (sky->image || vec3_largest(sky->color) > 0);
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_LIGHT) && !has_light; slot++) {
        const scene_light *light = scene_at(snapshot, SCENE_LIGHT, slot);
        has_light = light && light->mode != LIGHT_OFF && light->intensity * vec3_largest(light->color) > 0;
    }
    for (uint32_t slot = 0; slot < scene_slot_count(snapshot, SCENE_OBJECT) && !has_light; slot++) {
        const scene_object *object = scene_at(snapshot, SCENE_OBJECT, slot);
        for (uint32_t part = 0; object && part < MAX(object->materials.count, 1) && !has_light; part++) {
            const scene_material *material =
                scene_find(snapshot, SCENE_MATERIAL, scene_object_material(object, part));
            has_light = material && vec3_largest(material->emission) > 0;
        }
    }
    return has_light;
}

void advise_on_light(job *task, const scene *snapshot)
{
    if (scene_item_count(snapshot, SCENE_OBJECT) > 0 && !scene_has_light(snapshot))
        job_warn_once(
            task, text_copy("the scene has no light, no emitter and no sky, so it bakes black; give --sky "
                            "1,1,1 or --sun 1,-2,1,10, or export it with its lights"));
}

void advise_on_pages(job *task)
{
    const layout *pages = follower_mirror(task->stream)->layout;
    if (scene_item_count(task->snapshot, SCENE_OBJECT) > 0 && pages && pages->pages.count == 0)
        job_warn_once(
            task, text_copy("no lightmapped object has a triangle with any area, so there is no light map"));
}
