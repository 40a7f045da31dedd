/* The commands that read a resident scene's items. */
#include "client/cli/commands.h"

#include "base/names.h"
#include "client/cli/inventory.h"
#include "scene/fields.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

static bool entry_is_of_kind(const job *task, const inventory_entry *entry)
{
    const char *kind = argument_text(&task->given, OPTION_KIND);
    return !kind || strcmp(kind, entry->kind_name) == 0;
}

static status items_list(job *task, const inventory *items, error *err)
{
    (void)err;
    const char *pattern = task->given.operands.count > 1 ? task->given.operands.items[1] : "*";
    size_t count = 0;
    for (size_t i = 0; i < items->entries.count; i++) {
        const inventory_entry *entry = &items->entries.items[i];
        bool has_id = kind_has_ids(entry->kind) || !entry->edit;
        if (!has_id || !entry_is_of_kind(task, entry) || !name_matches(pattern, entry->id))
            continue;
        job_report(task, json_pack("{ss ss}", "kind", entry->kind_name, "id", entry->id),
                   text_format("%-9s %s", entry->kind_name, entry->id));
        count++;
    }
    if (count == 0 && !strchr(pattern, '*'))
        fprintf(stderr, "lumel: no id matches \"%s\"; for those that contain it, give '*%s*'\n", pattern,
                pattern);
    return STATUS_OK;
}

static status id_refuse(const job *task, const inventory *items, const char *id, error *err)
{
    const inventory_entry *nearest = NULL;
    size_t least = NAMES_UNLIKE;
    for (size_t i = 0; i < items->entries.count; i++) {
        size_t distance = names_distance(id, items->entries.items[i].id);
        nearest = distance < least ? &items->entries.items[i] : nearest;
        least = MIN(least, distance);
    }
    const char *kind = argument_text(&task->given, OPTION_KIND);
    if (nearest)
        return error_set(err, STATUS_NOT_FOUND, "scene \"%s\" has no %s \"%s\"; did you mean the %s \"%s\"?",
                         job_name(task), kind ? kind : "item", id, nearest->kind_name, nearest->id);
    return error_set(err, STATUS_NOT_FOUND, "scene \"%s\" has no %s \"%s\"; lumel list shows the ids",
                     job_name(task), kind ? kind : "item", id);
}

/* The settings that are left to the baker have values only in the scene's status. */
static status settings_resolve(job *task, json_t *record, error *err)
{
    json_t *state = NULL;
    TRY(job_ask(task, "status", job_name(task), &state, err));
    for (const char *const *name = (const char *[]){"density", "white", NULL}; *name; name++)
        if (json_is_null(json_at(record, *name)) && json_float_at(state, *name, 0) > 0)
            json_put(record, *name, json_from_float(json_float_at(state, *name, 0)));
    json_decref(state);
    return STATUS_OK;
}

/* A line for each field, with its value as an edit would give it. */
static char *record_to_text(json_t *record)
{
    char *text = text_format("%s \"%s\"", json_text_at(record, "kind"), json_text_at(record, "id"));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(record, name, value)
    {
        if (strcmp(name, "kind") == 0 || strcmp(name, "id") == 0)
            continue;
        char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(FLT_DECIMAL_DIG));
        char *longer = text_format("%s\n  %-21s %s", text, name, dumped);
        free(dumped);
        free(text);
        text = longer;
    }
    return text;
}

/* A mesh or a material often has the id of its object, so the first kind in the inventory's order is the one
 * meant. */
static status item_get(job *task, const inventory *items, error *err)
{
    const char *id = task->given.operands.items[1];
    const inventory_entry *found = NULL;
    for (const inventory_entry *entry = items->entries.items;
         entry < items->entries.items + items->entries.count; entry++) {
        if (!entry_is_of_kind(task, entry) || strcmp(entry->id, id) != 0)
            continue;
        if (!found)
            found = entry;
        else if (!argument_text(&task->given, OPTION_JSON))
            fprintf(stderr, "lumel: --kind %s gives the %s of this id\n", entry->kind_name, entry->kind_name);
    }
    if (!found)
        return id_refuse(task, items, id, err);
    json_t *record = NULL;
    TRY(inventory_describe(items, found, &record, err));
    status result = found->kind == SCENE_SETTINGS ? settings_resolve(task, record, err) : STATUS_OK;
    if (result == STATUS_OK)
        job_report(task, json_incref(record), record_to_text(record));
    json_decref(record);
    return result;
}

static status inventory_use(job *task, status (*use)(job *, const inventory *, error *), error *err)
{
    TRY(job_connect(task, err));
    inventory items = {0};
    status result = inventory_fetch(task->link, job_name(task), &items, err);
    if (result == STATUS_OK)
        result = use(task, &items, err);
    inventory_free(&items);
    return result;
}

status command_list(job *task, error *err)
{
    return inventory_use(task, items_list, err);
}

status command_get(job *task, error *err)
{
    return inventory_use(task, item_get, err);
}
