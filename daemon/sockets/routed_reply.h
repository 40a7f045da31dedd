/* A reply that is ready to be sent. It borrows its route and its body, which may borrow tiles in turn. */
#pragma once

#include "protocol/writer.h"

#include <string.h>

typedef struct routed_reply {
    const uint8_t *route;
    size_t route_size;
    const writer *body;
} routed_reply;

static inline size_t routed_reply_size(const routed_reply *reply)
{
    return reply->route_size + writer_size(reply->body);
}

/* Returns room for its bytes, which is not filled yet. */
static inline byte_array routed_reply_allocate(const routed_reply *reply)
{
    size_t size = routed_reply_size(reply);
    return (byte_array){memory_resize(NULL, size, 1), size, size};
}

static inline void routed_reply_gather(const routed_reply *reply, uint8_t *destination)
{
    memcpy(destination, reply->route, reply->route_size);
    writer_gather(reply->body, destination + reply->route_size);
}
