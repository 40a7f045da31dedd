#include "daemon/requests/version_log.h"

#include "scene/fields.h"

#include <string.h>

enum {
    MOST_ITEMS = 1000, /* of one version; the rest are only counted */
    MOST_VERSIONS = 4096,
    MOST_BYTES = 2 << 20,
};

static void item_write(writer *out, const scene_item *item, const char *verb, uint64_t *count)
{
    if (++*count > MOST_ITEMS)
        return;
    write_map(out, NULL);
    write_text(out, "kind", kind_describe(item->kind)->name);
    if (kind_has_ids(item->kind))
        write_text(out, "id", item->id);
    write_text(out, "change", verb);
    write_end(out);
}

/* An item that is removed and set again may have another slot, so the ids decide. */
static void kind_write(writer *out, const scene *before, const scene *after, scene_kind kind, uint64_t *count)
{
    EACH_CHANGED_SLOT (slot, before, after, kind) {
        const scene_item *old = scene_at(before, kind, slot);
        const scene_item *item = scene_at(after, kind, slot);

        if (old && kind_has_ids(kind) && !scene_find(after, kind, old->id))
            item_write(out, old, "removed", count);
        if (item)
            item_write(out, item,
                       !kind_has_ids(kind) || scene_find(before, kind, item->id) ? "changed" : "added",
                       count);
    }
}

static void log_trim(version_log *log)
{
    size_t dropped = 0;
    for (; log->bytes > MOST_BYTES || log->versions.count - dropped > MOST_VERSIONS; dropped++) {
        log->bytes -= writer_size(&log->versions.items[dropped].entry);
        writer_free(&log->versions.items[dropped].entry);
    }
    log->versions.count -= dropped;
    memmove(log->versions.items, log->versions.items + dropped, log->versions.count * sizeof(logged_version));
}

void version_log_add(version_log *log, const scene *before, const scene *after)
{
    if (before == after)
        return;
    writer out = {0};
    uint64_t count = 0;
    write_map(&out, NULL);
    write_unsigned(&out, "version", scene_version(after));
    write_array(&out, "items");
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        kind_write(&out, before, after, kind, &count);
    write_end(&out);
    write_unsigned(&out, "count", count);
    write_end(&out);
    log->bytes += writer_size(&out);
    ARRAY_PUSH(log->versions, (logged_version){scene_version(after), out});
    log_trim(log);
}

void version_log_write(const version_log *log, uint64_t since, writer *out, const char *key)
{
    write_array(out, key);
    for (size_t i = 0; i < log->versions.count; i++)
        if (log->versions.items[i].version > since)
            write_nested(out, NULL, &log->versions.items[i].entry);
    write_end(out);
}

void version_log_free(version_log *log)
{
    for (size_t i = 0; i < log->versions.count; i++)
        writer_free(&log->versions.items[i].entry);
    ARRAY_FREE(log->versions);
}
