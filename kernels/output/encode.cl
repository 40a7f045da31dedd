/* Turns the film into tiles of halves. It adds the two terms, stitches seams, fills in buried and padding
 * texels, and takes the darker side of thin walls. None of this is written back to the film. */

/* This is added to a sum of squared bilinear weights. It keeps a texel that barely shows at its seam from
 * being pulled far. */
#define STITCH_REGULARISATION 0.08F
/* As a fraction of a texel's light: the most that stitching may change it, so that it cannot carry light into
 * the dark. */
#define STITCH_LIMIT 0.25F

/* A texel yields to a rival as its own light grows from the first of these times the rival's to the second.
 * A smaller difference is no visible leak, and may be noise. */
#define LEAST_LEAK 1.15F
#define PLAIN_LEAK 1.4F

/* Returns the sum of a texel's two terms. Where a style is too dim to be sampled it is black, since its
 * preview may leak. */
INLINE float3 texel_light(const kernel_globals *kg, uint texel)
{
    uint cell = texel_cell(kg, texel);
    return cell == NONE ? (float3)(0) : kg->direct[cell].xyz + load3(kg->shown[cell]);
}

/* Returns the texel whose light this one shows. It takes two steps, because padding may lead to a buried
 * texel, and that to an open one. */
INLINE uint texel_source(const kernel_globals *kg, uint texel)
{
    return kg->statuses[kg->statuses[texel].source].source;
}

/* What bilinear filtering shows at a point of a seam, in one of its two charts. */
typedef struct seam_side {
    float3 light;
    float own_weight;   /* the bilinear weight of the texel that is being stitched */
    float free_weights; /* the sum of the squared weights of the texels that stitching may change */
    bool is_complete;   /* all four texels exist */
} seam_side;

INLINE seam_side seam_read(const kernel_globals *kg, uint texel, uint side)
{
    __global const texel_status *status = kg->statuses + texel;
    float2 part = (float2)(status->seam_fractions[side] & 0xffff, status->seam_fractions[side] >> 16) / 65535;
    seam_side read = {(float3)(0), 0, 0, true};
    for (int i = 0; i < 4; i++) {
        uint tap = texel_beside(kg, status->seam_texels[side], (int2)(i % 2, i / 2));
        float weight = (i % 2 ? part.x : 1 - part.x) * (i / 2 ? part.y : 1 - part.y);
        if (tap == NONE || kg->statuses[tap].state == STATE_UNUSED) {
            read.is_complete = false;
            break;
        }
        read.light += texel_light(kg, texel_source(kg, tap)) * weight;
        read.own_weight += tap == texel ? weight : 0.0F;
        read.free_weights +=
            kg->statuses[tap].state == STATE_VALID && kg->statuses[tap].seam_texels[0] != NONE
                ? square(weight)
                : 0.0F;
    }
    return read;
}

/* Returns a texel's light after seam stitching. The texels past the edge of each chart make the least-squares
 * change that meets the other side half way. Texels whose centres lie on the chart stay as they are. */
INLINE float3 texel_stitched(const kernel_globals *kg, uint texel)
{
    float3 light = texel_light(kg, texel);
    if (kg->statuses[texel].state != STATE_VALID || kg->statuses[texel].seam_texels[0] == NONE)
        return light;
    seam_side own = seam_read(kg, texel, 0), other = seam_read(kg, texel, 1);
    if (!own.is_complete || !other.is_complete)
        return light;
    float3 change =
        0.5F * (other.light - own.light) * (own.own_weight / (own.free_weights + STITCH_REGULARISATION));
    return light + LESSER(GREATER(change, -STITCH_LIMIT * light), STITCH_LIMIT * light);
}

/* Returns the darker of a texel's `own` value and that of its rivals, for its light or its shadow mask. */
INLINE float4 texel_darker_side(const kernel_globals *kg, uint texel, float4 own, uint content)
{
    if (!kg->statuses[texel].rivals)
        return own;
    float4 darkest = own;
    for (uint bits = kg->statuses[texel].rivals; bits; bits &= bits - 1) {
        uint rival = texel_beside(kg, texel, rival_offset(LOWEST_BIT(bits)));
        darkest = LESSER(darkest, content == CONTENT_LIGHT ? (float4)(texel_light(kg, rival), own.w)
                                                           : vload4(0, kg->extras[rival].visibility));
    }
    float4 share = (own - LEAST_LEAK * darkest) / ((PLAIN_LEAK - LEAST_LEAK) * darkest + TINY);
    share = LESSER(GREATER(share, (float4)(0)), (float4)(1));
    return own * (1 - share) + darkest * share;
}

/* Returns a texel's four channels in a tile. The alpha of the static style's light encodes the texel's
 * state. */
INLINE float4 texel_content(const kernel_globals *kg, uint texel, uint content)
{
    uint state = kg->statuses[texel].state;
    if (state == STATE_UNUSED)
        return 0;
    uint source = state == STATE_VALID ? texel : texel_source(kg, texel);
    uint sampled = state == STATE_PADDING ? kg->statuses[texel].source : texel;
    if (content == CONTENT_LIGHT)
        return texel_darker_side(
            kg, sampled,
            (float4)(texel_stitched(kg, source), kg->sources->style ? 0.0F : (float)state / STATE_VALID),
            content);

    __global const extras_record *extras = kg->extras + source;
    if (content == CONTENT_VISIBILITY)
        return texel_darker_side(kg, sampled, vload4(0, extras->visibility), content);
    if (content == CONTENT_OPENNESS)
        return (float4)((float3)(extras->shown_openness), 1);
    float3 moment = load3(extras->direct_moment) +
                    load3(extras->shown_direction) * luminance(load3(kg->shown[texel_cell(kg, source)]));
    return (float4)(moment / greater(luminance(texel_light(kg, source)), TINY), 1);
}

/* Returns whether a texel shows just its own light, as most do. */
INLINE bool texel_is_plain(__global const texel_status *status)
{
    return status->state == STATE_VALID & status->seam_texels[0] == NONE & !status->rivals;
}

/* Encodes one tile. If its light does not fit a half without a scale, it reports the peak, so that the
 * host can try again if the job's scale was wrong.
 *
 * Reads: statuses, extras, film_slots, direct, shown.
 * Writes: tiles. */
KERNEL(encode_tiles, tile_job, TILE_BLOCK_COUNT *GROUP_SIZE)
{
    __global word *tile = kg->write.tiles + kg->job_index * (ulong)TILE_WORDS;
    if (lane < TILE_HEADER_WORDS)
        tile[lane] = lane < TILE_HEADER_WORDS - 1 ? job->header[lane] : as_uint(job->scale);

    uint slot = lane / GROUP_SIZE, block = job->blocks[slot], content = job->content;
    uint cells = block == NONE || content != CONTENT_LIGHT ? NONE : texel_cell(kg, block * LANES);
    float alpha = kg->sources->style ? 0.0F : 1.0F;
    float4 scale = (float4)((float3)(1 / job->scale), 1);
    float3 peak = 0;
    for (uint own = lane % GROUP_SIZE; own < LANES; own += GROUP_SIZE) {
        float4 value = 0;
        if (cells != NONE && texel_is_plain(kg->statuses + block * LANES + own))
            value = (float4)(kg->direct[cells + own].xyz + load3(kg->shown[cells + own]), alpha);
        else if (block != NONE)
            value = texel_content(kg, block * LANES + own, content);
        peak = GREATER(value.xyz, peak);
        uint x = slot % TILE_BLOCKS * BLOCK_SIDE + own % BLOCK_SIDE,
             y = slot / TILE_BLOCKS * BLOCK_SIDE + own / BLOCK_SIDE;
        vstore_half4(value * scale, y * TILE_BLOCKS * BLOCK_SIDE + x,
                     (__global half *)(tile + TILE_HEADER_WORDS));
    }
    if (largest(peak) > LARGEST_HALF)
        JOB_MAX(&job->result.overflow_bits, as_uint(largest(peak)));
}
