#include "daemon/store/journal_format.h"

#include <string.h>
#include <xxhash.h>

uint64_t journal_item_checksum(uint64_t identity, uint64_t kind, uint64_t slot, const void *edit, size_t size)
{
    const uint64_t key[] = {identity, kind, slot};
    return XXH3_64bits_withSeed(edit, size, XXH3_64bits(key, sizeof key));
}

uint64_t journal_scene_checksum(uint64_t identity, const char *name, uint64_t version, const void *notes,
                                size_t size)
{
    return journal_item_checksum(identity, XXH3_64bits(name, strlen(name)), version, notes, size);
}

uint64_t journal_item_count(const scene *content)
{
    uint64_t count = 0;
    for (scene_kind kind = 0; kind < SCENE_KIND_COUNT; kind++)
        count += scene_item_count(content, kind);
    return count;
}
