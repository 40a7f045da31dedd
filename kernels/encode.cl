/* Turns texels into tiles: adds the two terms, stitches seams, fills and pads. Nothing reads the result back.
 */

/* Keeps a texel that barely shows at its seam from being pulled far. */
#define STITCH_STIFFNESS 0.08F
/* The most that stitching changes a texel by, so that it cannot carry light into the dark. */
#define STITCH_LIMIT 0.25F

/* Where a style is too dim to be sampled, its preview stands in. */
INLINE float3 texel_light(const world *w, uint texel)
{
    uint cell = texel_cell(w, texel);
    return cell == NONE ? texel_preview(w, texel).xyz : w->direct[cell].xyz + load3(w->shown[cell]);
}

/* The texel whose light one shows: padding may lead to a buried texel, and that to an open one. */
INLINE uint texel_source(const world *w, uint texel)
{
    return w->finishes[w->finishes[texel].source].source;
}

typedef struct seam_side {
    float3 light;     /* as bilinear filtering shows it */
    float own_weight; /* of one texel in that */
    float freedom;    /* the summed squared weights of the texels that stitching may change */
    bool is_whole;
} seam_side;

INLINE seam_side seam_read(const world *w, uint texel, uint side)
{
    __global const finish_record *finish = w->finishes + texel;
    float2 part = (float2)(finish->seam_fractions[side] & 0xffff, finish->seam_fractions[side] >> 16) / 65535;
    seam_side read = {(float3)(0), 0, 0, true};
    for (int i = 0; i < 4; i++) {
        uint tap = texel_beside(w, finish->seam_texels[side], (int2)(i % 2, i / 2));
        float weight = (i % 2 ? part.x : 1 - part.x) * (i / 2 ? part.y : 1 - part.y);
        if (tap == NONE || w->finishes[tap].state == STATE_UNUSED) {
            read.is_whole = false;
            break;
        }
        read.light += texel_light(w, texel_source(w, tap)) * weight;
        read.own_weight += tap == texel ? weight : 0.0F;
        read.freedom += w->finishes[tap].state == STATE_VALID && w->finishes[tap].seam_texels[0] != NONE
                            ? square(weight)
                            : 0.0F;
    }
    return read;
}

/* The texels past the edge of each chart make the least change, in the least-squares sense, that meets the
 * other side half way. Texels whose centres are on the chart stay as they are. */
INLINE float3 texel_stitched(const world *w, uint texel)
{
    float3 light = texel_light(w, texel);
    if (w->finishes[texel].state != STATE_VALID || w->finishes[texel].seam_texels[0] == NONE)
        return light;
    seam_side own = seam_read(w, texel, 0), other = seam_read(w, texel, 1);
    if (!own.is_whole || !other.is_whole)
        return light;
    float3 change = 0.5F * (other.light - own.light) * (own.own_weight / (own.freedom + STITCH_STIFFNESS));
    return light + LESSER(GREATER(change, -STITCH_LIMIT * light), STITCH_LIMIT * light);
}

INLINE float4 texel_content(const world *w, uint texel, uint content)
{
    uint state = w->finishes[texel].state;
    if (state == STATE_UNUSED)
        return 0;
    uint source = state == STATE_VALID ? texel : texel_source(w, texel);
    if (content == CONTENT_LIGHT)
        return (float4)(texel_stitched(w, source), w->frame->style ? 0.0F : (float)state / STATE_VALID);

    __global const extras_record *extras = w->extras + source;
    if (content == CONTENT_VISIBILITY)
        return vload4(0, extras->visibility);
    if (content == CONTENT_OPENNESS)
        return (float4)((float3)(extras->shown_openness), 1);
    float3 flow = load3(extras->direct_flow) +
                  load3(extras->shown_direction) * luminance(load3(w->shown[texel_cell(w, source)]));
    return (float4)(flow / greater(luminance(texel_light(w, source)), 1e-30F), 1);
}

/* Reports its peak, if that does not fit a half at the order's scale. */
KERNEL(encode_tiles, TILE_LANES)
{
    __global const tile_order *order = w->tile_orders + job->id;
    uint slot = lane / LANES, block = order->blocks[slot];
    float4 value =
        block == NONE ? (float4)(0) : texel_content(w, block * LANES + lane % LANES, order->content);
    if (largest(value.xyz) > LARGEST_HALF * order->scale)
        JOB_MAX(&job->peak, as_uint(largest(value.xyz)));
    value.xyz *= 1 / order->scale;

    uint x = slot % TILE_BLOCKS * BLOCK_SIDE + lane % BLOCK_SIDE,
         y = slot / TILE_BLOCKS * BLOCK_SIDE + lane % LANES / BLOCK_SIDE;
    __global word *tile = w->tiles + job->id * (ulong)TILE_WORDS;
    if (lane < TILE_HEADER_WORDS)
        tile[lane] = lane < TILE_HEADER_WORDS - 1 ? order->header[lane] : as_uint(order->scale);
    vstore_half4(value, y * TILE_BLOCKS * BLOCK_SIDE + x, (__global half *)(tile + TILE_HEADER_WORDS));
}
