#include "daemon/requests/quotas.h"

#include "protocol/edits.h"

#include <inttypes.h>

static status total_check(const scene *next, const scene *before, scene_kind kind, uint64_t most, error *err)
{
    if (before && scene_shares(next, before, kind))
        return STATUS_OK;
    uint64_t total = scene_total(next, kind);
    if (total <= most || (before && total <= scene_total(before, kind)))
        return STATUS_OK;
    const char *unit = kind == SCENE_MESH ? "triangles" : "probes";
    return error_set(err, STATUS_LIMIT,
                     "the scene would have %" PRIu64 " %s, more than this daemon's limit of %" PRIu64
                     "; use fewer, or raise max-%s",
                     total, unit, most, unit);
}

typedef struct array_count {
    blob_store *store;
    error *err;
} array_count;

static status array_admit(const field *entry, void *record, void *context)
{
    const array_count *count = context;
    blob *bytes = entry->type == FIELD_BLOB ? *(blob **)field_place(entry, record) : NULL;
    return bytes && bytes->size > INLINE_BLOB_BYTES ? blob_store_admit(count->store, bytes, count->err)
                                                    : STATUS_OK;
}

/* An array that comes inside an edit takes as much memory as an upload. */
static status arrays_check(blob_store *store, const scene *next, const scene *before, error *err)
{
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++) {
        if (kind == SCENE_OBJECT || (before && scene_shares(next, before, kind)))
            continue;
        for (uint32_t slot = 0; slot < scene_slot_count(next, kind); slot++) {
            const scene_item *item = scene_at(next, kind, slot);
            if (item && (!before || item != scene_at(before, kind, slot)))
                TRY(item_visit(item, array_admit, &(array_count){store, err}));
        }
    }
    return STATUS_OK;
}

status quotas_check_scene(service *state, const scene *next, const scene *before, error *err)
{
    const quotas *most = &state->settings->most;
    TRY(total_check(next, before, SCENE_MESH, most->triangles, err));
    TRY(total_check(next, before, SCENE_GRID, most->probes, err));
    blob_store_shed_spares(&state->store);
    TRY(scheduler_check_memory(state->work, next, before, err));
    return arrays_check(&state->store, next, before, err);
}
