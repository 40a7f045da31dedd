#include "daemon/streams/change_log.h"

#include <string.h>

/* A block of visibility is keyed as if it were of this style. */
#define VISIBILITY_STYLE UINT32_MAX

/* Each kind of entry is sent in its own member of a poll's reply. */
typedef enum entry_kind {
    ENTRY_TILE,
    ENTRY_PROBES,
    ENTRY_STYLED_PROBES,
    ENTRY_VISIBILITY,
} entry_kind;

struct log_entry {
    log_entry *older, *newer;
    uint64_t sequence, version;
    entry_kind kind;
    bool is_dirty;
    union {
        tile_place place;
        struct {
            uint32_t grid_slot, style, start;
        } block;
    };
    /* This is a bake_tile, or the light or visibility of PROBE_BLOCK probes. It is NULL once the content is
     * all zero, and the entry stays to tell clients so. */
    void *content;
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

static void change_log_blank(change_log *log, log_entry *entry, uint64_t version)
{
    if (!entry || !entry->content)
        return;
    free(entry->content);
    entry->content = NULL;
    change_log_stamp(log, entry, version);
}

/* Yields the entry with this key, with `size` bytes of content. If it is absent, `blank` is added first. */
static log_entry *change_log_open(change_log *log, content_hash key, log_entry blank, size_t size)
{
    hash_entry *found = hash_map_insert(&log->entries, key);
    if (!found->pointer)
        found->pointer = memory_copy(&blank, sizeof blank);
    log_entry *entry = found->pointer;
    entry->is_dirty = false;
    if (!entry->content)
        entry->content = memory_zeroed(1, size);
    return entry;
}

void change_log_free(change_log *log)
{
    for (hash_entry *entry = NULL; (entry = hash_map_next(&log->entries, entry));) {
        free(((log_entry *)entry->pointer)->content);
        free(entry->pointer);
    }
    hash_map_free(&log->entries);
    *log = (change_log){0};
}

void change_log_put_tile(change_log *log, const bake_tile *tile, uint64_t version)
{
    tile_place place = {tile->page, tile->layer, tile->x, tile->y};
    if (bytes_are_zero(tile->halves, sizeof tile->halves)) {
        change_log_blank(log, hash_map_get(&log->entries, tile_key(place)), version);
        return;
    }
    log_entry *entry = change_log_open(log, tile_key(place), (log_entry){.place = place}, sizeof *tile);
    bake_tile *logged = entry->content;
    if (logged->scale == tile->scale && !memcmp(logged->halves, tile->halves, sizeof tile->halves))
        return;
    *logged = *tile;
    change_log_stamp(log, entry, version);
}

static size_t probe_size(entry_kind kind)
{
    return kind == ENTRY_VISIBILITY ? sizeof(probe_visibility) : sizeof(bake_probe);
}

/* Puts `size` bytes at `offset` in the block that `blank` names. */
static void change_log_put_block(change_log *log, log_entry blank, size_t offset, const void *data,
                                 size_t size, uint64_t version)
{
    content_hash key = probe_block_key(blank.block.grid_slot,
                                       blank.kind == ENTRY_VISIBILITY ? VISIBILITY_STYLE : blank.block.style,
                                       blank.block.start);
    log_entry *entry = hash_map_get(&log->entries, key);
    if (entry)
        entry->is_dirty = false;
    if (entry && entry->content ? !memcmp((char *)entry->content + offset, data, size)
                                : bytes_are_zero(data, size))
        return;
    size_t block_size = PROBE_BLOCK * probe_size(blank.kind);
    entry = change_log_open(log, key, blank, block_size);
    memcpy((char *)entry->content + offset, data, size);
    if (bytes_are_zero(entry->content, block_size))
        change_log_blank(log, entry, version);
    else
        change_log_stamp(log, entry, version);
}

void change_log_put_probes(change_log *log, uint32_t grid_slot, const bake_probe_run *run, uint64_t version)
{
    entry_kind kind = run->visibility ? ENTRY_VISIBILITY : run->style ? ENTRY_STYLED_PROBES : ENTRY_PROBES;
    const char *data = run->visibility ? (const char *)run->visibility : (const char *)run->probes;
    size_t size = probe_size(kind);
    for (uint32_t done = 0, count = 0; done < run->count; done += count) {
        uint32_t within = (run->start + done) % PROBE_BLOCK;
        count = MIN(PROBE_BLOCK - within, run->count - done);
        log_entry blank = {.kind = kind, .block = {grid_slot, run->style, run->start + done - within}};
        change_log_put_block(log, blank, within * size, data + done * size, count * size, version);
    }
}

void change_log_mark_dirty(change_log *log)
{
    for (log_entry *entry = log->oldest; entry; entry = entry->newer)
        entry->is_dirty = true;
}

void change_log_clear_dirty(change_log *log, uint64_t version)
{
    for (hash_entry *found = NULL; (found = hash_map_next(&log->entries, found));)
        if (((log_entry *)found->pointer)->is_dirty)
            change_log_blank(log, found->pointer, version);
}

static bool tile_is_wanted(tile_place place, const layout *current, uint32_t outputs)
{
    if (place.page >= current->pages.count)
        return false;
    if (place.layer >= LAYER_DIRECTIONAL && !(outputs & 1U << (place.layer - LAYER_DIRECTIONAL)))
        return false;
    layout_size size = current->pages.items[place.page].size;
    return place.x * TILE_SIDE < size.width && place.y * TILE_SIDE < size.height;
}

void change_log_trim_tiles(change_log *log, const layout *current, uint32_t outputs, uint64_t version)
{
    for (hash_entry *found = NULL; (found = hash_map_next(&log->entries, found));) {
        log_entry *entry = found->pointer;
        if (entry->kind == ENTRY_TILE && !tile_is_wanted(entry->place, current, outputs))
            change_log_blank(log, entry, version);
    }
}

void change_log_clear_grid(change_log *log, uint32_t grid_slot, uint64_t version)
{
    for (hash_entry *found = NULL; (found = hash_map_next(&log->entries, found));) {
        log_entry *entry = found->pointer;
        if (entry->kind != ENTRY_TILE && entry->block.grid_slot == grid_slot)
            change_log_blank(log, entry, version);
    }
}

static void write_entry(writer *out, const log_entry *entry)
{
    if (entry->kind == ENTRY_TILE) {
        write_tile(out, entry->place, entry->content, entry->version);
        return;
    }
    write_map(out, NULL);
    write_unsigned(out, "grid", entry->block.grid_slot);
    if (entry->block.style)
        write_unsigned(out, "style", entry->block.style);
    write_unsigned(out, "start", entry->block.start);
    write_unsigned(out, "version", entry->version);
    if (entry->content)
        write_borrowed(out, "data", entry->content, PROBE_BLOCK * probe_size(entry->kind));
    write_end(out);
}

uint64_t change_log_write(const change_log *log, uint64_t since, size_t budget, writer *out)
{
    static const char *const members[] = {[ENTRY_TILE] = "tiles",
                                          [ENTRY_PROBES] = "probes",
                                          [ENTRY_STYLED_PROBES] = "styled_probes",
                                          [ENTRY_VISIBILITY] = "probe_visibility"};
    const log_entry *first = NULL;
    for (const log_entry *entry = log->newest; entry && entry->sequence > since; entry = entry->older)
        first = entry;
    const log_entry *end = first;
    size_t limit = MAX(1, budget / (TILE_HALVES * sizeof(uint16_t)));
    for (size_t taken = 0; end && taken < limit; end = end->newer, taken++)
        since = end->sequence;

    for (entry_kind kind = 0; kind < COUNT_OF(members); kind++) {
        write_array(out, members[kind]);
        for (const log_entry *entry = first; entry != end; entry = entry->newer)
            if (entry->kind == kind)
                write_entry(out, entry);
        write_end(out);
    }
    return since;
}
