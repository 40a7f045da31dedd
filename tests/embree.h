/* Embree, the oracle and the yardstick for rays, behind one face for its versions 3 and 4. */
#pragma once

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

/* Finds the closest hit. */
static inline void embree_intersect(RTCScene world, struct RTCRayHit *query)
{
#if RTC_VERSION_MAJOR >= 4
    rtcIntersect1(world, query, NULL);
#else
    struct RTCIntersectContext context;
    rtcInitIntersectContext(&context);
    rtcIntersect1(world, &context, query);
#endif
}

/* Makes `ray->tfar` negative if anything is in the way. */
static inline void embree_occluded(RTCScene world, struct RTCRay *ray)
{
#if RTC_VERSION_MAJOR >= 4
    rtcOccluded1(world, ray, NULL);
#else
    struct RTCIntersectContext context;
    rtcInitIntersectContext(&context);
    rtcOccluded1(world, &context, ray);
#endif
}
