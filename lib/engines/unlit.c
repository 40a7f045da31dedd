#include "engines/unlit.h"

#include "engines/unlit_paint.h"
#include "formats/gltf/accessor.h"
#include "formats/gltf/nodes.h"
#include "scene/scene_limits.h"

enum {
    /* The default detail: enough for a texture's larger features, on an image that any device can load. */
    TEXTURED_DETAIL = 8,
    PLAIN_DETAIL = 2,
    SAFE_SIDE = 4096,
    FILTER_LINEAR = 9729,
    FILTER_TRILINEAR = 9987,
};

typedef struct unlit_writer {
    gltf_document document;
    const shader *paint;
    json_t *written; /* by a key for its content: the index of what need not be written twice */
} unlit_writer;

/* Takes over `key`. The entry is -1 until its element is written. */
static json_t *written_entry(unlit_writer *writer, char *key)
{
    if (!json_object_get(writer->written, key))
        json_object_set_new(writer->written, key, json_integer(-1));
    json_t *entry = json_object_get(writer->written, key);
    free(key);
    return entry;
}

static size_t material_write(unlit_writer *writer, const lit_object *object, uint32_t triangle)
{
    const scene_material *material = lit_material(writer->paint->lit, object, triangle);
    const char *alpha = !material_is_clear(material)                                        ? "OPAQUE"
                        : material->alpha_mode == ALPHA_MASK && material->transmission == 0 ? "MASK"
                                                                                            : "BLEND";
    int page = object->placed ? (int)object->placed->places[0].page : -1;
    json_t *index =
        written_entry(writer, text_format("material %d %s %d", page, alpha, material->double_sided));
    if (json_integer_value(index) < 0) {
        json_t *entry =
            json_pack("{s{si} s{s{}} ss sb}", "pbrMetallicRoughness", "metallicFactor", 0, "extensions",
                      "KHR_materials_unlit", "alphaMode", alpha, "doubleSided", material->double_sided);
        if (object->placed)
            json_put(entry, "pbrMetallicRoughness/baseColorTexture/index", json_integer(page));
        json_integer_set(index, (json_int_t)json_push(writer->document.root, "materials", entry));
    }
    return json_to_size(index, 0);
}

static size_t uvs_write(unlit_writer *writer, const lit_object *object)
{
    const float_image *page = &writer->paint->lit->baked->pages.items[object->placed->places[0].page];
    vec2 *uvs = NEW(vec2, object->mesh->vertex_count);
    for (size_t corner = 0; corner < 3 * (size_t)object->mesh->triangle_count; corner++) {
        vec2 texel = object->placed->unwrap->uvs[corner];
        uvs[mesh_vertex(object->mesh, corner)] =
            (vec2){texel.x / (float)page->width, texel.y / (float)page->height};
    }
    size_t accessor = gltf_add_floats(&writer->document, &uvs->x, object->mesh->vertex_count, 2);
    free(uvs);
    return accessor;
}

/* An object without a light map is shaded at its vertices. */
static size_t colors_write(unlit_writer *writer, const lit_object *object)
{
    float(*colors)[IMAGE_CHANNELS] = memory_zeroed(object->mesh->vertex_count, sizeof *colors);
    for (size_t corner = 0; corner < 3 * (size_t)object->mesh->triangle_count; corner++) {
        shaded_triangle triangle = shader_prepare(writer->paint, object, (uint32_t)(corner / 3));
        vec3 weights = {0};
        weights.axis[corner % 3] = 1;
        vec3 color = shade_surface(writer->paint, &triangle, weights);
        float *target = colors[mesh_vertex(object->mesh, corner)];
        for (int i = 0; i < 3; i++)
            target[i] = CLAMP(color.axis[i], 0, 1);
        target[3] = shade_opacity(writer->paint, &triangle, weights);
    }
    size_t accessor = gltf_add_floats(&writer->document, *colors, object->mesh->vertex_count, IMAGE_CHANNELS);
    free(colors);
    return accessor;
}

/* Places the node, and yields its positions. A node cannot shear, so a shear goes into the positions, and
 * only a mirroring stays with the node, to say which side is the front. */
static size_t positions_write(unlit_writer *writer, const lit_object *object, json_t *node)
{
    const scene_mesh *mesh = object->mesh;
    gltf_pose pose;
    if (gltf_decompose(&object->object->transform, &pose)) {
        gltf_node_set_pose(node, pose);
        json_t *shared = written_entry(writer, text_format("positions %s", mesh->item.id));
        if (json_integer_value(shared) < 0)
            json_integer_set(shared, (json_int_t)gltf_add_floats(&writer->document, mesh->positions->data,
                                                                 mesh->vertex_count, 3));
        return json_to_size(shared, 0);
    }
    pose = (gltf_pose){.scale = vec3_make(object->is_mirrored ? -1 : 1, 1, 1), .rotation.w = 1};
    gltf_node_set_pose(node, pose);
    vec3 *positions = memory_copy(mesh->positions->data, mesh->positions->size);
    for (size_t i = 0; i < mesh->vertex_count; i++)
        positions[i] = vec3_multiply(affine_point(&object->object->transform, positions[i]), pose.scale);
    size_t accessor = gltf_add_floats(&writer->document, positions->axis, mesh->vertex_count, 3);
    free(positions);
    return accessor;
}

static size_t indices_write(unlit_writer *writer, const scene_mesh *mesh, size_t start, size_t count)
{
    json_t *shared = written_entry(writer, text_format("indices %zu %zu %s", start, count, mesh->item.id));
    if (json_integer_value(shared) < 0)
        json_integer_set(shared,
                         (json_int_t)gltf_add_indices(&writer->document,
                                                      (const uint32_t *)mesh->indices->data + start, count));
    return json_to_size(shared, 0);
}

static void object_write(unlit_writer *writer, const lit_object *object)
{
    gltf_document *document = &writer->document;
    const scene_mesh *mesh = object->mesh;
    json_t *node =
        gltf_element(document, "nodes", gltf_node_add(document, NO_INDEX, object->object->item.id));
    json_t *attributes = json_pack("{sI}", "POSITION", (json_int_t)positions_write(writer, object, node));
    json_put(attributes, object->placed ? "TEXCOORD_0" : "COLOR_0",
             json_from_size(object->placed ? uvs_write(writer, object) : colors_write(writer, object)));

    const mesh_part whole = {.count = 3 * mesh->triangle_count};
    const mesh_part *parts = mesh->parts ? mesh->parts->data : &whole;
    const mesh_part *end = parts + (mesh->parts ? mesh->parts->size / sizeof *parts : 1);
    json_t *entry = json_object();
    for (const mesh_part *part = parts; part < end; part++)
        json_push(entry, "primitives",
                  json_pack("{sO sI sI}", "attributes", attributes, "indices",
                            (json_int_t)indices_write(writer, mesh, part->start, part->count), "material",
                            (json_int_t)material_write(writer, object, part->start / 3)));
    json_put(node, "mesh", json_from_size(json_push(document->root, "meshes", entry)));
    json_decref(attributes);
}

static void pages_write(unlit_writer *writer, uint32_t detail)
{
    json_t *root = writer->document.root;
    json_push(root, "samplers",
              json_pack("{si si si si}", "magFilter", FILTER_LINEAR, "minFilter", FILTER_TRILINEAR, "wrapS",
                        GLTF_WRAP_CLAMP, "wrapT", GLTF_WRAP_CLAMP));
    for (uint32_t page = 0; page < writer->paint->lit->baked->pages.count; page++) {
        byte_array png = {0};
        unlit_paint(writer->paint, page, detail, &png);
        json_t *image = json_object();
        gltf_image_embed(&writer->document, image, &png);
        json_push(root, "textures",
                  json_pack("{sI si}", "source", (json_int_t)json_push(root, "images", image), "sampler", 0));
        ARRAY_FREE(png);
    }
}

status unlit_encode(const baked_scene *baked, unlit_options *options, byte_array *glb, error *err)
{
    uint32_t side = 1;
    for (size_t i = 0; i < baked->pages.count; i++)
        side = MAX(side, MAX(baked->pages.items[i].width, baked->pages.items[i].height));
    uint32_t wanted = scene_item_count(baked->snapshot, SCENE_IMAGE) > 0 ? TEXTURED_DETAIL : PLAIN_DETAIL;
    if (options->detail == 0)
        options->detail = CLAMP(SAFE_SIDE / side, 1, wanted);
    if (options->detail > LIMIT_IMAGE_SIDE / side)
        return error_set(err, STATUS_LIMIT, "a page of %u texels passes %d pixels; give --detail %u or less",
                         side, LIMIT_IMAGE_SIDE, LIMIT_IMAGE_SIDE / side);
    if (options->white == 0)
        options->white = baked_white(baked) > 0 ? baked_white(baked) : 1;

    lit_scene lit = lit_scene_make(baked);
    shader paint = shader_make(&lit, PICTURE_LIT);
    paint.white = options->white;
    unlit_writer writer = {{.root = gltf_root_create()}, &paint, json_object()};
    gltf_extension_use(&writer.document, "KHR_materials_unlit");
    pages_write(&writer, options->detail);
    for (size_t i = 0; i < lit.objects.count; i++)
        object_write(&writer, &lit.objects.items[i]);
    status result = gltf_document_encode(&writer.document, glb, err);
    gltf_document_free(&writer.document);
    json_decref(writer.written);
    lit_scene_free(&lit);
    return result;
}
