#include "scene/style_table.h"

#include "base/hash_map.h"
#include "scene/scene_limits.h"

#include <string.h>

struct style_table {
    atomic_int references;
    text_array names;
    hash_map numbers;
};

static content_hash name_key(const char *name)
{
    return content_hash_of(name, strlen(name));
}

static void style_table_append(style_table *table, const char *name)
{
    hash_map_insert(&table->numbers, name_key(name))->number = (uint32_t)table->names.count;
    ARRAY_PUSH(table->names, text_copy(name));
}

static style_table *style_table_of(const char *const *names, size_t count)
{
    style_table *table = NEW(style_table, 1);
    atomic_init(&table->references, 1);
    for (size_t i = 0; i < count; i++)
        style_table_append(table, names[i]);
    return table;
}

style_table *style_table_create(void)
{
    static const char *const built_in[] = {"static", "flicker", "pulse", "strobe"};
    return style_table_of(built_in, COUNT_OF(built_in));
}

style_table *style_table_retain(style_table *table)
{
    atomic_fetch_add(&table->references, 1);
    return table;
}

void style_table_release(style_table *table)
{
    if (atomic_fetch_sub(&table->references, 1) != 1)
        return;
    text_array_free(&table->names);
    hash_map_free(&table->numbers);
    free(table);
}

const text_array *style_table_names(const style_table *table)
{
    return &table->names;
}

uint32_t style_table_number(const style_table *table, const char *name)
{
    if (!name)
        return 0;
    const hash_entry *found = hash_map_find(&table->numbers, name_key(name));
    return found ? found->number : NO_STYLE;
}

status style_table_enter(style_table **table, const char *name, error *err)
{
    style_table *given = *table;
    if (style_table_number(given, name) != NO_STYLE)
        return STATUS_OK;
    if (given->names.count == LIMIT_STYLES)
        return error_set(
            err, STATUS_LIMIT,
            "style \"%s\" would pass the limit of %d styles, which counts every name used since "
            "the scene was opened; let lights share a style, or close the scene and open it again",
            name, LIMIT_STYLES);
    if (atomic_load(&given->references) > 1) {
        *table = style_table_of((const char *const *)given->names.items, given->names.count);
        style_table_release(given);
    }
    style_table_append(*table, name);
    return STATUS_OK;
}
