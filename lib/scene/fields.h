/* Each field of each kind of item, described once. The tables drive defaults, copying, comparison and
 * validation here, and decoding and encoding in the protocol. */
#pragma once

#include "base/error.h"
#include "scene/items.h"

typedef enum field_type {
    FIELD_FLOAT,    /* `count` of them */
    FIELD_UNSIGNED, /* `count` uint32_t */
    FIELD_SIGNED,   /* int32_t */
    FIELD_FLAG,     /* bool */
    FIELD_CHOICE,   /* an enumeration, written as one of `names` */
    FIELD_CHOICES,  /* uint32_t with a bit for each of `names`, written as a list */
    FIELD_TEXT,     /* char * */
    FIELD_ID,       /* char *: the id of an item of the kind `target` */
    FIELD_IDS,      /* id_list */
    FIELD_BLOB,     /* blob *: whole groups of `count` elements */
    FIELD_MATRIX,   /* affine, written as 16 numbers column by column */
    FIELD_RECORD,   /* a struct with fields of its own */
} field_type;

typedef enum blob_element {
    ELEMENT_BYTE,
    ELEMENT_FLOAT,
    ELEMENT_UNSIGNED,
} blob_element;

typedef struct field field;

typedef struct field_table {
    const field *fields;
    size_t count;
} field_table;

/* A default may lie outside the bounds: it then means "not given", and only `null` brings it back. */
struct field {
    const char *name;
    size_t offset;
    field_type type;
    uint32_t count;
    double initial[4];
    double least, most;
    bool above_least; /* `least` itself is refused */
    bool nonzero;     /* a vector of zeros is refused */
    blob_element element;
    scene_kind target;
    uint32_t light_types;     /* a bit for each type of light that has this field; 0: all */
    const char *const *names; /* of choices, or of the elements in a blob's groups; they end with NULL */
    field_table members;
};

typedef struct kind_description {
    const char *name;
    size_t size;
    field_table table;
} kind_description;

const kind_description *kind_describe(scene_kind kind);

/* The names of enumerations' values, each list ending with NULL. */
extern const char *const quality_names[];
extern const char *const light_type_names[];

static inline bool kind_has_ids(scene_kind kind)
{
    return kind < SCENE_ENVIRONMENT;
}

/* True if a field of some item can hold the id of one of this kind. */
static inline bool kind_can_be_named(scene_kind kind)
{
    return kind <= SCENE_OBJECT;
}

/* `record` is the item or struct that the field belongs to. */
static inline void *field_place(const field *entry, const void *record)
{
    return (char *)record + entry->offset;
}

/* False if the item is a light whose type has no use for the field. */
bool field_applies(const field *entry, const scene_item *item);
/* The field of this name that applies to the item, or NULL. */
const field *field_lookup(field_table table, const scene_item *item, const char *name);
/* One of a numeric field's values. */
double field_number(const field *entry, const void *record, uint32_t index);
void field_set_number(const field *entry, void *record, uint32_t index, double value);

/* Frees what the field holds, and gives it its default. */
void field_reset(const field *entry, void *record);
bool field_is_default(const field *entry, const void *record);
bool field_equal(const field *entry, const void *a, const void *b);
/* Checks a number that is meant for the field. */
status field_check_number(const field *entry, double value, error *err);
/* Checks the field's value as one that was given, even if it equals the default. Not for a record. */
status field_check(const field *entry, const void *record, error *err);
/* What a blob's bytes are: an image's depend on its format. */
blob_element field_element(const field *entry, const void *record);

/* Calls `visit` for each field that applies to the item; for a record, for each of its members. */
typedef status field_visitor(const field *entry, void *record, void *context);
status item_visit(const scene_item *item, field_visitor *visit, void *context);

/* Clears the fields that the light's type has no use for. */
void light_drop_unused(scene_light *light);
/* Also gives their defaults to the fields that the old type lacked. A new light is a point light. */
void light_change_type(scene_light *light, light_type type);

bool item_equal(const scene_item *a, const scene_item *b);
/* Puts "light \"torch\": " before the message, and yields its status. */
status item_blame(scene_kind kind, const char *id, error *err);
