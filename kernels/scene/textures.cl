/* Reads the images in `pixels`, which hold either three floats or four bytes for each pixel. */

/* In pixels: a texture coordinate is clamped to this, so that it fits an int. */
#define LARGEST_COORDINATE 1e9F

/* Returns one pixel as linear RGBA. */
INLINE float4 pixel_read(const kernel_globals *kg, uint first_pixel, uint flags, uint index)
{
    __global const float *values = (__global const float *)kg->pixels;
    if (flags & TEXTURE_FLOATS) {
        values += first_pixel + 3 * index;
        return (float4)(values[0], values[1], values[2], 1);
    }
    uint4 bytes = (uint4)(kg->pixels[first_pixel + index]) >> (uint4)(0, 8, 16, 24) & 0xff;
    if (flags & TEXTURE_DATA)
        return (float4)(bytes.x, bytes.y, bytes.z, bytes.w) / 255;
    return (float4)(values[bytes.x], values[bytes.y], values[bytes.z], (float)bytes.w / 255);
}

/* Brings a pixel coordinate into the image, by the wrap mode `edge`. */
INLINE uint coordinate_wrap(int at, int size, uint edge)
{
    if (at >= 0 && at < size)
        return (uint)at;
    if (edge == EDGE_CLAMP)
        return at < 0 ? 0 : (uint)size - 1;
    int period = edge == EDGE_MIRROR ? 2 * size : size;
    at = (at % period + period) % period;
    return (uint)(at < size ? at : period - 1 - at);
}

/* Reads a texture with bilinear filtering. */
SHARED float4 texture_read(const kernel_globals *kg, __global const texture_record *texture, float2 uv)
{
    float3 given = (float3)(uv, 1);
    float2 at = (float2)(dot3(load3(texture->transform[0]), given) * (float)texture->width,
                         dot3(load3(texture->transform[1]), given) * (float)texture->height) -
                0.5F;
    at = LESSER(GREATER(at, (float2)(-LARGEST_COORDINATE)), (float2)(LARGEST_COORDINATE));
    float2 corner = floor(at), part = at - corner;
    float4 sum = 0;
    for (int i = 0; i < 4; i++) {
        uint x = coordinate_wrap((int)corner.x + i % 2, (int)texture->width, texture->edges[0]);
        uint y = coordinate_wrap((int)corner.y + i / 2, (int)texture->height, texture->edges[1]);
        sum += pixel_read(kg, texture->first_pixel, texture->flags, y * texture->width + x) *
               ((i % 2 ? part.x : 1 - part.x) * (i / 2 ? part.y : 1 - part.y));
    }
    return sum;
}
