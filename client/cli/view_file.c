#include "client/cli/view_file.h"

#include "base/environment.h"
#include "client/cli/advice.h"
#include "client/cli/file_sync.h"
#include "client/cli/setup.h"
#include "client/cli/three_way.h"
#include "client/lib/remote.h"
#include "formats/common/file.h"
#include "formats/common/folder.h"
#include "formats/common/staging.h"

#include <stdio.h>
#include <string.h>

/* A msgpack map of the resident scene's `name` and `identity`, and the `file` as a list of edits. */
#define RECORD_NAME "file.msgpack"
#define STORE_NAME "store"

enum {
    LONGEST_STEM = 64,
    MOST_VIEWS = 16,
    OWNER_ONLY = 0700,
};

struct viewed_file {
    job *task;
    char *folder, *name;
    uv_file lock;
    bool is_private;  /* its daemon is */
    bool is_new;      /* the folder held nothing when the command began */
    bool is_resident; /* the scene of that name is known to be this file's */
};

typedef struct view_record {
    byte_array bytes;
    message parsed; /* its root is nil if there is no record */
} view_record;

static view_record record_read(const viewed_file *file)
{
    view_record record = {0};
    if (file_read_in(file->folder, RECORD_NAME, &record.bytes, &(error){0}) == STATUS_OK &&
        message_parse(record.bytes.items, record.bytes.count, &record.parsed, &(error){0}) != STATUS_OK)
        record.parsed = (message){0};
    return record;
}

static void record_free(view_record *record)
{
    message_free(&record->parsed);
    ARRAY_FREE(record->bytes);
}

static status record_write(const viewed_file *file, connection *link, const msgpack_object *reading,
                           error *err)
{
    json_t *answer = NULL;
    TRY(job_ask(&(job){.link = link}, "status", file->name, &answer, err));
    writer out = {0};
    write_map(&out, NULL);
    write_text(&out, "name", file->name);
    write_unsigned(&out, "identity", (uint64_t)json_number_value(json_at(answer, "identity")));
    write_parsed(&out, "file", reading);
    write_end(&out);
    char *path = path_join(file->folder, RECORD_NAME);
    status result = staging_replace_file(path, out.bytes.items, out.bytes.count, err);
    free(path);
    writer_free(&out);
    json_decref(answer);
    return result;
}

static status record_write_current(const viewed_file *file, connection *link, error *err)
{
    scene_listing reading;
    status result = scene_listing_make(file->task->snapshot, &reading, err);
    if (result == STATUS_OK)
        result = record_write(file, link, &reading.parsed.root, err);
    scene_listing_free(&reading);
    return result;
}

/* Each daemon has its own edits of a file, since it is the daemon that holds them. So has each of the
 * commands that view it at once, which `number` counts. */
static char *folder_path(const job *task, int number)
{
    char *path = staging_resolve(job_name(task));
    const char *given = argument_text(&task->given, OPTION_CONNECT);
    char *url = given ? text_copy(given) : environment_variable("LUMEL_URL");
    char *key = text_format("%d %s %s", number, url ? url : "", path);
    char *folder = environment_state_folder("edits", key);
    free(key);
    free(url);
    free(path);
    return folder;
}

/* Takes the first folder that an earlier command left, and yields how many there are in use. */
static int kept_folder_claim(viewed_file *file)
{
    int used = 0;
    for (int number = 0; number < MOST_VIEWS; number++) {
        char *folder = folder_path(file->task, number);
        uv_file lock = lock_take(folder, UV_FS_O_RDONLY, false);
        used += lock == UV_EAGAIN;
        if (lock >= 0 && !file->folder) {
            file->folder = folder;
            file->lock = lock;
            continue;
        }
        if (lock >= 0)
            job_warn_once(file->task,
                          text_format("%s has further edits, which were made in a second lumel view; "
                                      "start one beside this to see them",
                                      job_name(file->task)));
        lock_release(lock);
        free(folder);
    }
    return used;
}

static status new_folder_claim(viewed_file *file, error *err)
{
    file->lock = UV_EAGAIN;
    for (int number = 0; number < MOST_VIEWS && file->lock == UV_EAGAIN; number++) {
        free(file->folder);
        file->folder = folder_path(file->task, number);
        int cause = folder_make(file->folder);
        file->lock = cause < 0 ? cause : lock_take(file->folder, UV_FS_O_RDONLY, false);
    }
    if (file->lock == UV_EAGAIN)
        return error_set(err, STATUS_LIMIT, "%d commands are viewing %s already; stop one", MOST_VIEWS,
                         job_name(file->task));
    if (file->lock < 0)
        return error_set(err, STATUS_IO,
                         "edits cannot be kept in %s: %s; set XDG_STATE_HOME to a folder that can be written",
                         file->folder, uv_strerror(file->lock));
    uv_fs_t request;
    file_request_finish(&request, uv_fs_fchmod(NULL, &request, file->lock, OWNER_ONLY, NULL));
    return STATUS_OK;
}

static status folder_claim(viewed_file *file, error *err)
{
    if (kept_folder_claim(file) > 0)
        job_warn_once(file->task,
                      text_format("another lumel view is editing %s, and each keeps its own edits",
                                  job_name(file->task)));
    if (!file->folder)
        TRY(new_folder_claim(file, err));
    text_array names = {0};
    file->is_new = folder_list(file->folder, &names) == 0;
    text_array_free(&names);
    return STATUS_OK;
}

static status daemon_start(viewed_file *file, error *err)
{
    job *task = file->task;
    if (!file->is_private)
        return STATUS_OK;
    task->store = path_join(file->folder, STORE_NAME);
    /* The daemon of a command that was killed has the store until it has saved its samples. */
    lock_release(lock_take(task->store, UV_FS_O_RDONLY, true));
    if (argument_text(&task->given, OPTION_DISCARD))
        folder_remove(task->store, 0);
    return job_start_daemon(task, err);
}

/* The file's name without its ending. */
static char *stem_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    size_t length = strcspn(name, ".");
    json_t *text = length > 0 && length <= LONGEST_STEM ? json_stringn(name, length) : NULL;
    char *stem = text_copy(text ? json_string_value(text) : "scene");
    json_decref(text);
    return stem;
}

/* Names the scene that has the kept edits. Failing that, takes the stem, with a number after it if the daemon
 * has such a scene already. */
static status scene_locate(viewed_file *file, const msgpack_object *record, error *err)
{
    json_t *answer = NULL;
    TRY(job_ask(file->task, "status", NULL, &answer, err));
    text_array names = {0};
    const json_t *scenes = json_at(answer, "scenes");
    for (size_t i = 0; i < json_array_size(scenes); i++) {
        const json_t *entry = json_array_get(scenes, i);
        const char *name = json_text_at(entry, "name");
        bool is_recorded = value_is_text(value_member(record, "name"), name ? name : "") &&
                           member_number(record, "identity") == json_number_value(json_at(entry, "identity"));
        ARRAY_PUSH(names, text_copy(name ? name : ""));
        if (name && !file->name && (is_recorded || file->is_private))
            file->name = text_copy(name);
    }
    file->is_resident = file->name != NULL;
    char *stem = stem_of(job_name(file->task));
    file->name = file->name ? file->name : text_copy(stem);
    for (int number = 2; !file->is_resident && text_array_find(&names, file->name) < names.count; number++) {
        free(file->name);
        file->name = text_format("%s-%d", stem, number);
    }
    free(stem);
    text_array_free(&names);
    json_decref(answer);
    return STATUS_OK;
}

static status edits_count(const viewed_file *file, size_t *count, error *err)
{
    remote_listing resident;
    TRY(remote_list(file->task->link, file->name, &resident, err));
    transaction *edits = transaction_create();
    status result =
        resident.exists ? remote_difference(&resident, file->task->snapshot, edits, err) : STATUS_OK;
    *count = edits->edit_count;
    transaction_destroy(edits);
    remote_listing_free(&resident);
    return result;
}

/* Where the file and the edits disagree the edits stay, since the file is safe on its disk. */
static status edits_carry_over(const viewed_file *file, const msgpack_object *earlier, error *err)
{
    job *task = file->task;
    file_sync sync = {task->link, file->name, task->snapshot, .fate = EDITS_KEEP};
    text_array conflicts = {0};
    status result =
        earlier ? file_sync_merge(&sync, value_array(earlier), false, &conflicts, err) : STATUS_OK;
    if (result == STATUS_OK && conflicts.count) {
        char *items = conflicts_describe(&conflicts);
        job_warn_once(task, text_format("%s or its options have changed, and so have your edits, in %s; the "
                                        "edits stay",
                                        job_name(task), items));
        free(items);
    }
    text_array_free(&conflicts);
    if (result != STATUS_INVALID)
        return result == STATUS_OK ? record_write_current(file, task->link, err) : result;
    job_warn_once(task, text_format("%s has changed in a way that your edits do not fit (%s), so this is the "
                                    "scene as you left it; export it, and discard the edits to see the file",
                                    job_name(task), err->message));
    return STATUS_OK;
}

static status edits_resume(const viewed_file *file, const msgpack_object *record, error *err)
{
    size_t count = 0;
    TRY(edits_carry_over(file, value_member(record, "file"), err));
    TRY(edits_count(file, &count, err));
    if (count)
        fprintf(stderr, "lumel: your edits to %zu item%s of %s are back; --discard drops them\n", count,
                count == 1 ? "" : "s", job_name(file->task));
    return STATUS_OK;
}

status viewed_file_discard(const viewed_file *file, connection *link, error *err)
{
    TRY(file_sync_replace(&(file_sync){link, file->name, file->task->snapshot, .fate = EDITS_UNDO}, err));
    return record_write_current(file, link, err);
}

static status scene_open(viewed_file *file, const msgpack_object *record, error *err)
{
    job *task = file->task;
    TRY(scene_locate(file, record, err));
    if (file->is_resident && !argument_text(&task->given, OPTION_DISCARD))
        return edits_resume(file, record, err);
    if (!file->is_resident && !file->is_private && value_member(record, "name") &&
        !argument_text(&task->given, OPTION_DISCARD))
        job_warn_once(task, text_format("the daemon no longer has the scene that %s was last edited in",
                                        job_name(task)));
    TRY(viewed_file_discard(file, task->link, err));
    file->is_resident = true;
    return STATUS_OK;
}

status viewed_file_open(job *task, viewed_file **opened, error *err)
{
    viewed_file *file = *opened = NEW(viewed_file, 1);
    *file = (viewed_file){task, .is_private = !arguments_name_daemon(&task->given)};
    TRY(folder_claim(file, err));
    TRY(setup_scene(task, job_name(task), QUALITY_NONE, err));
    advise_on_light(task, task->snapshot);
    TRY(daemon_start(file, err));
    TRY(job_connect(task, err));
    view_record record = record_read(file);
    status result = scene_open(file, &record.parsed.root, err);
    record_free(&record);
    return result;
}

const char *viewed_file_name(const viewed_file *file)
{
    return file->name;
}

/* A page that sent the scene to a daemon again has given it another identity. */
static void edits_keep(const viewed_file *file)
{
    view_record record = record_read(file);
    const msgpack_object *reading = value_member(&record.parsed.root, "file");
    if (reading)
        record_write(file, file->task->link, reading, &(error){0});
    record_free(&record);
    fprintf(stderr, "lumel: your edits are kept for the next lumel view of %s\n", job_name(file->task));
}

/* True if it is certain that there is nothing to keep. */
static bool scene_settle(const viewed_file *file)
{
    job *task = file->task;
    size_t count = 0;
    connection_life(task->link)->patience = 0;
    if (edits_count(file, &count, &(error){0}) != STATUS_OK)
        return false;
    if (count)
        edits_keep(file);
    else
        job_ask(task, "close", file->name, NULL, &(error){0});
    return count == 0;
}

void viewed_file_close(viewed_file *file)
{
    if (!file)
        return;
    bool may_go = file->is_resident ? scene_settle(file) : file->is_new;
    job_disconnect(file->task);
    if (may_go)
        folder_remove(file->folder, 1);
    lock_release(file->lock);
    free(file->folder);
    free(file->name);
    free(file);
}
