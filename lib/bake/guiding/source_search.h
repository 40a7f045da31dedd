/* Keeps what the patches of one style have found in their search for small sources, and searches again where
 * it is told to. kernels/guiding/search.cl describes the search. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/scene/device_scene.h"

/* Why a group is to be planned again. With no mark, only its indirect light has changed. */
enum {
    SEARCH_AGAIN = 1,         /* its patches or the sources have changed, so all its rays are traced again */
    SEARCH_CROSSING = 2,      /* the rays that cross the changed geometry are traced again */
    SEARCH_EDITED_LIGHTS = 4, /* so are all the rays to the lights that have been edited */
};

typedef struct known_source {
    found_source found;
    uint32_t cluster; /* that it has been merged into, or NONE */
} known_source;

typedef struct searched_group {
    uint16_t rays[LANES][SEARCH_KINDS]; /* that each patch has spent on its brightest source */
    ARRAY(known_source) known;
} searched_group;

typedef struct source_search {
    dispatcher *dispatch;
    const device_scene *scene;
    workspace *space;
    ARRAY(searched_group *) groups; /* NULL for a group that has never needed a search */
    id_queue unplanned;             /* groups, with SEARCH_ marks */
    box changed;                    /* this holds the geometry that has changed since the last search */
    word edited_lights;             /* a LIGHT_BIT() for each light that has been edited since then */
    ARRAY(search_job) waiting;      /* the jobs from `next` on have yet to run */
    size_t next;
    bool has_new_sources; /* what has been found has changed */
} source_search;

source_search source_search_make(dispatcher *dispatch, const device_scene *resident, workspace *layer);
void source_search_free(source_search *search);
/* Forgets the groups that are gone, and starts over with those whose search the new version has interrupted.
 */
void source_search_follow(source_search *search, const scene_change *change);
void source_search_queue(source_search *search, uint32_t group, uint32_t marks);

/* This stage runs one batch, and returns whether it is done. */
bool source_search_run(source_search *search);
