#include "client/farm/plan.h"

#include "base/version.h"
#include "formats/common/field_json.h"
#include "formats/common/staging.h"
#include "scene/fingerprint.h"

#include <float.h>
#include <string.h>

static status settings_check(const scene_settings *settings, error *err)
{
    if (settings->quality != QUALITY_FINAL)
        return error_set(
            err, STATUS_INVALID,
            "a preview cannot be shared out, as each shard would compute all of it; bake it on one "
            "machine, or drop --quality preview");
    if (settings->blend_window > 0)
        return error_set(
            err, STATUS_INVALID,
            "a running average cannot be shared out, as each pass builds on the last; bake it on "
            "one machine, or drop --blend-window");
    if (settings->shard_count)
        return error_set(err, STATUS_INVALID, "an edit sets shard_count; leave that to --shard or --shards");
    return STATUS_OK;
}

/* A workstation may take part with a share of its device, which changes no sample. */
static bool field_may_differ(scene_kind kind, const char *name)
{
    return kind == SCENE_SETTINGS && strcmp(name, "device_share") == 0;
}

/* As texts, since a manifest's checksum must not depend on how a library prints numbers. */
static json_t *settings_describe(const scene *snapshot)
{
    json_t *described = json_object();
    field_table table = kind_describe(SCENE_SETTINGS)->table;
    for (const field *entry = table.fields; entry < table.fields + table.count; entry++) {
        json_t *value = field_to_json(entry, scene_settings_of(snapshot));
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(FLT_DECIMAL_DIG));
        if (text && !field_may_differ(SCENE_SETTINGS, entry->name))
            json_put(described, entry->name, json_string(text));
        free(text);
        json_decref(value);
    }
    return described;
}

status plan_make(const scene *snapshot, uint32_t shard_count, farm_plan *plan, error *err)
{
    TRY(settings_check(scene_settings_of(snapshot), err));
    hash_text hash = content_hash_text(scene_fingerprint(snapshot, field_may_differ));
    *plan =
        (farm_plan){scene_retain(snapshot), shard_count,
                    json_pack("{ss si ss so}", "release", RELEASE_VERSION, "shard_count", (int)shard_count,
                              "scene_hash", hash.digits, "settings", settings_describe(snapshot))};
    return STATUS_OK;
}

void plan_free(farm_plan *plan)
{
    scene_release(plan->snapshot);
    json_decref(plan->record);
}

status plan_shard_scene(const farm_plan *plan, uint32_t index, scene **share, error *err)
{
    scene_draft *draft = scene_draft_begin(plan->snapshot);
    scene_settings *settings = scene_draft_edit(draft, SCENE_SETTINGS, "");
    settings->shard = index;
    settings->shard_count = plan->shard_count;
    /* Only an export needs the user's file. */
    scene_draft_replace(draft, SCENE_SOURCE, "");
    return scene_draft_commit(draft, share, err);
}

static bool records_agree(const json_t *record, const json_t *expected, const char *path)
{
    return json_equal(json_at(record, path), json_at(expected, path));
}

char *plan_difference(const json_t *record, const json_t *expected)
{
    if (!records_agree(record, expected, "release"))
        return text_copy("another release of Lumel baked it");
    if (!records_agree(record, expected, "shard_count"))
        return text_format("it is one of %zu shards, not of %zu", json_size_at(record, "shard_count", 0),
                           json_size_at(expected, "shard_count", 0));
    if (records_agree(record, expected, "scene_hash"))
        return NULL;
    json_t *settings = json_at(expected, "settings");
    for (void *at = json_object_iter(settings); at; at = json_object_iter_next(settings, at))
        if (!records_agree(json_at(record, "settings"), settings, json_object_iter_key(at)))
            return text_format("its setting %s differs", json_object_iter_key(at));
    return text_copy("its scene, edits, sky or layout differ");
}

char *plan_work_folder(const char *output)
{
    char *resolved = staging_resolve(output);
    char *folder = text_format("%s.shards", resolved);
    free(resolved);
    return folder;
}

char *plan_shard_folder(const char *work_folder, uint32_t index)
{
    return text_format("%s/shard-%u", work_folder, index);
}

char *numbers_to_ranges(const index_array *numbers)
{
    char *text = text_copy("");
    for (size_t first = 0, last = 0; first < numbers->count; first = ++last) {
        while (last + 1 < numbers->count && numbers->items[last + 1] == numbers->items[last] + 1)
            last++;
        const char *comma = first ? "," : "";
        char *longer = first == last ? text_format("%s%s%u", text, comma, numbers->items[first])
                                     : text_format("%s%s%u-%u", text, comma, numbers->items[first],
                                                   numbers->items[last]);
        free(text);
        text = longer;
    }
    return text;
}
