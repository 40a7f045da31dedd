#include "client/farm/shard_set.h"

static bool shard_is_of(const shard *part, const json_t *record)
{
    char *difference = plan_difference(part->manifest, record);
    free(difference);
    return !difference;
}

/* Of the bake that most of them are of, so that the odd one is blamed wherever it stands. */
static const shard *set_find_typical(const shard_set *set)
{
    const shard *typical = set->items;
    size_t most = 0;
    for (size_t i = 0; i < set->count && 2 * most <= set->count; i++) {
        size_t alike = 0;
        for (size_t k = i; k < set->count; k++)
            alike += shard_is_of(&set->items[k], set->items[i].manifest);
        if (alike > most) {
            most = alike;
            typical = &set->items[i];
        }
    }
    return typical;
}

static status set_refuse_foreign(const shard_set *set, error *err)
{
    const shard *typical = set_find_typical(set);
    for (const shard *part = set->items; part < set->items + set->count; part++) {
        char *difference = plan_difference(part->manifest, typical->manifest);
        if (!difference)
            continue;
        error_format(err, STATUS_INVALID,
                     "%s is foreign, from another bake than %s: %s; bake it again as the others were",
                     part->folder, typical->folder, difference);
        free(difference);
        return STATUS_INVALID;
    }
    return STATUS_OK;
}

static int shard_compare(const void *a, const void *b)
{
    return (int)((const shard *)a)->index - (int)((const shard *)b)->index;
}

/* The set is in order. */
static status set_refuse_repeated(const shard_set *set, error *err)
{
    for (const shard *part = set->items + 1; part < set->items + set->count; part++)
        if (part->index == part[-1].index)
            return error_set(err, STATUS_INVALID, "shard %u/%u is repeated, as %s and as %s; name it once",
                             part->index, part->count, part[-1].folder, part->folder);
    return STATUS_OK;
}

static status set_refuse_missing(const shard_set *set, error *err)
{
    uint32_t count = set->items[0].count;
    index_array missing = {0};
    for (uint32_t index = 0; index < count; index++)
        if (index - missing.count == set->count || set->items[index - missing.count].index != index)
            ARRAY_PUSH(missing, index);
    if (missing.count == 0)
        return STATUS_OK;
    char *ranges = numbers_to_ranges(&missing);
    if (missing.count == 1)
        error_format(err, STATUS_INVALID,
                     "shard %s/%u is missing; bake it with --shard %s/%u, and name it too", ranges, count,
                     ranges, count);
    else
        error_format(err, STATUS_INVALID, "of %u shards, %s are missing; bake them, and name them too", count,
                     ranges);
    free(ranges);
    ARRAY_FREE(missing);
    return STATUS_INVALID;
}

status shard_set_open(const char *const *folders, size_t count, shard_set *set, error *err)
{
    ARRAY_RESIZE(*set, count);
    for (size_t i = 0; i < count; i++)
        TRY(shard_open(folders[i], &set->items[i], err));
    TRY(set_refuse_foreign(set, err));
    qsort(set->items, count, sizeof *set->items, shard_compare);
    TRY(set_refuse_repeated(set, err));
    TRY(set_refuse_missing(set, err));
    for (size_t i = 0; i < count; i++)
        TRY(shard_verify(&set->items[i], err));
    return STATUS_OK;
}

void shard_set_close(shard_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        shard_close(&set->items[i]);
    ARRAY_FREE(*set);
}

static bool shard_is_done(const char *folder, const farm_plan *plan, uint32_t index)
{
    shard part = {0};
    error ignored;
    bool is_done = shard_open(folder, &part, &ignored) == STATUS_OK && part.index == index &&
                   shard_is_of(&part, plan->record) && shard_verify(&part, &ignored) == STATUS_OK;
    shard_close(&part);
    return is_done;
}

status shard_set_find_missing(const farm_plan *plan, const char *work_folder, index_array *missing,
                              error *err)
{
    text_array folders = shard_set_folders(plan, work_folder);
    status result = STATUS_OK;
    for (uint32_t index = 0; index < folders.count && result == STATUS_OK; index++) {
        if (shard_is_done(folders.items[index], plan, index))
            continue;
        ARRAY_PUSH(*missing, index);
        result = staging_check_owned(folders.items[index], shard_owns_file, err);
    }
    text_array_free(&folders);
    return result;
}

text_array shard_set_folders(const farm_plan *plan, const char *work_folder)
{
    text_array folders = {0};
    for (uint32_t index = 0; index < plan->shard_count; index++)
        ARRAY_PUSH(folders, plan_shard_folder(work_folder, index));
    return folders;
}
