#include "client/cli/setup.h"

#include "client/cli/advice.h"
#include "client/cli/automatic_grids.h"
#include "client/cli/bounds.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/common/field_json.h"
#include "formats/gltf/gltf.h"

#include <string.h>

/* A scene counts as flat along an axis if it is thinner than this share of its longest side. */
#define FLAT_SHARE 1e-4F

/* Adds an item under `stem`, or with a number after it if the scene has that id already. */
static void *item_add(scene_draft *draft, const scene *base, scene_kind kind, const char *stem)
{
    char *id = text_copy(stem);
    for (int number = 2; scene_find(base, kind, id); number++) {
        free(id);
        id = text_format("%s.%d", stem, number);
    }
    void *item = scene_draft_edit(draft, kind, id);
    free(id);
    return item;
}

static status settings_apply(const arguments *given, const scene *base, scene_settings *settings, error *err)
{
    /* A count of samples in the file would overrule --noise. */
    if (argument_text(given, OPTION_NOISE))
        settings->samples = 0;
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (given->options[id].setting)
            TRY(field_from_json(field_named(SCENE_SETTINGS, option_describe(id)->setting, NULL), settings,
                                given->options[id].setting, err));
    const char *earlier = argument_text(given, OPTION_LAYOUT_FROM);
    if (earlier && bake_folder_read_layout(earlier, base, &settings->layout_from, err) != STATUS_OK)
        return error_wrap(err, "--layout-from");
    return STATUS_OK;
}

static status sky_set(const arguments *given, scene_draft *draft, const scene *base, error *err)
{
    scene_environment *sky = scene_draft_replace(draft, SCENE_ENVIRONMENT, "");
    if (given->options[OPTION_SKY].number_count) {
        sky->color = argument_vector(given, OPTION_SKY);
        return STATUS_OK;
    }
    scene_image *image = item_add(draft, base, SCENE_IMAGE, "sky");
    sky->image = text_copy(image->item.id);
    if (image_read(argument_text(given, OPTION_SKY), image, err) != STATUS_OK)
        return error_wrap(err, "--sky takes R,G,B or an image");
    return STATUS_OK;
}

/* A file that was exported after a bake with this option has the sun already, and would otherwise get it
 * twice. */
static void sun_add(job *task, scene_draft *draft, const scene *base)
{
    const scene_light *namesake = scene_find(base, SCENE_LIGHT, "sun");
    bool replaces = namesake && namesake->type == LIGHT_SUN;
    scene_light *sun =
        replaces ? scene_draft_replace(draft, SCENE_LIGHT, "sun") : item_add(draft, base, SCENE_LIGHT, "sun");
    light_change_type(sun, LIGHT_SUN);
    sun->direction = argument_vector(&task->given, OPTION_SUN);
    sun->intensity = (float)task->given.options[OPTION_SUN].numbers[3];
    if (replaces)
        job_warn_once(task, text_copy("--sun takes the place of the file's own light \"sun\""));
    else if (namesake)
        job_warn_once(task,
                      text_format("--sun adds the light \"%s\", since the file has a lamp named \"sun\"",
                                  sun->item.id));
    for (uint32_t slot = 0; slot < scene_slot_count(base, SCENE_LIGHT); slot++) {
        const scene_light *other = scene_at(base, SCENE_LIGHT, slot);
        if (other && other != namesake && other->type == LIGHT_SUN && other->mode != LIGHT_OFF)
            job_warn_once(
                task,
                text_format("the file's sun \"%s\" shines as well as that of --sun; for one sun, leave the "
                            "option out and change \"%s\" with light.set",
                            other->item.id, other->item.id));
    }
}

/* The probes stand in the middle of their cells, since the bounds themselves are mostly walls. Over a flat
 * scene, the cells are cubes that stand on it. */
static void counted_grid_add(scene_draft *draft, box bounds, vec3 counts)
{
    vec3 size = box_size(bounds);
    float cell = vec3_largest(vec3_make(size.x / counts.x, size.y / counts.y, size.z / counts.z));
    scene_grid *grid = scene_draft_replace(draft, SCENE_GRID, "probes");
    for (int axis = 0; axis < 3; axis++) {
        if (size.axis[axis] < FLAT_SHARE * vec3_largest(size))
            bounds.high.axis[axis] += cell * counts.axis[axis];
        grid->counts[axis] = (uint32_t)counts.axis[axis];
    }
    grid->position = box_centre(bounds);
    grid->size = box_size(bounds);
    grid->placement = GRID_CENTRES;
}

static status grids_add(job *task, scene_draft *draft, const scene *base, error *err)
{
    const char *asked = argument_text(&task->given, OPTION_PROBES);
    if (asked ? strcmp(asked, "none") == 0
              : scene_item_count(base, SCENE_GRID) > 0 || !automatic_grids_are_needed(base))
        return STATUS_OK;
    box bounds = bounds_of_scene(base);
    if (box_is_empty(bounds) || vec3_largest(box_size(bounds)) == 0)
        return asked ? error_set(
                           err, STATUS_INVALID,
                           "--probes covers the scene's meshes, and it has none; add a grid with grid.set")
                     : STATUS_OK;
    if (scene_find(base, SCENE_GRID, "probes"))
        job_warn_once(task, text_copy("--probes takes the place of the file's own grid \"probes\""));
    if (task->given.options[OPTION_PROBES].number_count)
        counted_grid_add(draft, bounds, argument_vector(&task->given, OPTION_PROBES));
    else
        automatic_grids_add(draft, base);
    return STATUS_OK;
}

static status draft_fill(job *task, scene_draft *draft, const scene *base, bake_quality quality, error *err)
{
    const arguments *given = &task->given;
    scene_settings *settings = scene_draft_edit(draft, SCENE_SETTINGS, "");
    if (quality != QUALITY_NONE)
        settings->quality = quality;
    TRY(settings_apply(given, base, settings, err));
    if (argument_text(given, OPTION_SKY))
        TRY(sky_set(given, draft, base, err));
    if (argument_text(given, OPTION_SUN))
        sun_add(task, draft, base);
    return grids_add(task, draft, base, err);
}

status setup_scene(job *task, const char *path, bake_quality quality, error *err)
{
    gltf_options options = {.scale = (float)task->given.options[OPTION_SCALE].numbers[0],
                            .files = &task->files};
    if (argument_text(&task->given, OPTION_SKY) && !task->given.options[OPTION_SKY].number_count)
        ARRAY_PUSH(task->files, text_copy(argument_text(&task->given, OPTION_SKY)));
    text_array warnings = {0};
    scene *imported = NULL;
    status result = gltf_import(path, &options, &imported, &warnings, err);
    job_warn(task, &warnings);
    text_array_free(&warnings);
    TRY(result);
    advise_on_size(task, imported);

    scene_draft *draft = scene_draft_begin(imported);
    result = draft_fill(task, draft, imported, quality, err);
    if (result == STATUS_OK)
        result = scene_draft_commit(draft, &task->snapshot, err);
    else
        scene_draft_abandon(draft);
    scene_release(imported);
    return result;
}
