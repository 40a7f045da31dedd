/* Where every object's texels are: plain, immutable data that the baker, the stream and the bake folder
 * share. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "scene/mesh_backs.h"

/* Rectangles start and end on multiples of this, so a block of texels has one owner. */
#define LAYOUT_BLOCK 8
#define LAYOUT_NO_PAGE UINT32_MAX
/* The most pages, and the most texels in all rectangles together. */
#define LAYOUT_MAX_PAGES 4096
#define LAYOUT_MAX_TEXELS (1 << 27)

typedef struct layout_size {
    uint32_t width, height;
} layout_size;

/* One mesh flattened for one class of scale, and shared by its instances. Its fronts are one piece unless
 * they are too large for a page, or only some of their materials are lightmapped. Triangles are the mesh's,
 * in its order, and the backs that have texels follow them in both arrays. Pieces that hold only backs come
 * last. */
typedef struct layout_unwrap {
    atomic_int references;
    content_hash key;  /* of everything below */
    content_hash mesh; /* the scene_mesh's hash */
    vec3 scale;        /* positive; the instances' column lengths are within a few percent of it */
    float density;     /* texels per metre at that scale, as reached by most of its texels */
    /* The slots_key() that it was made for; zero if it has one density throughout, whatever hides what. */
    content_hash materials;
    uint32_t piece_count;
    layout_size *pieces;     /* multiples of LAYOUT_BLOCK */
    uint32_t triangle_count; /* without the backs */
    blob *backs;             /* a list as in scene/mesh_backs.h */
    uint32_t *triangle_pieces;
    vec2 *uvs; /* 3 a triangle, in texels from its piece's top left corner */
} layout_unwrap;

/* Its triangles and their backs. */
static inline size_t layout_face_count(const layout_unwrap *unwrap)
{
    return (size_t)unwrap->triangle_count + backs_count(unwrap->backs);
}

/* Where one piece of one object lies. */
typedef struct layout_place {
    uint32_t page; /* LAYOUT_NO_PAGE if the piece is not lightmapped */
    uint32_t x, y;
} layout_place;

/* An object that is not lightmapped is still unwrapped, coarsely, because the preview bounces light off it.
 */
typedef struct layout_object {
    atomic_int references;
    char *id;
    layout_unwrap *unwrap;
    layout_place *places; /* by piece; if any is on a page, the first is */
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

static inline bool layout_piece_is_lit(const layout_object *object, uint32_t piece)
{
    return object->places[piece].page != LAYOUT_NO_PAGE;
}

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
/* Takes over the list, whose backs are the last of the triangles that the unwrap was created with. */
void layout_unwrap_set_backs(layout_unwrap *unwrap, blob *backs);
/* The number of pieces that hold a front. */
uint32_t layout_front_piece_count(const layout_unwrap *unwrap);
/* The same unwrap as one of mesh_with_backs(). It borrows the arrays, and is not to be released. */
layout_unwrap layout_unwrap_flatten(const layout_unwrap *unwrap);
/* Sets the key of an unwrap that has been filled in. */
void layout_unwrap_seal(layout_unwrap *unwrap);

/* A layout as versioned, little-endian bytes, which a later bake takes as its setting `layout_from`. */
blob *layout_save(const layout *shared);
/* Checks everything, since the bytes come from outside. Objects come back in the saved order, with no empty
 * slot. */
status layout_load(const blob *bytes, layout **loaded, error *err);
