/* Starts to load memory into a processor's cache before it is read, where the hardware cannot foresee that. A
 * GPU has other lanes to run while it waits, and does nothing here. */

/* Drivers that compile through SPIR-V, such as rusticl, have no __builtin_prefetch. */
#if defined(ON_CPU) && (defined(__x86_64__) || defined(__aarch64__))
#define CAN_PREFETCH
#endif
/* In bytes. */
#define CACHE_LINE 64

INLINE void bytes_prefetch(ulong address, uint size)
{
#ifdef CAN_PREFETCH
#pragma unroll
    for (uint offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const void *)(address + offset));
#endif
}

#define PREFETCH(first, count) bytes_prefetch((ulong)(first), (count) * sizeof *(first))
