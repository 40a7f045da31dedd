#include "bake/scene/shape.h"

#include "bake/scene/triangles.h"

void shape_destroy(allocator *memory, shape *geometry)
{
    allocator_return(memory, BUFFER_NODES, &geometry->nodes);
    allocator_return(memory, BUFFER_LEAVES, &geometry->leaves);
    allocator_return(memory, BUFFER_TRIANGLES, &geometry->triangles);
    allocator_return(memory, BUFFER_ATTRIBUTES, &geometry->attributes);
    allocator_return(memory, BUFFER_SAMPLE_POINTS, &geometry->sample_points);
    allocator_return(memory, BUFFER_MESH_PATCHES, &geometry->mesh_patches);
    allocator_return(memory, BUFFER_FOOTPRINTS, &geometry->footprints);
    scene_item_release(geometry->mesh);
    scene_item_release(geometry->faces);
    ARRAY_FREE(geometry->blocks);
    ARRAY_FREE(geometry->parts);
    free(geometry->first_readers);
    free(geometry->readers);
    free(geometry);
}

word shape_attributes(allocator *memory, shape *geometry)
{
    if (!geometry->attributes.count) {
        attribute_record *attributes = triangles_attributes(geometry->faces);
        geometry->attributes =
            allocator_add(memory, BUFFER_ATTRIBUTES, geometry->faces->triangle_count, attributes);
        free(attributes);
    }
    return geometry->attributes.first;
}
