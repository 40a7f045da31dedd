/* What the tests of the glTF importer and exporter share. JSON is written with single quotes. */
#pragma once

#include "suite.h"

#include "formats/common/file.h"
#include "formats/common/json.h"
#include "formats/gltf/gltf.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXPECT_OK(call) ck_assert_msg((call) == STATUS_OK, "%s", err.message)

static inline json_t *json_of(const char *quoted)
{
    char *text = text_copy(quoted);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    json_t *value = NULL;
    error err;
    EXPECT_OK(json_parse(text, strlen(text), 1, &value, &err));
    free(text);
    return value;
}

/* Accessor 0 holds the unit square's corners (0, 0, 0), (1, 0, 0), (0, 1, 0) and (1, 1, 0), and accessor 1
 * the bytes 0, 1, 2, 2, 1, 3. `members` replace the document's own. */
static inline json_t *document_of(const char *members)
{
    json_t *document = json_of(
        "{'asset': {'version': '2.0'}, 'buffers': [{'byteLength': 54, 'uri': 'data:;base64,"
        "AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAAAACAPwAAgD8AAAAAAAECAgED'}],"
        "'bufferViews': [{'buffer': 0, 'byteLength': 48}, {'buffer': 0, 'byteOffset': 48, 'byteLength': 6}],"
        "'accessors': [{'bufferView': 0, 'componentType': 5126, 'count': 4, 'type': 'VEC3'},"
        "              {'bufferView': 1, 'componentType': 5121, 'count': 6, 'type': 'SCALAR'}],"
        "'meshes': [{'name': 'square', 'primitives': [{'attributes': {'POSITION': 0}, 'indices': 1}]}],"
        "'nodes': [{'name': 'a', 'mesh': 0}]}");
    json_object_update_new(document, json_of(members));
    return document;
}

static inline status import_bytes(const void *bytes, size_t size, float scale, scene **imported,
                                  text_array *warnings, error *err)
{
    char path[] = "/tmp/lumel-test-XXXXXX";
    close(mkstemp(path));
    TRY(file_write(path, bytes, size, err));
    status result = gltf_import(path, &(gltf_options){.scale = scale}, imported, warnings, err);
    unlink(path);
    return result;
}

/* Takes over the document. */
static inline status import_document(json_t *document, float scale, scene **imported, text_array *warnings,
                                     error *err)
{
    char *text = json_dumps(document, 0);
    status result = import_bytes(text, strlen(text), scale, imported, warnings, err);
    free(text);
    json_decref(document);
    return result;
}

static inline scene *scene_of(const char *members)
{
    scene *imported = NULL;
    text_array warnings = {0};
    error err;
    EXPECT_OK(import_document(document_of(members), 1, &imported, &warnings, &err));
    text_array_free(&warnings);
    return imported;
}

static inline const void *item_of(const scene *snapshot, scene_kind kind, const char *id)
{
    const void *item = scene_find(snapshot, kind, id);
    ck_assert_msg(item, "there is no \"%s\"", id);
    return item;
}

static inline void expect_near(vec3 actual, vec3 expected)
{
    ck_assert_msg(vec3_length(vec3_subtract(actual, expected)) < 1e-4F * (1 + vec3_length(expected)),
                  "%g, %g, %g is not %g, %g, %g", actual.x, actual.y, actual.z, expected.x, expected.y,
                  expected.z);
}

/* A number below `count`, from a seeded sequence. */
static inline uint32_t draw(uint64_t *state, uint32_t count)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % count;
}
