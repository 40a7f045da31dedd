/* Checks each request, and serves it by its type. */
#include "daemon/requests/service.h"

#include "daemon/requests/open_scene.h"
#include "daemon/requests/quotas.h"
#include "daemon/requests/reuse.h"
#include "daemon/requests/status.h"
#include "protocol/edits.h"
#include "protocol/edits_advice.h"

#include <inttypes.h>
#include <string.h>

/* This holds one request while it is being served. */
typedef struct serving {
    service *state;
    exchange *call; /* It is NULL once the call has been handed on to be answered later. */
    const msgpack_object *request;
    char *name;          /* This is the scene that the request names, or NULL. */
    open_scene *subject; /* This is that scene if it is open, and otherwise NULL. */
    writer answer;
    text_array warnings; /* An edit that asks for advice gets these. */
} serving;

typedef enum scene_need {
    NEEDS_NOTHING,
    NEEDS_NAME,
    NEEDS_OPEN_SCENE,
} scene_need;

typedef struct request_type {
    const char *name;
    scene_need needs;
    status (*serve)(serving *task, error *err);
} request_type;

static status refuse_absent_scene(const serving *task, error *err)
{
    return error_set(err, STATUS_NOT_FOUND, "no scene named \"%s\" is open; open it first", task->name);
}

static status serve_hello(serving *task, error *err)
{
    if (member_unsigned(task->request, "protocol") != PROTOCOL_VERSION)
        return error_set(
            err, STATUS_INVALID,
            "this daemon speaks protocol %d and the client does not; use the same release of both",
            PROTOCOL_VERSION);
    write_unsigned(&task->answer, "protocol", PROTOCOL_VERSION);
    write_unsigned(&task->answer, "run", task->state->run);
    write_flag(&task->answer, "durable", task->state->changes.disk != NULL);
    status_write_device(&task->answer, "device", device_in_use(task->state->compute));
    status_write_limits(&task->answer, "limits", &task->state->settings->most);
    return STATUS_OK;
}

static status serve_devices(serving *task, error *err)
{
    (void)err;
    status_write_device(&task->answer, "device", device_in_use(task->state->compute));
    device_info_array devices = device_list();
    write_array(&task->answer, "devices");
    for (size_t i = 0; i < devices.count; i++)
        status_write_device(&task->answer, NULL, devices.items[i]);
    ARRAY_FREE(devices);
    return STATUS_OK;
}

static status serve_status(serving *task, error *err)
{
    if (task->name && !task->subject)
        return refuse_absent_scene(task, err);
    status_write_device(&task->answer, "device", device_in_use(task->state->compute));
    write_flag(&task->answer, "compiling", device_is_compiling(task->state->compute));
    if (task->subject)
        status_write_scene(&task->answer, task->subject);
    else
        status_write_daemon(&task->answer, task->state, exchange_server(task->call));
    return STATUS_OK;
}

static status serve_profile(serving *task, error *err)
{
    (void)err;
    status_write_profile(&task->answer, task->subject);
    return STATUS_OK;
}

/* Hands the call on, to be answered when the change is safe. */
static status serving_submit(serving *task, change next)
{
    changes_submit(task->state, task->subject, next);
    task->call = NULL;
    return STATUS_OK;
}

/* Checks that each of these members is a whole number or is absent. */
static status counts_check(const serving *task, const char *owner, const char *const *keys, error *err)
{
    for (; *keys; keys++) {
        const msgpack_object *given = value_member(task->request, *keys);
        if (!value_is_nil(given) && !value_unsigned(given, &(uint64_t){0}))
            return error_set(err, STATUS_INVALID, "%s's %s must be a whole number from 0 to 2^53", owner,
                             *keys);
    }
    return STATUS_OK;
}

static status serve_open(serving *task, error *err)
{
    TRY(counts_check(task, "open", (const char *[]){"lease_ms", NULL}, err));
    if (!task->subject) {
        TRY(open_scene_create(task->state, task->name, &task->subject, err));
        task->subject->term.ms = member_unsigned(task->request, "lease_ms");
        lease_hold(&task->subject->term, task->call);
    }
    if (!task->subject->book.is_written)
        return serving_submit(task, changes_latest(task->subject, task->call));
    write_unsigned(&task->answer, "version", scene_version(task->subject->latest));
    write_unsigned(&task->answer, "identity", task->subject->book.identity);
    return STATUS_OK;
}

static status serve_close(serving *task, error *err)
{
    (void)err;
    change next = changes_latest(task->subject, task->call);
    next.closes = true;
    return serving_submit(task, next);
}

/* A scene that is not open yet is at version 0. */
static status version_check(const serving *task, const scene *base, error *err)
{
    uint64_t wanted = 0, version = base ? scene_version(base) : 0;
    if (!value_unsigned(value_member(task->request, "if_version"), &wanted) || wanted == version)
        return STATUS_OK;
    return error_set(err, STATUS_CONFLICT,
                     "scene \"%s\" is at version %" PRIu64 ", and the transaction is for version %" PRIu64
                     "; look at what has changed, and send it again",
                     task->name, version, wanted);
}

static status edit_submit(serving *task, const scene *base, scene *content, receipt proof, error *err)
{
    TRY(quotas_check_scene(task->state, content, base, err));
    if (!task->subject)
        TRY(open_scene_create(task->state, task->name, &task->subject, err));
    change next = changes_latest(task->subject, task->call);
    next.content = content;
    next.warnings = text_array_copy(&task->warnings);
    next.proof = proof;
    next.proof.version = scene_version(content);
    if (!value_is_true(value_member(task->request, "from_file")))
        next.unexported = scene_version(content);
    return serving_submit(task, next);
}

static status serve_edit(serving *task, error *err)
{
    if (!task->subject && !value_is_true(value_member(task->request, "create")))
        return refuse_absent_scene(task, err);
    TRY(counts_check(task, "an edit", (const char *[]){"if_version", "sender", "serial", NULL}, err));
    receipt proof = {member_unsigned(task->request, "sender"), member_unsigned(task->request, "serial"), 0};
    if (proof.sender && !proof.serial)
        return error_set(err, STATUS_INVALID, "an edit with a sender needs a serial above 0");
    if (task->subject && changes_repeat(task->state, task->subject, task->call, proof)) {
        task->call = NULL;
        return STATUS_OK;
    }
    const scene *base = task->subject ? changes_latest(task->subject, NULL).content : NULL;
    TRY(version_check(task, base, err));
    const msgpack_object *edits = value_member(task->request, "edits");
    if (base && edits && value_is_true(value_member(task->request, "advise")))
        edits_advise(edits, base, &task->warnings);
    scene *content = NULL;
    status result = reuse_commit_edits(&task->state->store, task->request, base, &content, err) == STATUS_OK
                        ? edit_submit(task, base, content, proof, err)
                        : advice_explain(&task->warnings, err);
    text_array_free(&task->warnings);
    scene_release(content);
    return result;
}

/* It changes nothing if the scene was edited after that version, or is another of the same name. */
static status serve_exported(serving *task, error *err)
{
    uint64_t version = 0, identity = 0;
    if (!value_unsigned(value_member(task->request, "version"), &version) ||
        !value_unsigned(value_member(task->request, "identity"), &identity))
        return error_set(err, STATUS_INVALID, "exported needs the version and the identity that fetch gave");
    change next = changes_latest(task->subject, task->call);
    if (identity == next.identity && version >= next.unexported)
        next.unexported = 0;
    return serving_submit(task, next);
}

static status serve_fetch(serving *task, error *err)
{
    (void)err;
    writer *out = &task->answer;
    hash_map named = {0};
    write_unsigned(out, "version", scene_version(task->subject->latest));
    write_unsigned(out, "identity", task->subject->book.identity);
    write_flag(out, "unexported", task->subject->book.unexported > 0);
    edits_write_scene(&(edit_writer){out, &named, INLINE_BLOB_BYTES}, "edits", task->subject->latest);
    write_array(out, "blobs");
    for (const hash_entry *entry = NULL; (entry = hash_map_next(&named, entry));) {
        blob *bytes = entry->pointer;
        blob_store_add(&task->state->store, bytes);
        write_map(out, NULL);
        write_bytes(out, "hash", bytes->hash.bytes, sizeof bytes->hash.bytes);
        write_unsigned(out, "size", bytes->size);
        write_end(out);
    }
    blob_map_free(&named);
    return STATUS_OK;
}

static status read_hash(const msgpack_object *value, content_hash *hash, error *err)
{
    return value_hash(value, hash)
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "a hash must be 16 bytes or 32 hexadecimal digits");
}

static status serve_missing(serving *task, error *err)
{
    const msgpack_object *given = value_member(task->request, "hashes");
    if (!given || given->type != MSGPACK_OBJECT_ARRAY)
        return error_set(err, STATUS_INVALID, "missing needs \"hashes\", an array");
    msgpack_object_array hashes = given->via.array;
    write_array(&task->answer, "missing");
    for (uint32_t i = 0; i < hashes.size; i++) {
        content_hash hash;
        TRY(read_hash(&hashes.ptr[i], &hash, err));
        if (!blob_store_promise(&task->state->store, hash))
            write_bytes(&task->answer, NULL, hash.bytes, sizeof hash.bytes);
    }
    blob_store_shed_spares(&task->state->store);
    return STATUS_OK;
}

static status serve_upload(serving *task, error *err)
{
    const msgpack_object *data = value_member(task->request, "data");
    upload_chunk chunk = {.data = value_bytes(data).ptr, .size = value_bytes(data).size};
    TRY(read_hash(value_member(task->request, "hash"), &chunk.hash, err));
    if (!data || data->type != MSGPACK_OBJECT_BIN ||
        !value_unsigned(value_member(task->request, "size"), &chunk.total) ||
        !value_unsigned(value_member(task->request, "offset"), &chunk.offset))
        return error_set(err, STATUS_INVALID, "an upload needs a size, an offset, and data that is bytes");
    uint64_t received = 0;
    TRY(blob_store_upload(&task->state->store, &chunk, &received, err));
    write_unsigned(&task->answer, "received", received);
    return STATUS_OK;
}

static status serve_upload_many(serving *task, error *err)
{
    return reuse_upload_many(&task->state->store, task->request, err);
}

static status serve_assemble(serving *task, error *err)
{
    return reuse_assemble(&task->state->store, task->request, &task->answer, err);
}

static status serve_download(serving *task, error *err)
{
    content_hash hash;
    TRY(read_hash(value_member(task->request, "hash"), &hash, err));
    const blob *bytes = blob_store_promise(&task->state->store, hash);
    if (!bytes)
        return error_set(err, STATUS_NOT_FOUND,
                         "the daemon holds no array of that hash; fetch the scene again");
    uint64_t offset = member_unsigned(task->request, "offset");
    if (offset > bytes->size)
        return error_set(err, STATUS_INVALID, "the offset is past the array's %zu bytes", bytes->size);
    write_unsigned(&task->answer, "size", bytes->size);
    write_borrowed(&task->answer, "data", (const uint8_t *)bytes->data + offset,
                   MIN(bytes->size - offset, LIMIT_CHUNK_BYTES));
    return STATUS_OK;
}

static status serve_poll(serving *task, error *err)
{
    const msgpack_object *quality = value_member(task->request, "quality");
    if (!value_is_nil(quality) && value_choice(quality, quality_names) < 0)
        return error_set(err, STATUS_INVALID, "a poll's quality must be none, preview or final");
    const msgpack_object *cursor = value_member(task->request, "cursor");
    if (!value_is_nil(cursor) && cursor->type != MSGPACK_OBJECT_BIN)
        return error_set(err, STATUS_INVALID, "a poll's cursor must be the bytes of the last reply's, not %s",
                         value_type_name(cursor));
    TRY(counts_check(task, "a poll", (const char *[]){"budget", "wait_ms", "reader", "changes_since", NULL},
                     err));
    polls_add(task->state, task->call, task->subject, task->request);
    task->call = NULL;
    return STATUS_OK;
}

static status serve_pause_or_resume(serving *task, error *err)
{
    (void)err;
    change next = changes_latest(task->subject, task->call);
    next.paused = value_is_text(value_member(task->request, "type"), "pause");
    if (!next.paused)
        open_scene_release_hold(task->state, task->subject);
    return serving_submit(task, next);
}

static status serve_samples_get(serving *task, error *err)
{
    TRY(samples_get(task->state, task->subject, task->call, task->request, err));
    task->call = NULL;
    return STATUS_OK;
}

static status serve_samples_put(serving *task, error *err)
{
    TRY(samples_put(task->state, task->subject, task->call, task->request, err));
    task->call = NULL;
    return STATUS_OK;
}

static status serve_camera(serving *task, error *err)
{
    const msgpack_object *position = value_member(task->request, "position");
    if (value_is_nil(position)) {
        job_set_camera(task->subject->task, NULL);
        return STATUS_OK;
    }
    bake_camera camera = {.field = (float)member_number(task->request, "field")};
    if (!value_floats(position, camera.position.axis, 3) ||
        !value_floats(value_member(task->request, "direction"), camera.direction.axis, 3) ||
        !isfinite(vec3_length(camera.position) + vec3_length(camera.direction) + camera.field) ||
        vec3_length(camera.direction) == 0 || camera.field <= 0)
        return error_set(
            err, STATUS_INVALID,
            "a camera needs a finite position, a direction that is not zero, and a positive field");
    camera.direction = vec3_normalize(camera.direction);
    camera.field = MIN(camera.field, 2 * PI);
    job_set_camera(task->subject->task, &camera);
    return STATUS_OK;
}

static const request_type request_types[] = {
    {"edit", NEEDS_NAME, serve_edit},
    {"poll", NEEDS_OPEN_SCENE, serve_poll},
    {"camera", NEEDS_OPEN_SCENE, serve_camera},
    {"hello", NEEDS_NOTHING, serve_hello},
    {"devices", NEEDS_NOTHING, serve_devices},
    {"status", NEEDS_NOTHING, serve_status},
    {"open", NEEDS_NAME, serve_open},
    {"close", NEEDS_OPEN_SCENE, serve_close},
    {"fetch", NEEDS_OPEN_SCENE, serve_fetch},
    {"exported", NEEDS_OPEN_SCENE, serve_exported},
    {"missing", NEEDS_NOTHING, serve_missing},
    {"upload", NEEDS_NOTHING, serve_upload},
    {"upload_many", NEEDS_NOTHING, serve_upload_many},
    {"assemble", NEEDS_NOTHING, serve_assemble},
    {"download", NEEDS_NOTHING, serve_download},
    {"pause", NEEDS_OPEN_SCENE, serve_pause_or_resume},
    {"resume", NEEDS_OPEN_SCENE, serve_pause_or_resume},
    {"profile", NEEDS_OPEN_SCENE, serve_profile},
    {"samples.get", NEEDS_OPEN_SCENE, serve_samples_get},
    {"samples.put", NEEDS_OPEN_SCENE, serve_samples_put},
};

static status serve_as(const request_type *type, serving *task, error *err)
{
    const msgpack_object *name = value_member(task->request, "scene");
    task->name = value_text_copy(name);
    bool is_named = task->name && *task->name && strlen(task->name) <= LIMIT_SCENE_NAME_BYTES;
    if (!is_named && (type->needs != NEEDS_NOTHING || !value_is_nil(name)))
        return error_set(err, STATUS_INVALID, "%s needs a \"scene\": a name of 1 to %d bytes", type->name,
                         LIMIT_SCENE_NAME_BYTES);
    task->subject = is_named ? open_scene_find(task->state, task->name) : NULL;
    if (type->needs == NEEDS_OPEN_SCENE && !task->subject)
        return refuse_absent_scene(task, err);
    if (task->subject)
        lease_hold(&task->subject->term, task->call);
    if (task->subject && type->serve != serve_close)
        checkpointer_wake(task->state, task->subject);
    return type->serve(task, err);
}

/* A repeated key is refused, because libraries disagree on which of the two counts. */
static status request_check_keys(msgpack_object_map map, error *err)
{
    if (map.size > LIMIT_REQUEST_KEYS)
        return error_set(err, STATUS_LIMIT, "a request has more keys than the limit of %d",
                         LIMIT_REQUEST_KEYS);
    for (const msgpack_object_kv *member = map.ptr; member < map.ptr + map.size; member++) {
        if (member->key.type != MSGPACK_OBJECT_STR)
            return error_set(err, STATUS_INVALID, "a request's keys must be text, not %s",
                             value_type_name(&member->key));
        for (const msgpack_object_kv *earlier = map.ptr; earlier < member; earlier++)
            if (msgpack_object_equal(earlier->key, member->key))
                return error_set(err, STATUS_INVALID, "the request gives \"%.*s\" twice",
                                 (int)member->key.via.str.size, member->key.via.str.ptr);
    }
    return STATUS_OK;
}

static status serve(serving *task, error *err)
{
    const msgpack_object *type = value_member(task->request, "type");
    if (!type || type->type != MSGPACK_OBJECT_STR)
        return error_set(err, STATUS_INVALID, "a request must be a map with a \"type\", such as \"hello\"");
    TRY(request_check_keys(task->request->via.map, err));
    for (size_t i = 0; i < COUNT_OF(request_types); i++)
        if (value_is_text(type, request_types[i].name))
            return serve_as(&request_types[i], task, err);
    return error_set(err, STATUS_INVALID, "unknown request type \"%.*s\"", (int)type->via.str.size,
                     type->via.str.ptr);
}

void requests_handle(void *context, exchange *call, const msgpack_object *request)
{
    serving task = {.state = context, .call = call, .request = request};
    write_map(&task.answer, NULL);
    error err;
    if (serve(&task, &err) != STATUS_OK)
        exchange_refuse(call, &err);
    else if (task.call)
        exchange_answer(call, &task.answer);
    writer_free(&task.answer);
    free(task.name);
}
