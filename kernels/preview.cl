/* Carries the patches' light to the texels, and judges by it which blocks' samples are out of date. */

/* A block drops its samples when the preview has moved by this share since they were begun. */
#define STALE_SHARE 0.006F
/* One without samples shows the new preview after this, which is half the preview's own error. */
#define LENIENT_SHARE 0.02F
/* What a texel showed is rescaled after a small change, and gives way to the plain preview by this share. */
#define RESCALING_LIMIT 0.25F
#define FILL_REACH 3

/* The patch of a texel's own site and its neighbours, heaviest first. */
typedef struct candidates {
    union {
        uint16 all;
        uint key[16]; /* the bits of a weight, but for the last four, which say which patch */
    } ranks;
    uint patches[1 + SITE_NEIGHBOURS], count;
} candidates;

INLINE void candidates_list(const world *w, uint texel, const place *at, candidates *list)
{
    __global const instance_record *instance = block_instance(w, texel / LANES);
    uint own = texel_seat(w, texel).site & ~SEAT_OUTSIDE, count = 0;
    __global const word *neighbours = w->sites[instance->first_site + own].neighbours;
    uint16 ranks = 0;
    for (int i = -1; i < SITE_NEIGHBOURS && (i < 0 || neighbours[i] != NONE); i++, count++) {
        uint patch = list->patches[count] = instance->first_patch + (i < 0 ? own : neighbours[i]);
        float weight =
            patch_weight(w->patches + patch, at->position, at->normal, PATCH_SPREAD * instance->patch_size);
        /* An insertion with no branch: each rank takes the key, or the one above it, or stays. */
        uint16 key = (uint16)(as_uint(weight) & ~15U | (15 - count)), above = ranks.s00123456789abcde;
        above.s0 = NONE;
        above = above < key ? above : key;
        ranks = ranks > above ? ranks : above;
    }
    list->ranks.all = ranks, list->count = count;
}

INLINE uint candidate_patch(const candidates *list, uint rank)
{
    return list->patches[15 - list->ranks.key[rank] % 16];
}

/* 0 past the last. */
INLINE float candidate_weight(const candidates *list, uint rank)
{
    return as_float(list->ranks.key[rank] & ~15U);
}

/* A buried texel shows the nearest open one of its chart, which keeps mip maps from going dark at contacts.
 */
INLINE uint fill_find(const world *w, uint texel)
{
    __global const texel_record *record = w->texels + texel;
    float nearest = square(FILL_REACH * length3(load3(record->axes[0])));
    uint found = texel;
    for (int y = -FILL_REACH; y <= FILL_REACH; y++) {
        for (int x = -FILL_REACH; x <= FILL_REACH; x++) {
            uint other = texel_beside(w, texel, (int2)(x, y));
            if (other == NONE || w->finishes[other].state < STATE_MOVED)
                continue;
            float3 apart = load3(w->texels[other].position) - load3(record->position);
            if (dot3(apart, apart) < nearest &&
                dot3(normal_unpack(w->texels[other].face), normal_unpack(record->face)) > 0.5F)
                nearest = dot3(apart, apart), found = other;
        }
    }
    return found;
}

/* Whether a texel of a job's block was within reach of the last edit. */
INLINE bool texel_is_touched(const world *w, __global const job_record *job, uint texel)
{
    return texel_is_sampled(w, texel) &&
           ((job->flags & JOB_WHOLE) ||
            change_is_near(w, load3(w->texels[texel].position),
                           TOUCH_DISTANCE * block_instance(w, job->id)->texel_size));
}

/* A texel that kept its place on its surface keeps its four heaviest patches, while it is connected to them
 * all. */
INLINE bool binding_holds(world *w, __global const binding_record *binding, const place *at, float epsilon)
{
    bool holds = binding->weights && binding->patches[BINDING_SIZE - 1] != NO_PATCH;
    for (uint i = 0; i < BINDING_SIZE && holds; i++)
        holds = patch_is_connected(w, binding->patches[i], at, epsilon);
    return holds;
}

/* Takes the heaviest patches that are connected, less the weight of the first that is left out, so that the
 * preview has no step where the choice changes. */
KERNEL(bind_texels, LANES)
{
    uint texel = job->id * LANES + lane;
    if (!texel_is_touched(w, job, texel))
        return;
    bool is_buried = w->finishes[texel].state == STATE_BURIED;
    w->finishes[texel].source = is_buried ? fill_find(w, texel) : texel;
    if (w->frame->blend > 0)
        return;
    place at = texel_place(w, texel);
    float epsilon = block_instance(w, job->id)->epsilon;
    if (binding_holds(w, w->bindings + texel, &at, epsilon))
        return;
    candidates list;
    candidates_list(w, texel, &at, &list);
    uint count = list.count, taken = 0, next = 0;

    binding_record binding = {{NO_PATCH, NO_PATCH, NO_PATCH, NO_PATCH}, 0};
    float weights[BINDING_SIZE] = {0, 0, 0, 0}, total = 0;
    for (; next < count && taken < BINDING_SIZE && (next < BINDING_SIZE || (!taken && !is_buried)); next++) {
        if (patch_is_connected(w, candidate_patch(&list, next), &at, epsilon)) {
            binding.patches[taken] = candidate_patch(&list, next);
            weights[taken++] = candidate_weight(&list, next);
        }
    }
    for (uint i = 0; i < taken; i++)
        total += weights[i] = weights[i] - 0.98F * candidate_weight(&list, next) + 1e-12F;
    for (uint i = 0; i < taken; i++)
        binding.weights |= (uint)(weights[i] / total * 255 + 0.5F) << 8 * i;

    for (uint i = 0; i < count && taken < BINDING_SIZE && !binding.weights && !is_buried; i++)
        if (!(w->outlooks[candidate_patch(&list, i)].flags & PATCH_BURIED))
            binding.patches[taken++] = candidate_patch(&list, i);
    w->bindings[texel] = binding;
}

/* Irradiance, and openness. */
INLINE float4 texel_preview(const world *w, uint texel)
{
    __global const binding_record *binding = w->bindings + texel;
    uint packed = binding->weights;
    float4 sum = w->smoothed[binding->patches[0]];
    if (!packed) {
        for (uint i = 1; i < BINDING_SIZE && binding->patches[i] != NO_PATCH; i++)
            sum = LESSER(sum, w->smoothed[binding->patches[i]]);
        return sum;
    }
    float a = (float)(packed & 0xff), b = (float)(packed >> 8 & 0xff), c = (float)(packed >> 16 & 0xff),
          d = (float)(packed >> 24);
    return (sum * a + w->smoothed[binding->patches[1]] * b + w->smoothed[binding->patches[2]] * c +
            w->smoothed[binding->patches[3]] * d) *
           (1 / (a + b + c + d));
}

INLINE void texel_restart(const world *w, uint texel, float4 preview, bool keeps_detail)
{
    uint cell = texel_cell(w, texel);
    float3 now = preview.xyz, before = load3(w->coarse[cell]), shown = now;
    if (keeps_detail) {
        float change = sum3(magnitudes(now - before)) / (RESCALING_LIMIT * sum3(before) + 1e-30F);
        if (change < 1) {
            float3 rescaled = GREATER(load3(w->shown[cell]) + now - before, (float3)(0));
            shown = rescaled + (now - rescaled) * change;
        }
    }
    w->shown[cell] = store3(shown);
    w->coarse[cell] = store3(now);
    w->bounce[cell].x = NO_SAMPLES;
    if (w->frame->has_extras) {
        /* Even light from all around has this mean direction. */
        w->extras[texel].shown_direction = store3(normal_unpack(w->texels[texel].normal) * (2.0F / 3));
        w->extras[texel].shown_openness = w->extras[texel].coarse_openness = preview.w;
    }
}

/* Of a texel's preview since its samples were begun, as a share of all its light. */
INLINE float preview_change(const world *w, uint cell, float3 now)
{
    float least = 3 * NEGLIGIBLE * w->frame->darkness + 1e-30F;
    return sum3(magnitudes(now - load3(w->coarse[cell]))) / (sum3(now + w->direct[cell].xyz) + least);
}

/* Going by one texel of each row and column. */
INLINE bool block_seems_unchanged(const world *w, uint block)
{
    float excess = 0;
    for (uint row = 0; row < BLOCK_SIDE; row++) {
        uint texel = block * LANES + row * BLOCK_SIDE + (3 * row + 1) % BLOCK_SIDE;
        if (texel_is_sampled(w, texel))
            excess += preview_change(w, texel_cell(w, texel), texel_preview(w, texel).xyz) - LENIENT_SHARE;
    }
    return excess < 0;
}

/* Reports 1 if the block lost its samples, the peak of its preview, its summed luminance as its value, and as
 * its count the number of its texels that are buried, plus BLIND_TEXEL for each that no patch can see. A job
 * may end at a glance, and then reports nothing. */
KERNEL_WHERE(review_blocks, GROUP_SIZE, !(job->flags & JOB_GLANCE) || !block_seems_unchanged(w, job->id))
{
    float4 previews[TEXELS_AN_ITEM];
    float3 light = 0, peak = 0;
    float change = 0;
    uint first = job->id * LANES + lane, cells = texel_cell(w, first), counted = 0, buried = 0, blind = 0;
    for (uint i = 0; i < TEXELS_AN_ITEM; i++) {
        if (!texel_is_sampled(w, first + i))
            continue;
        counted++, buried += w->finishes[first + i].state == STATE_BURIED;
        blind += w->finishes[first + i].state > STATE_BURIED && !w->bindings[first + i].weights;
        previews[i] = texel_preview(w, first + i);
        float3 total = previews[i].xyz;
        peak = GREATER(peak, total);
        texel_add_total(w, first + i, total);
        if (cells != NONE) {
            change += preview_change(w, cells + i, total);
            total += w->direct[cells + i].xyz;
        }
        if (w->frame->has_extras)
            change += 0.25F * fabs(previews[i].w - w->extras[first + i].coarse_openness);
        light += total;
    }
    JOB_MAX(&job->peak, as_uint(largest(peak)));
    float4 sums =
        lanes_sum(w, lane, (float4)(luminance(light), change, counted, buried + blind * BLIND_TEXEL));
    float tolerance = job->flags & JOB_LENIENT ? LENIENT_SHARE : STALE_SHARE;
    bool is_stale = cells != NONE && ((job->flags & JOB_DROP) || !(sums.y <= tolerance * sums.z));
    if (lane == 0)
        job->found = is_stale, job->value = sums.x, job->count = (uint)sums.w;
    for (uint i = 0; i < TEXELS_AN_ITEM && is_stale; i++)
        if (texel_is_sampled(w, first + i))
            texel_restart(w, first + i, previews[i], !(job->flags & JOB_DROP));
}
