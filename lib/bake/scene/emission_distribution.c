#include "bake/scene/emission_distribution.h"

/* A cell is sampled by its area times the root mean square (RMS) of its emission, which gives the least
 * variance that a constant pdf in each cell can. Cells are cut until the sum of those weights exceeds the
 * integral by no more than this fraction. The relative variance of a sample is then about twice that. */
#define TOLERATED_EXCESS 0.02
/* That fraction grows by the square of a source's nodes over this number, so that a busy texture gets many
 * nodes only where they gain much. */
#define CHEAP_NODES 8192.0
/* The uneven triangles of a source share this many nodes, which are two megabytes. Each may have the second
 * number, however many they are. */
#define SOURCE_NODES 65536
#define FEWEST_TRIANGLE_NODES 4
/* In pixels: the width of the bilinear filter. A shorter cell is that much more even than the pixels under
 * it. */
#define FILTER_WIDTH 2.0
/* In pixels: a cell this short is not cut. */
#define SHORTEST_CELL 0.125
/* As a fraction of its triangle's side: a smaller cell would leave a float too few bits to tell its points
 * apart.
 */
#define SMALLEST_SCALE 0x1p-16F
/* Each channel's share of the emission's colour is rounded up to one of this many steps, so that a change of
 * strength alone gives the same key. */
#define COLOR_STEPS 61.0F

bool emission_source_set_material(emission_source *source, const scene *snapshot,
                                  const scene_material *material, const material_record *record)
{
    emission_factor *color = &source->factors[FACTOR_COLOR], *coverage = &source->factors[FACTOR_COVERAGE];
    if (record->emission_texture.first_pixel) {
        color->image = scene_find(snapshot, SCENE_IMAGE, material->emission_texture.image);
        color->texture = record->emission_texture;
        float total = vec3_dot(record->emission, vec3_splat(1));
        for (int channel = 0; channel < 3; channel++)
            color->measure.weights[channel] =
                ceilf(record->emission.axis[channel] / total * COLOR_STEPS) / COLOR_STEPS;
    }
    bool is_masked = (record->flags & MATERIAL_MASKED) && record->alpha_cutoff > 0;
    if (record->albedo_texture.first_pixel && (is_masked || (record->flags & MATERIAL_BLENDED))) {
        coverage->image = scene_find(snapshot, SCENE_IMAGE, material->albedo_texture.image);
        coverage->texture = record->albedo_texture;
        coverage->measure = (pixel_measure){{0, 0, 0, record->alpha}, is_masked ? record->alpha_cutoff : 0};
    }
    return color->image || coverage->image;
}

content_hash emission_source_key(const emission_source *source)
{
    content_hash key =
        content_hash_join(source->mesh->hash, content_hash_of(&source->triangles, sizeof source->triangles));
    for (const emission_factor *factor = source->factors; factor < source->factors + FACTOR_COUNT; factor++) {
        if (!factor->image)
            continue;
        struct {
            texture_record texture;
            pixel_measure measure;
            content_hash pixels;
        } inputs = {factor->texture, factor->measure, factor->image->pixels->hash};
        inputs.texture.first_pixel = 0;
        key = content_hash_join(key, content_hash_of(&inputs, sizeof inputs));
    }
    return key;
}

typedef struct tree_cell {
    triangle_cell place;
    double integral, weight; /* its share of the triangle's area, times its mean emission and times the RMS */
    bool can_be_cut;
    uint32_t first_child; /* the others follow it; 0 for a leaf */
} tree_cell;

/* The tree of one triangle, while it is built. A cell comes before its children. */
typedef struct tree_builder {
    const emission_source *source;
    const image_pyramid *pyramids[FACTOR_COUNT];
    double corners[FACTOR_COUNT][2][3]; /* by factor, axis and corner, in pixels */
    size_t uneven_count;                /* the source's triangles that need cutting, which share its nodes */
    ARRAY(tree_cell) cells;
    ARRAY(emission_node) nodes; /* of all the triangles so far */
} tree_builder;

static void cell_add(tree_builder *tree, triangle_cell place)
{
    double mean = 1, mean_square = 1, longest = 0;
    for (int factor = 0; factor < FACTOR_COUNT; factor++) {
        if (!tree->pyramids[factor])
            continue;
        double low[2], high[2];
        for (int axis = 0; axis < 2; axis++) {
            const double *at = tree->corners[factor][axis];
            double base = place.offset[0] * at[0] + place.offset[1] * at[1] + place.offset[2] * at[2];
            double first = base + place.scale * MIN(at[0], MIN(at[1], at[2]));
            double last = base + place.scale * MAX(at[0], MAX(at[1], at[2]));
            low[axis] = MIN(first, last), high[axis] = MAX(first, last);
            longest = MAX(longest, high[axis] - low[axis]);
        }
        moments found = image_pyramid_measure(tree->pyramids[factor], low, high,
                                              tree->source->factors[factor].texture.edges);
        mean *= found.mean, mean_square *= found.mean_square;
    }
    double area = (double)place.scale * place.scale;
    double excess = fmax(sqrt(mean_square) - mean, 0) * fmin(longest / FILTER_WIDTH, 1);
    ARRAY_PUSH(tree->cells, (tree_cell){place, area * mean, area * (mean + excess),
                                        longest > SHORTEST_CELL && fabsf(place.scale) > SMALLEST_SCALE, 0});
}

/* Starts the tree of a triangle, with one cell. */
static void tree_begin(tree_builder *tree, uint32_t triangle)
{
    const scene_mesh *mesh = tree->source->mesh;
    for (int factor = 0; factor < FACTOR_COUNT; factor++) {
        const texture_record *texture = &tree->source->factors[factor].texture;
        const blob *uvs = texture->flags & TEXTURE_SECOND_UVS ? mesh->uv1 : mesh->uv0;
        for (size_t corner = 0; corner < 3; corner++) {
            vec2 uv =
                uvs ? ((const vec2 *)uvs->data)[mesh_vertex(mesh, 3 * (size_t)triangle + corner)] : (vec2){0};
            for (int axis = 0; axis < 2; axis++) {
                vec3 row = texture->transform[axis];
                tree->corners[factor][axis][corner] = ((double)row.x * uv.x + (double)row.y * uv.y + row.z) *
                                                      (axis ? texture->height : texture->width);
            }
        }
    }
    tree->cells.count = 0;
    cell_add(tree, (triangle_cell){.scale = 1});
}

/* Returns the most that cutting a cell can take off the sum of the weights. */
static double cell_excess(const tree_cell *cell)
{
    return cell->can_be_cut && !cell->first_child ? cell->weight - cell->integral : 0;
}

/* Returns the excess from which a cell is worth cutting next, or 0 if the tree is fine enough. */
static double tree_cutting_threshold(const tree_builder *tree)
{
    double integral = 0, excess = 0, largest = 0;
    for (size_t i = 0; i < tree->cells.count; i++) {
        const tree_cell *cell = &tree->cells.items[i];
        integral += cell->first_child ? 0 : cell->integral;
        excess += cell_excess(cell);
        largest = MAX(largest, cell_excess(cell));
    }
    double source_nodes = (double)(tree->cells.count - 1) / CELL_CHILDREN * (double)tree->uneven_count;
    return excess > (TOLERATED_EXCESS + pow(source_nodes / CHEAP_NODES, 2)) * integral ? largest / 2 : 0;
}

/* Cuts the most uneven cells first, in rounds. */
static void tree_refine(tree_builder *tree)
{
    size_t most_nodes = MAX(SOURCE_NODES / MAX(tree->uneven_count, 1), FEWEST_TRIANGLE_NODES);
    size_t most_cells = 1 + CELL_CHILDREN * most_nodes;
    for (double threshold;
         tree->cells.count < most_cells && (threshold = tree_cutting_threshold(tree)) > 0;) {
        for (size_t i = 0, count = tree->cells.count; i < count && tree->cells.count < most_cells; i++) {
            if (cell_excess(&tree->cells.items[i]) < threshold)
                continue;
            tree->cells.items[i].first_child = (uint32_t)tree->cells.count;
            for (word child = 0; child < CELL_CHILDREN; child++)
                cell_add(tree, triangle_cell_child(tree->cells.items[i].place, child));
        }
    }
}

/* Gives each cut cell the sums of its children, which are more exact than its own measure. */
static void tree_sum(tree_builder *tree)
{
    for (size_t i = tree->cells.count; i-- > 0;) {
        tree_cell *cell = &tree->cells.items[i];
        if (!cell->first_child)
            continue;
        cell->integral = cell->weight = 0;
        for (word child = 0; child < CELL_CHILDREN; child++) {
            cell->integral += tree->cells.items[cell->first_child + child].integral;
            cell->weight += tree->cells.items[cell->first_child + child].weight;
        }
    }
}

/* Writes the nodes of a cell that has light and of those inside it, and returns the first, or NONE for a
 * leaf. `least_weights` is lowered to hold all that light. */
/* NOLINTNEXTLINE(misc-no-recursion): SMALLEST_SCALE limits the depth */
static word cell_write(tree_builder *tree, const tree_cell *cell, vec3 *least_weights)
{
    if (!cell->first_child) {
        for (int i = 0; i < 3; i++)
            least_weights->axis[i] =
                MIN(least_weights->axis[i], cell->place.offset[i] + MIN(cell->place.scale, 0));
        return NONE;
    }
    word index = (word)tree->nodes.count;
    ARRAY_PUSH(tree->nodes, (emission_node){0});
    for (word i = 0; i < CELL_CHILDREN; i++) {
        const tree_cell *child = &tree->cells.items[cell->first_child + i];
        word written = child->weight > 0 ? cell_write(tree, child, least_weights) : NONE;
        tree->nodes.items[index].probabilities[i] = (float)(child->weight / cell->weight);
        tree->nodes.items[index].children[i] = written == NONE ? 0 : written - index;
    }
    return index;
}

static size_t uneven_triangles_count(tree_builder *tree)
{
    size_t count = 0;
    for (uint32_t triangle = tree->source->triangles.first; triangle < range_end(tree->source->triangles);
         triangle++) {
        tree_begin(tree, triangle);
        count += tree_cutting_threshold(tree) > 0;
    }
    return count;
}

emission_distribution *emission_distribution_create(allocator *memory, const emission_source *source,
                                                    pyramid_cache *pyramids)
{
    tree_builder tree = {.source = source};
    for (int i = 0; i < FACTOR_COUNT; i++)
        if (source->factors[i].image)
            tree.pyramids[i] =
                pyramid_cache_get(pyramids, source->factors[i].image, source->factors[i].measure);
    tree.uneven_count = uneven_triangles_count(&tree);

    emission_distribution *distribution = NEW(emission_distribution, 1);
    for (uint32_t triangle = source->triangles.first; triangle < range_end(source->triangles); triangle++) {
        tree_begin(&tree, triangle);
        tree_refine(&tree);
        tree_sum(&tree);
        emitting_triangle emitting = {triangle, NONE, (float)tree.cells.items[0].integral, vec3_splat(1)};
        if (!(emitting.mean > 0))
            continue;
        emitting.root = cell_write(&tree, &tree.cells.items[0], &emitting.least_weights);
        ARRAY_PUSH(distribution->triangles, emitting);
    }

    distribution->nodes = allocator_add(memory, BUFFER_EMISSION_NODES, tree.nodes.count, tree.nodes.items);
    for (size_t i = 0; i < distribution->triangles.count; i++)
        if (distribution->triangles.items[i].root != NONE)
            distribution->triangles.items[i].root += distribution->nodes.first;
    pyramid_cache_trim(pyramids);
    ARRAY_FREE(tree.cells);
    ARRAY_FREE(tree.nodes);
    return distribution;
}

void emission_distribution_destroy(allocator *memory, emission_distribution *distribution)
{
    allocator_return(memory, BUFFER_EMISSION_NODES, &distribution->nodes);
    ARRAY_FREE(distribution->triangles);
    free(distribution);
}
