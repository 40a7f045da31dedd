#include "bake/stages.h"

#include "bake/encode.h"
#include "bake/exposure.h"
#include "bake/level.h"
#include "bake/preview.h"

// clang-format off
const stage PREVIEW[] = {
    {preview_survey, 0},            /* where the texels near the edit are sampled */
    {solve_place_patches, 0},       /* the same for the patches */
    {solve_preview, EACH_STYLE},    /* retraces their rays that cross the edit, and bounces the difference */
    {preview_bind, 0},              /* which patches the texels near the edit read */
    {exposure_begin, 0},
    {preview_audit, EACH_STYLE},    /* where the direct light has changed */
    {preview_direct, EACH_STYLE},   /* one sample of it there */
    {preview_review, EACH_STYLE},   /* where the bounce has changed, drops samples and shows the patches */
    {exposure_find_white, 0},
    {sheets_grant, 0},              /* where a style has become bright enough to be sampled */
    {preview_direct, EACH_STYLE},
    {preview_review, EACH_STYLE},
    {probes_preview, EACH_STYLE},
    {probes_show, EACH_STYLE | SHOWS},
    {probes_look_up, EACH_STYLE | SHOWS},
    {encode_tiles, SHOWS},
    {NULL, 0},
};

/* Finds the rest of the samples that are out of date. */
const stage SETTLE[] = {
    {refiner_join, GIVES_WAY},              /* which texels are neighbours, for the filter */
    {exposure_find_darkness, GIVES_WAY},
    {solve_settle, EACH_STYLE | GIVES_WAY}, /* bounces the changes that were too small for the preview */
    {cache_review, EACH_STYLE},
    {preview_review, EACH_STYLE},
    {preview_doubt_blind, EACH_STYLE},
    {sheets_grant, 0},
    {preview_direct, EACH_STYLE},
    {preview_review, EACH_STYLE},
    {probes_preview, EACH_STYLE},
    {NULL, 0},
};

/* Repeats until `final`. */
const stage REFINE[] = {
    {offers_take, GIVES_WAY},    /* samples from a checkpoint or from shards */
    {refiner_sample, GIVES_WAY}, /* direct light, the cache, paths and probes */
    {refiner_filter, EACH_STYLE | GIVES_WAY | SHOWS},
    {refiner_balance, EACH_STYLE | GIVES_WAY | SHOWS},
    {probes_show, EACH_STYLE | GIVES_WAY | SHOWS},
    {probes_look_up, EACH_STYLE | GIVES_WAY | SHOWS},
    {encode_tiles, GIVES_WAY | SHOWS},
    {NULL, 0},
};

/* With a running average. All from BLEND_PASS on repeats until `final`. */
const stage BLEND[] = {
    {preview_survey, 0},
    {preview_bind, 0},
    {blend_direct, EACH_STYLE},
    {blend_bounce, EACH_STYLE},
    {blend_probes, EACH_STYLE},
    {blend_show, EACH_STYLE},
    {blend_count, 0},
    {probes_show, EACH_STYLE},
    {probes_look_up, EACH_STYLE},
    {encode_tiles, 0},
    {NULL, 0},
};
// clang-format on
