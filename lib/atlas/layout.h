/* Where every object's texels are: plain, immutable data that the baker, the stream and the bake folder
 * share. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "scene/items.h"

/* Rectangles start and end on multiples of this, so a block of texels has one owner. */
#define LAYOUT_BLOCK 8
#define LAYOUT_NO_PAGE UINT32_MAX
/* The most pages, and the most texels in all rectangles together. */
#define LAYOUT_MAX_PAGES 4096
#define LAYOUT_MAX_TEXELS (1 << 27)

typedef struct layout_size {
    uint32_t width, height;
} layout_size;

/* One mesh flattened for one class of scale, and shared by its instances. It is one piece unless it is too
 * large for a page. Triangles are the mesh's, in its order. */
typedef struct layout_unwrap {
    atomic_int references;
    content_hash key;  /* of everything below */
    content_hash mesh; /* the scene_mesh's hash */
    vec3 scale;        /* positive; the instances' column lengths are within a few percent of it */
    float density;     /* texels per metre at that scale, as reached */
    uint32_t piece_count;
    layout_size *pieces; /* multiples of LAYOUT_BLOCK */
    uint32_t triangle_count;
    uint32_t *triangle_pieces;
    vec2 *uvs; /* 3 a triangle, in texels from its piece's top left corner */
} layout_unwrap;

/* Where one piece of one object lies. */
typedef struct layout_place {
    uint32_t page; /* LAYOUT_NO_PAGE if the object is not lightmapped */
    uint32_t x, y;
} layout_place;

/* An object that is not lightmapped is still unwrapped, coarsely, because the preview bounces light off it.
 */
typedef struct layout_object {
    atomic_int references;
    char *id;
    layout_unwrap *unwrap;
    layout_place *places; /* by piece */
} layout_object;

typedef struct layout_page {
    layout_size size; /* cropped to what is in use; an emptied page keeps its number, at the least size */
    char *group;      /* or NULL */
} layout_page;

/* An object whose unwrap and places did not change keeps its pointer from one layout to the next. */
typedef struct layout {
    atomic_int references;
    float density; /* as given, or as chosen */
    ARRAY(layout_page) pages;
    ARRAY(layout_object *) objects; /* by the scene's object slot; NULL where there is no surface */
    text_array warnings;
} layout;

/* All of these accept NULL, and any thread may call them. */
layout *layout_retain(const layout *shared);
void layout_release(const layout *shared);
layout_object *layout_object_retain(const layout_object *object);
void layout_object_release(const layout_object *object);
layout_unwrap *layout_unwrap_retain(const layout_unwrap *unwrap);
void layout_unwrap_release(const layout_unwrap *unwrap);

/* Zeroed, with one reference and arrays of the right lengths. The object retains its unwrap. */
layout *layout_create(void);
layout_object *layout_object_create(const char *id, const layout_unwrap *unwrap);
layout_unwrap *layout_unwrap_create(uint32_t piece_count, uint32_t triangle_count);
/* Sets the key of an unwrap that has been filled in. */
void layout_unwrap_seal(layout_unwrap *unwrap);

/* A layout as versioned, little-endian bytes, which a later bake takes as its setting `layout_from`. */
blob *layout_save(const layout *shared);
/* Checks everything, since the bytes come from outside. Objects come back in the saved order, with no empty
 * slot. */
status layout_load(const blob *bytes, layout **loaded, error *err);
