/* Writes a light as the nearest punctual one, for other programs, with extras for all the rest; and the sky.
 */
#include "formats/gltf/writer.h"

#include <string.h>

static json_t *punctual_describe(const scene_light *light, const json_t *before)
{
    json_t *entry = before ? json_deep_copy(before) : json_pack("{ss}", "name", light->item.id);
    gltf_erase_extras(entry, SCENE_LIGHT);
    json_erase(entry, "range");
    json_erase(entry, "spot");
    const char *type = light->type == LIGHT_SUN     ? "directional"
                       : light->type == LIGHT_POINT ? "point"
                                                    : "spot";
    json_put(entry, "type", json_string(type));

    float peak = MAX(vec3_largest(light->color), 1); /* glTF's colours end at 1 */
    vec3 color = vec3_make(light->color.x / peak, light->color.y / peak, light->color.z / peak);
    json_put(entry, "color", json_from_floats(color.axis, 3));
    json_put(entry, "intensity", json_from_float(light->intensity * peak));
    if (light->range > 0)
        json_put(entry, "range", json_from_float(light->range));
    if (strcmp(type, "spot") == 0) {
        bool is_projector = light->type == LIGHT_PROJECTOR;
        json_put(entry, "spot/innerConeAngle", json_from_float(is_projector ? 0 : light->inner));
        json_put(entry, "spot/outerConeAngle", json_from_float(is_projector ? light->angle : light->outer));
    }
    return entry;
}

static size_t punctual_user_count(const gltf_document *document, size_t light)
{
    size_t count = 0;
    for (size_t i = 0; i < gltf_count(document, "nodes"); i++)
        count += json_size_at(gltf_element(document, "nodes", i), GLTF_NODE_LIGHT, NO_INDEX) == light;
    return count;
}

static void punctual_write(gltf_document *document, const scene_light *light, json_t *node)
{
    size_t index = json_size_at(node, GLTF_NODE_LIGHT, NO_INDEX);
    json_t *entry = punctual_describe(light, gltf_element(document, GLTF_LIGHTS, index));
    if (index != NO_INDEX && punctual_user_count(document, index) == 1)
        json_array_set_new(json_at(document->root, GLTF_LIGHTS), index, entry);
    else
        json_put(node, GLTF_NODE_LIGHT, json_from_size(json_push(document->root, GLTF_LIGHTS, entry)));
    gltf_extension_use(document, "KHR_lights_punctual");
}

static json_t *profile_embed(gltf_writer *writer, const light_profile *profile)
{
    json_t *views = json_object_ensure(writer->written, "profiles");
    const char *key = (const char *)profile->candela->hash.bytes;
    if (!json_object_getn(views, key, sizeof(content_hash))) {
        size_t view = gltf_view_add(writer->document, profile->candela->data, profile->candela->size);
        json_object_setn_new_nocheck(views, key, sizeof(content_hash), json_from_size(view));
    }
    return json_pack("{si si so}", "rows", (int)profile->rows, "columns", (int)profile->columns, "bufferView",
                     json_copy(json_object_getn(views, key, sizeof(content_hash))));
}

status gltf_write_light(gltf_writer *writer, const scene_light *light, json_t *node, error *err)
{
    static const char *const in_node[] = {"position", "direction", "rotation", NULL};
    static const char *const in_punctual[] = {"position", "direction", "rotation", "color", "intensity",
                                              "range",    "inner",     "outer",    NULL};
    if (light->type == LIGHT_AREA)
        json_erase(node, "extensions/KHR_lights_punctual");
    else
        punctual_write(writer->document, light, node);
    gltf_write_extras(node, &light->item, light->type == LIGHT_AREA ? in_node : in_punctual);
    if (light->type == LIGHT_SUN || light->type == LIGHT_SPOT)
        json_erase(node, "extras/lumel_type");
    if (light->profile.candela)
        json_put(gltf_extras_of(node), "lumel_profile", profile_embed(writer, &light->profile));
    if (light->map) {
        json_t *map = NULL;
        TRY(gltf_embed_image(writer, light->map, &map, err));
        json_put(gltf_extras_of(node), "lumel_map", map);
    }
    return STATUS_OK;
}

status gltf_write_sky(gltf_writer *writer, error *err)
{
    const scene_environment *sky = scene_environment_of(writer->snapshot);
    json_t *owner = gltf_scene(writer->document);
    bool names_a_file = json_text_at(owner, "extras/lumel_sky");
    if (!names_a_file && !sky->image && gltf_is_unchanged(writer, SCENE_ENVIRONMENT, ""))
        return STATUS_OK;
    json_t *value = NULL;
    if (sky->image)
        TRY(gltf_embed_image(writer, sky->image, &value, err));
    json_t *extras = gltf_extras_of(owner);
    json_put(extras, "lumel_sky", value ? value : json_from_floats(sky->color.axis, 3));
    json_erase(extras, "lumel_sky_color");
    if (sky->image && vec3_largest(sky->color) > 0)
        json_put(extras, "lumel_sky_color", json_from_floats(sky->color.axis, 3));
    json_erase(extras, "lumel_sky_intensity");
    json_erase(extras, "lumel_sky_rotation");
    if (sky->intensity != 1)
        json_put(extras, "lumel_sky_intensity", json_from_float(sky->intensity));
    if (sky->rotation != 0)
        json_put(extras, "lumel_sky_rotation", json_from_float(sky->rotation));
    return STATUS_OK;
}
