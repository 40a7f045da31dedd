#include "daemon/change_log.h"

#include <string.h>

/* Blocks of probes are keyed like tiles, in a layer of their own. */
#define PROBE_LAYER UINT32_MAX

typedef struct probe_block {
    uint32_t grid_slot, start;
    bake_probe probes[PROBE_BLOCK];
} probe_block;

struct log_entry {
    log_entry *older, *newer;
    uint64_t sequence, version;
    bool holds_probes, is_zero;
    union {
        bake_tile tile;
        probe_block block;
    };
};

static bool bytes_are_zero(const void *data, size_t size)
{
    const uint8_t *bytes = data;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Makes the entry the newest. */
static void change_log_stamp(change_log *log, log_entry *entry, uint64_t version)
{
    if (entry->sequence) {
        *(entry->older ? &entry->older->newer : &log->oldest) = entry->newer;
        *(entry->newer ? &entry->newer->older : &log->newest) = entry->older;
    }
    entry->older = log->newest;
    entry->newer = NULL;
    *(log->newest ? &log->newest->newer : &log->oldest) = entry;
    log->newest = entry;
    entry->sequence = ++log->sequence;
    entry->version = version;
}

void change_log_free(change_log *log)
{
    for (hash_entry *entry = NULL; (entry = hash_map_next(&log->entries, entry));)
        free(entry->pointer);
    hash_map_free(&log->entries);
    *log = (change_log){0};
}

void change_log_put_tile(change_log *log, const bake_tile *tile, uint64_t version)
{
    content_hash key = tile_key(tile->page, tile->layer, tile->x, tile->y);
    log_entry *entry = hash_map_get(&log->entries, key);
    bool is_zero = bytes_are_zero(tile->halves, sizeof tile->halves);
    if (is_zero && (!entry || entry->is_zero))
        return;
    if (!entry)
        entry = hash_map_insert(&log->entries, key)->pointer = NEW(log_entry, 1);
    else if (entry->tile.scale == tile->scale &&
             !memcmp(entry->tile.halves, tile->halves, sizeof tile->halves))
        return;
    entry->tile = *tile;
    entry->is_zero = is_zero;
    change_log_stamp(log, entry, version);
}

static log_entry *change_log_block(change_log *log, uint32_t grid_slot, uint32_t start)
{
    hash_entry *found = hash_map_insert(&log->entries, tile_key(grid_slot, PROBE_LAYER, start, 0));
    if (!found->pointer) {
        log_entry *entry = found->pointer = NEW(log_entry, 1);
        entry->holds_probes = true;
        entry->block.grid_slot = grid_slot;
        entry->block.start = start;
    }
    return found->pointer;
}

void change_log_put_probes(change_log *log, uint32_t grid_slot, const bake_probe_run *run, uint64_t version)
{
    for (uint32_t done = 0; done < run->count;) {
        uint32_t within = (run->start + done) % PROBE_BLOCK;
        uint32_t count = MIN(PROBE_BLOCK - within, run->count - done);
        log_entry *entry = change_log_block(log, grid_slot, run->start + done - within);
        const void *fresh = &run->probes[done];
        void *logged = &entry->block.probes[within];
        if (memcmp(logged, fresh, count * sizeof(bake_probe)) != 0) {
            memcpy(logged, fresh, count * sizeof(bake_probe));
            entry->is_zero = false;
            change_log_stamp(log, entry, version);
        }
        done += count;
    }
}

static bool tile_is_wanted(const bake_tile *tile, const layout *current, uint32_t outputs)
{
    if (tile->page >= current->pages.count)
        return false;
    if (tile->layer >= LAYER_DIRECTIONAL && !(outputs & 1U << (tile->layer - LAYER_DIRECTIONAL)))
        return false;
    layout_size size = current->pages.items[tile->page].size;
    return tile->x * TILE_SIDE < size.width && tile->y * TILE_SIDE < size.height;
}

void change_log_trim_tiles(change_log *log, const layout *current, uint32_t outputs, uint64_t version)
{
    for (hash_entry *found = NULL; (found = hash_map_next(&log->entries, found));) {
        log_entry *entry = found->pointer;
        if (entry->holds_probes || entry->is_zero || tile_is_wanted(&entry->tile, current, outputs))
            continue;
        memset(entry->tile.halves, 0, sizeof entry->tile.halves);
        entry->is_zero = true;
        change_log_stamp(log, entry, version);
    }
}

void change_log_clear_grid(change_log *log, uint32_t grid_slot, uint64_t version)
{
    for (hash_entry *found = NULL; (found = hash_map_next(&log->entries, found));) {
        log_entry *entry = found->pointer;
        if (!entry->holds_probes || entry->is_zero || entry->block.grid_slot != grid_slot)
            continue;
        memset(entry->block.probes, 0, sizeof entry->block.probes);
        entry->is_zero = true;
        change_log_stamp(log, entry, version);
    }
}

static void write_probe_block(writer *out, const log_entry *entry)
{
    write_map(out, NULL);
    write_unsigned(out, "grid", entry->block.grid_slot);
    write_unsigned(out, "start", entry->block.start);
    write_unsigned(out, "version", entry->version);
    if (!entry->is_zero)
        write_borrowed(out, "data", entry->block.probes, sizeof entry->block.probes);
    write_end(out);
}

uint64_t change_log_write(const change_log *log, uint64_t since, size_t budget, writer *out)
{
    const log_entry *first = NULL;
    for (const log_entry *entry = log->newest; entry && entry->sequence > since; entry = entry->older)
        first = entry;
    const log_entry *end = first;
    size_t limit = MAX(1, budget / sizeof end->tile.halves);
    for (size_t taken = 0; end && taken < limit; end = end->newer, taken++)
        since = end->sequence;

    write_array(out, "tiles");
    for (const log_entry *entry = first; entry != end; entry = entry->newer)
        if (!entry->holds_probes)
            write_tile(out, &entry->tile, entry->version, entry->is_zero);
    write_end(out);
    write_array(out, "probes");
    for (const log_entry *entry = first; entry != end; entry = entry->newer)
        if (entry->holds_probes)
            write_probe_block(out, entry);
    write_end(out);
    return since;
}
