#include "layers.h"

#include <stdlib.h>
#include <string.h>

void *lumel_lengthen(void *items, size_t count, size_t wanted, size_t item_size)
{
    char *longer = wanted <= SIZE_MAX / item_size ? realloc(items, wanted * item_size) : NULL;
    if (longer)
        memset(longer + count * item_size, 0, (wanted - count) * item_size);
    return longer;
}

void lumel_stack_free(layer_stack *stack)
{
    for (uint32_t i = 0; i < stack->count; i++)
        free(stack->layers[i].values);
    free(stack->layers);
    *stack = (layer_stack){0};
}

/* Where the style's layer is, or would go. */
static uint32_t stack_place(const layer_stack *stack, uint32_t style)
{
    uint32_t place = 0;
    while (place < stack->count && stack->layers[place].style < style)
        place++;
    return place;
}

const style_layer *lumel_stack_find(const layer_stack *stack, uint32_t style)
{
    uint32_t place = stack_place(stack, style);
    return place < stack->count && stack->layers[place].style == style ? &stack->layers[place] : NULL;
}

static bool stack_insert(layer_stack *stack, uint32_t place, uint32_t style, size_t size)
{
    style_layer *layers = lumel_lengthen(stack->layers, stack->count, stack->count + 1, sizeof *layers);
    if (!layers)
        return false;
    stack->layers = layers;
    void *values = malloc(size);
    if (!values)
        return false;
    memmove(&layers[place + 1], &layers[place], (stack->count++ - place) * sizeof *layers);
    layers[place] = (style_layer){.style = style, .values = values};
    return true;
}

bool lumel_stack_put(layer_stack *stack, uint32_t style, const void *values, size_t size, float scale)
{
    const char *bytes = values;
    bool is_blank = bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
    const style_layer *old = lumel_stack_find(stack, style);
    if (old ? old->scale == scale && memcmp(old->values, values, size) == 0 : is_blank)
        return true;
    uint32_t place = stack_place(stack, style);
    if (!old && !stack_insert(stack, place, style, size))
        return false;
    style_layer *layer = &stack->layers[place];
    if (is_blank) {
        free(layer->values);
        memmove(layer, layer + 1, (--stack->count - place) * sizeof *layer);
    } else {
        memcpy(layer->values, values, size);
        layer->scale = scale;
    }
    stack->is_stale = true;
    return true;
}
