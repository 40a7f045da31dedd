/* What the tests of scenes, the protocol and the stream share: seeded numbers, and edits written as text. */
#pragma once

#include "suite.h"

#include "client/lib/json_value.h"
#include "protocol/edits.h"

#include <string.h>

#define assert_ok(call, err) ck_assert_msg((call) == STATUS_OK, "%s", (err).message)
#define assert_says(err, words)                                                                              \
    ck_assert_msg(strstr((err).message, (words)), "no \"%s\" in: %s", (words), (err).message)

#define TRIANGLE "{'op': 'mesh.set', 'id': 'triangle', 'positions': [0, 0, 0, 1, 0, 0, 0, 1, 0]}"

static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)((*state >> 32) * bound >> 32);
}

/* A message with the bytes that it points into. */
typedef struct parcel {
    void *bytes;
    size_t size;
    message parsed;
} parcel;

/* Ends the writer's containers, and frees it. */
static inline parcel parcel_of(writer *out)
{
    write_end_to(out, 0);
    parcel sent = {.bytes = NEW(char, writer_size(out)), .size = writer_size(out)};
    writer_gather(out, sent.bytes);
    writer_free(out);
    error err = {0};
    assert_ok(message_parse(sent.bytes, sent.size, &sent.parsed, &err), err);
    return sent;
}

static inline void parcel_free(parcel *sent)
{
    message_free(&sent->parsed);
    free(sent->bytes);
}

/* JSON, with single quotes for double ones. */
static inline parcel parcel_of_text(const char *text)
{
    char *json = text_copy(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *value = json_loads(json, 0, NULL);
    ck_assert_msg(value, "not JSON: %s", json);
    writer out = {0};
    write_json(&out, NULL, value);
    json_decref(value);
    free(json);
    return parcel_of(&out);
}

/* The scene as edits, with every array in place. */
static inline parcel parcel_of_scene(const scene *snapshot)
{
    writer out = {0};
    edits_write_scene(&(edit_writer){.out = &out, .inline_bytes = SIZE_MAX}, NULL, snapshot);
    return parcel_of(&out);
}

static inline content_hash scene_digest(const scene *snapshot)
{
    parcel written = parcel_of_scene(snapshot);
    content_hash digest = content_hash_of(written.bytes, written.size);
    parcel_free(&written);
    return digest;
}

/* Replaces `*current`, which may be NULL, with the next version. Checks that the old one stays as it was. */
static inline status try_parcel(scene **current, parcel edits, error *err)
{
    content_hash before = *current ? scene_digest(*current) : (content_hash){0};
    scene *next = NULL;
    status result = edits_commit(&edits.parsed.root, &(hash_map){0}, *current, &next, err);
    parcel_free(&edits);
    ck_assert(!*current || content_hash_equal(before, scene_digest(*current)));
    ck_assert((result == STATUS_OK) == (next != NULL));
    if (next) {
        scene_release(*current);
        *current = next;
    }
    return result;
}

static inline void apply(scene **current, const char *text)
{
    error err = {0};
    assert_ok(try_parcel(current, parcel_of_text(text), &err), err);
}
