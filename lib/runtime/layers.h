/* The light of one tile, or of one block of probes, by style. Only the styles that reach it take memory. */
#pragma once

#include "lumel_compositor.h"

typedef struct style_layer {
    uint32_t style;
    float scale;
    void *values;
} style_layer;

/* In order of style, so that a sum does not depend on the order of arrival. Zeroed, it is empty. */
typedef struct layer_stack {
    style_layer *layers;
    uint32_t count;
    bool is_stale; /* it is to be composited, whatever the styles do */
} layer_stack;

void lumel_stack_free(layer_stack *stack);
/* NULL if the style has no layer. */
const style_layer *lumel_stack_find(const layer_stack *stack, uint32_t style);
/* Copies the values, or drops the layer if they are all zero. False if memory ran out. */
bool lumel_stack_put(layer_stack *stack, uint32_t style, const void *values, size_t size, float scale);

/* `items`, lengthened with zeros from `count` to `wanted`; or NULL, with `items` untouched. */
void *lumel_lengthen(void *items, size_t count, size_t wanted, size_t item_size);
