/* Carries the patches' light to the texels, and judges by it which blocks' samples are out of date. */

/* A block drops its samples when the preview has moved by this share since they were begun. */
#define STALE_SHARE 0.006F
/* One without samples shows the new preview after this, which is half the preview's own error. */
#define LENIENT_SHARE 0.02F
/* What a texel showed is rescaled after a small change, and gives way to the plain preview by this share. */
#define RESCALING_LIMIT 0.25F
/* In the first channel of a texel's bounce. */
#define NO_SAMPLES -1.0F

typedef struct candidate {
    uint patch;
    float weight;
} candidate;

/* The patch of a texel's own site and its neighbours, heaviest first. */
INLINE uint candidates_list(const world *w, uint texel, const place *at, candidate *list)
{
    __global const instance_record *instance = block_instance(w, texel / LANES);
    uint own = texel_seat(w, texel).site & ~SEAT_OUTSIDE, count = 0;
    __global const word *neighbours = w->sites[instance->first_site + own].neighbours;
    for (int i = -1; i < SITE_NEIGHBOURS && (i < 0 || neighbours[i] != NONE); i++) {
        candidate next = {instance->first_patch + (i < 0 ? own : neighbours[i]), 0};
        next.weight = patch_weight(w->patches + next.patch, at->position, at->normal,
                                   PATCH_SPREAD * instance->patch_size);
        uint to = count++;
        for (; to > 0 && list[to - 1].weight < next.weight; to--)
            list[to] = list[to - 1];
        list[to] = next;
    }
    return count;
}

/* Takes the heaviest patches that are connected, less the weight of the first that is left out, so that the
 * preview has no step where the choice changes. */
KERNEL(bind_texels, LANES)
{
    uint texel = job->id * LANES + lane;
    if (!texel_is_touched(w, job, texel))
        return;
    place at = texel_place(w, texel);
    candidate list[1 + SITE_NEIGHBOURS];
    uint count = candidates_list(w, texel, &at, list), taken = 0, next = 0;

    binding_record binding = {{NO_PATCH, NO_PATCH, NO_PATCH, NO_PATCH}, 0};
    float weights[BINDING_SIZE] = {0, 0, 0, 0}, total = 0, epsilon = block_instance(w, job->id)->epsilon;
    bool is_buried = w->finishes[texel].state == STATE_BURIED;
    for (; next < count && taken < BINDING_SIZE && (next < BINDING_SIZE || (!taken && !is_buried)); next++) {
        if (patch_is_connected(w, list[next].patch, &at, epsilon)) {
            binding.patches[taken] = list[next].patch;
            weights[taken++] = list[next].weight;
        }
    }
    for (uint i = 0; i < taken; i++)
        total += weights[i] = weights[i] - 0.98F * (next < count ? list[next].weight : 0.0F) + 1e-12F;
    for (uint i = 0; i < taken; i++)
        binding.weights |= (uint)(weights[i] / total * 255 + 0.5F) << 8 * i;

    for (uint i = 0; i < count && taken < BINDING_SIZE && !binding.weights && !is_buried; i++)
        if (!(w->outlooks[list[i].patch].flags & PATCH_BURIED))
            binding.patches[taken++] = list[i].patch;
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

/* Reports 1 if the block lost its samples, the peak of its preview, its summed luminance as its value, and as
 * its count the number of its texels that are buried, plus BLIND_TEXEL for each that no patch can see. */
KERNEL(review_blocks, GROUP_SIZE)
{
    float4 previews[TEXELS_AN_ITEM];
    float3 light = 0, peak = 0;
    float change = 0, least = 3 * NEGLIGIBLE * w->frame->darkness + 1e-30F;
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
            total += w->direct[cells + i].xyz;
            change += sum3(magnitudes(previews[i].xyz - load3(w->coarse[cells + i]))) / (sum3(total) + least);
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
