/* The commands that look at light, in a resident scene or in a bake folder. */
#include "client/cli/commands.h"

#include "client/cli/capture.h"
#include "client/cli/mix.h"
#include "client/cli/output_file.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/common/file.h"
#include "picture/meter.h"
#include "picture/picture.h"

#include <string.h>

/* The operand is a folder if there is a bake in it. Failing that, it is taken for one if it looks like a path
 * and no resident scene has that name. */
static status light_obtain(job *task, baked_scene *baked, error *err)
{
    const char *operand = job_name(task);
    char *manifest = path_join(operand, MANIFEST_NAME);
    bool is_bake = file_exists(manifest);
    free(manifest);
    if (is_bake)
        return bake_folder_read(operand, baked, err);
    status result = job_connect(task, err);
    if (result == STATUS_OK)
        result = capture_resident(task, operand, err);
    if (result == STATUS_OK)
        *baked = capture_baked(task);
    bool is_absent = result == STATUS_NOT_FOUND || !task->link;
    if (is_absent && (strchr(operand, '/') || file_exists(operand)))
        return bake_folder_read(operand, baked, err);
    return result;
}

typedef status light_viewer(job *task, const baked_scene *baked, const style_mix *mix, error *err);

static status light_look(job *task, light_viewer *look, error *err)
{
    baked_scene baked = {0};
    style_mix mix = {0};
    status result = light_obtain(task, &baked, err);
    const char *blend = argument_text(&task->given, OPTION_LOOK_UP);
    if (blend && strcmp(blend, "plain") == 0)
        baked_drop_visibility(&baked);
    if (result == STATUS_OK)
        result = mix_read(task, &baked, &mix, err);
    if (result == STATUS_OK)
        result = look(task, &baked, &mix, err);
    ARRAY_FREE(mix.levels);
    baked_scene_free(&baked);
    return result;
}

static status meter_report(job *task, const baked_scene *baked, error *err)
{
    bool from_probes = argument_text(&task->given, OPTION_FROM_PROBES);
    vec3 place = argument_vector(&task->given, OPTION_AT);
    vec3 normal = vec3_normalize(argument_vector(&task->given, OPTION_NORMAL));
    meter_reading reading;
    TRY((from_probes ? meter_read_probes : meter_read_surface)(baked, place, normal, &reading, err));
    const char *kind = from_probes ? "grid" : "object";
    vec3 light = reading.irradiance;
    job_report(task, json_pack("{so ss}", "irradiance", json_from_floats(light.axis, 3), kind, reading.id),
               text_format("%.5g lux (RGB %.5g, %.5g, %.5g) from %s \"%s\"", vec3_luminance(light), light.x,
                           light.y, light.z, kind, reading.id));
    return STATUS_OK;
}

static status meter_report_mixed(job *task, const baked_scene *baked, const style_mix *mix, error *err)
{
    baked_scene storage = {0};
    status result = meter_report(task, baked_mix(baked, mix, &storage), err);
    baked_scene_free(&storage);
    return result;
}

status command_sample(job *task, error *err)
{
    return light_look(task, meter_report_mixed, err);
}

static void picture_report(const job *task, const char *path, const picture_options *drawn)
{
    json_t *record = json_pack("{si si so}", "width", (int)drawn->width, "height", (int)drawn->height,
                               "white", json_from_float(drawn->white));
    char *camera = NULL;
    if (drawn->view != PICTURE_ATLAS) {
        json_put(record, "eye", json_from_floats(drawn->eye.axis, 3));
        json_put(record, "target", json_from_floats(drawn->target.axis, 3));
        json_put(record, "field", json_from_float(drawn->field));
        camera = text_format(" --eye %g,%g,%g --target %g,%g,%g --field %.3g", drawn->eye.x, drawn->eye.y,
                             drawn->eye.z, drawn->target.x, drawn->target.y, drawn->target.z, drawn->field);
    }
    job_report(task, record,
               text_format("Wrote %s: --size %ux%u --white %.4g%s", path, drawn->width, drawn->height,
                           drawn->white, camera ? camera : ""));
    free(camera);
}

static status picture_write(job *task, const baked_scene *baked, const style_mix *mix, error *err)
{
    const arguments *given = &task->given;
    picture_options options = {
        .view = given->options[OPTION_SHOW].choice,
        .width = (uint32_t)given->options[OPTION_SIZE].numbers[0],
        .height = (uint32_t)given->options[OPTION_SIZE].numbers[1],
        .has_camera = argument_text(given, OPTION_EYE),
        .eye = argument_vector(given, OPTION_EYE),
        .target = argument_vector(given, OPTION_TARGET),
        .field = (float)given->options[OPTION_FIELD].numbers[0],
        .white = (float)given->options[OPTION_PICTURE_WHITE].numbers[0],
        .mix = *mix,
    };
    if (options.view == PICTURE_PROBES && baked->grids.count == 0)
        return error_set(err, STATUS_INVALID, "%s has no probes; add a grid with --probes auto or grid.set",
                         job_name(task));
    byte_array png = {0};
    picture_draw(baked, &options, &png);
    status result = output_file_write(argument_text(given, OPTION_OUTPUT), OUTPUT_FILE_PICTURE, &png, err);
    ARRAY_FREE(png);
    if (result == STATUS_OK)
        picture_report(task, argument_text(given, OPTION_OUTPUT), &options);
    return result;
}

status command_render(job *task, error *err)
{
    TRY(output_file_check(argument_text(&task->given, OPTION_OUTPUT), OUTPUT_FILE_PICTURE, err));
    return light_look(task, picture_write, err);
}
