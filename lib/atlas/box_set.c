/* The entries form balanced trees whose sizes are the digits of their count in base MERGED, so each entry is
 * sorted again only a logarithmic number of times. A tree over some leaves keeps the bounds of its two halves
 * at twice the number of its middle leaf. */
#include "atlas/box_set.h"

enum {
    LEAF_SIZE = 8,
    MERGED = 4,
};

void box_set_free(box_set *set)
{
    ARRAY_FREE(set->entries);
    ARRAY_FREE(set->nodes);
}

void box_set_clear(box_set *set)
{
    set->entries.count = 0;
}

static float entry_place(const box_entry *entry, int axis)
{
    return entry->bounds.low.axis[axis] + entry->bounds.high.axis[axis];
}

/* Moves the lower half along an axis to the front, by Hoare's selection. */
static void entries_halve(box_entry *entries, ptrdiff_t count, int axis)
{
    ptrdiff_t middle = count / 2;
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        float pivot = entry_place(&entries[middle], axis);
        ptrdiff_t left = low;
        ptrdiff_t right = high;
        while (left <= right) {
            while (entry_place(&entries[left], axis) < pivot)
                left++;
            while (entry_place(&entries[right], axis) > pivot)
                right--;
            if (left <= right) {
                box_entry moved = entries[left];
                entries[left++] = entries[right];
                entries[right--] = moved;
            }
        }
        low = right < middle ? left : low;
        high = middle < left ? right : high;
    }
}

static box tree_build(box_set *set, size_t first, size_t leaves)
{
    box_entry *entries = set->entries.items + first * LEAF_SIZE;
    box bounds = box_empty();
    for (size_t i = 0; i < leaves * LEAF_SIZE; i++)
        bounds = box_union(bounds, entries[i].bounds);
    if (leaves > 1) {
        vec3 size = box_size(bounds);
        int axis = size.x >= MAX(size.y, size.z) ? 0 : 1 + (size.z > size.y);
        entries_halve(entries, (ptrdiff_t)(leaves * LEAF_SIZE), axis);
        size_t middle = first + leaves / 2;
        set->nodes.items[2 * middle] = tree_build(set, first, leaves / 2);
        set->nodes.items[2 * middle + 1] = tree_build(set, middle, leaves / 2);
    }
    return bounds;
}

/* The number of leaves in the tree that ends after `leaves` of them. */
static size_t tree_size(size_t leaves)
{
    size_t size = 1;
    while (leaves % (size * MERGED) == 0)
        size *= MERGED;
    return size;
}

void box_set_add(box_set *set, box bounds, uint32_t name)
{
    ARRAY_PUSH(set->entries, (box_entry){bounds, name});
    if (set->entries.count % LEAF_SIZE != 0)
        return;
    size_t leaves = set->entries.count / LEAF_SIZE;
    size_t size = tree_size(leaves);
    ARRAY_RESERVE(set->nodes, 2 * leaves);
    /* A tree's first leaf is the middle of no other tree, so its bounds go there. */
    set->nodes.items[2 * (leaves - size)] = tree_build(set, leaves - size, size);
}

void box_set_index(box_set *set)
{
    size_t leaves = set->entries.count / LEAF_SIZE;
    ARRAY_RESERVE(set->nodes, 2 * leaves);
    while (leaves > 0) {
        size_t size = tree_size(leaves);
        leaves -= size;
        set->nodes.items[2 * leaves] = tree_build(set, leaves, size);
    }
}

static void entries_find(const box_set *set, size_t start, size_t end, const box *query, index_array *found)
{
    for (size_t i = start; i < end; i++)
        if (box_overlaps(set->entries.items[i].bounds, *query))
            ARRAY_PUSH(*found, set->entries.items[i].name);
}

static void tree_find(const box_set *set, size_t first, size_t leaves, const box *query, index_array *found)
{
    if (leaves == 1) {
        entries_find(set, first * LEAF_SIZE, (first + 1) * LEAF_SIZE, query, found);
        return;
    }
    size_t middle = first + leaves / 2;
    if (box_overlaps(set->nodes.items[2 * middle], *query))
        tree_find(set, first, leaves / 2, query, found);
    if (box_overlaps(set->nodes.items[2 * middle + 1], *query))
        tree_find(set, middle, leaves / 2, query, found);
}

void box_set_find(const box_set *set, box query, index_array *found)
{
    found->count = 0;
    size_t leaves = set->entries.count / LEAF_SIZE;
    entries_find(set, leaves * LEAF_SIZE, set->entries.count, &query, found);
    while (leaves > 0) {
        size_t size = tree_size(leaves);
        leaves -= size;
        if (box_overlaps(set->nodes.items[2 * leaves], query))
            tree_find(set, leaves, size, &query, found);
    }
}
