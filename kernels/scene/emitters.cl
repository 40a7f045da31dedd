/* Emitting triangles. Both BSDF samples and next-event estimation find their light, so MIS weighs the two.
 * `nee_ratio` is the number of next-event samples that a point takes for each BSDF sample. */

/* Picks one of a node's cells, and rescales `random` to [0, 1) so that it can be used again. */
INLINE uint emission_node_select(__global const emission_node *node, float *random)
{
    uint child = 0;
    float before = 0, running = 0;
    for (uint i = 0; i < CELL_CHILDREN; i++) {
        bool taken = node->probabilities[i] > 0 & running <= *random;
        child = taken ? i : child;
        before = taken ? running : before;
        running += node->probabilities[i];
    }
    *random = lesser((*random - before) / node->probabilities[child], ONE_MINUS_EPSILON);
    return child;
}

/* Samples a point of the triangle, in proportion to its emission as far as its quadtree knows that. `density`
 * gets the pdf as a multiple of the uniform one. The descent uses the second number, because the light tree
 * has spent some of the first one's bits. */
INLINE hit emitter_point(const kernel_globals *kg, emitter_record emitter, float2 random, float *density)
{
    triangle_cell cell = {{0, 0, 0}, 1};
    float rest = random.y;
    *density = 1;
    for (uint index = emitter.root; index != NONE;) {
        __global const emission_node *node = kg->emission_nodes + index;
        uint child = emission_node_select(node, &rest);
        *density *= CELL_CHILDREN * node->probabilities[child];
        cell = triangle_cell_child(cell, child);
        index = node->children[child] ? index + node->children[child] : NONE;
    }
    float reach = cell.scale * sqrt(random.x);
    hit point = {0, cell.offset[1] + reach * rest, cell.offset[2] + reach * (1 - rest), emitter.instance,
                 emitter.triangle};
    return point;
}

/* Returns the `density` with which emitter_point() samples the point at these barycentric weights. */
INLINE float emitter_point_density(const kernel_globals *kg, emitter_record emitter, float3 weights)
{
    float density = 1;
    for (uint index = emitter.root; index != NONE;) {
        __global const emission_node *node = kg->emission_nodes + index;
        uint child = weights.x > 0.5F ? 0 : weights.y > 0.5F ? 1 : weights.z > 0.5F ? 2 : MIDDLE_CELL;
        density *= CELL_CHILDREN * node->probabilities[child];
        weights = child == MIDDLE_CELL ? 1 - 2 * weights
                                       : 2 * weights - (float3)(child == 0, child == 1, child == 2);
        index = node->children[child] ? index + node->children[child] : NONE;
    }
    return density;
}

/* Returns a normal of the triangle whose length is twice its area in world space. */
INLINE float3 emitter_doubled_area(const kernel_globals *kg, const hit *found)
{
    __global const vec3 *corners = hit_triangle(kg, found)->corners;
    __global const affine *to_world = &kg->instances[found->instance].to_world;
    return cross3(transform_direction(to_world, load3(corners[1]) - load3(corners[0])),
                  transform_direction(to_world, load3(corners[2]) - load3(corners[0])));
}

/* Returns the squared distance within which a receiver takes no VPLs from an emitter. To so near a receiver
 * the triangle is no small source. Its VPLs would be rare and huge, while paths find its light easily. */
INLINE float emitter_vpl_exclusion(const kernel_globals *kg, const hit *found)
{
    const float share_of_area = 0.1F;
    return share_of_area * 0.5F * length3(emitter_doubled_area(kg, found));
}

/* As point_is_covered_by_vpls(), for a point of an emitter. */
INLINE bool emitter_is_covered_by_vpls(const kernel_globals *kg, const surface_point *at, const hit *found,
                                       float3 to_source)
{
    return point_is_covered_by_vpls(at, to_source) &&
           dot3(to_source - at->to_previous, to_source - at->to_previous) > emitter_vpl_exclusion(kg, found);
}

/* Returns the pdf, per solid angle, of sampling a triangle uniformly once that triangle is selected. */
INLINE float emitter_pdf(const kernel_globals *kg, const hit *found, float3 direction)
{
    float projected = dot3(emitter_doubled_area(kg, found), direction);
    return 2 * square(found->distance) / greater(greater(projected, -projected), TINY);
}

/* Returns the MIS weight of a BSDF sample from `from` that has hit an emitter. */
SHARED float emitter_hit_weight(const kernel_globals *kg, const surface_point *from, float3 direction,
                                const hit *side, float nee_ratio)
{
    /* A triangle emits for its twin too. */
    const hit front = hit_triangle(kg, side)->twin < side->triangle ? hit_twin(kg, side) : *side,
              *found = &front;
    uint first = kg->instances[found->instance].first_emitter;
    uint lane =
        first == NONE || !kg->sources->has_emitters ? NONE : kg->emitter_lanes[first + found->triangle];
    if (lane == NONE)
        return 1;
    emitter_record emitter =
        kg->emitters[kg->emitter_nodes[lane / BVH_WIDTH].children[lane % BVH_WIDTH] & BVH_INDEX];
    float nee_pdf = light_tree_probability(kg->emitter_nodes, from, lane) *
                    emitter_point_density(kg, emitter, hit_weights(found)) *
                    emitter_pdf(kg, found, direction);
    return power_heuristic(bsdf_pdf(from, direction), nee_ratio * nee_pdf);
}

/* Selects an emitter from the light tree and samples it, without a shadow ray. */
SHARED light_sample emitters_sample(const kernel_globals *kg, const surface_point *at, float2 random,
                                    float nee_ratio)
{
    selection selected = light_tree_select(kg->emitter_nodes, at, SELECT_ANY, random.x);
    if (selected.index == NONE)
        return light_sample_none();
    emitter_record emitter = kg->emitters[selected.index];
    if (!instance_is_visible(kg, emitter.instance, at->lod))
        return light_sample_none();
    float density;
    hit target = emitter_point(kg, emitter, (float2)(selected.random, random.y), &density);
    __global const instance_record *instance = kg->instances + emitter.instance;
    float3 step = hit_position(kg, &target) - at->position;
    if (emitter_is_covered_by_vpls(kg, at, &target, step))
        return light_sample_none();
    target.distance = length3(step);
    float3 direction = unit(step);

    evaluated_material material = material_evaluate(kg, &target);
    float cosine = dot3(hit_face(kg, &target), direction);
    float pdf = selected.probability * density * emitter_pdf(kg, &target, direction);
    if (!(pdf > 0) || (cosine > 0 && !(material.flags & MATERIAL_DOUBLE_SIDED)))
        return light_sample_none();
    float short_by = (instance->epsilon + target.distance * BOX_ROUNDING) /
                     greater(greater(cosine, -cosine), GRAZING_COSINE);
    float weight = power_heuristic(nee_ratio * pdf, bsdf_pdf(at, direction));
    light_sample sample = {direction, greater(target.distance - short_by, 0.0F),
                           material.emission * (weight / pdf)};
    return sample;
}
