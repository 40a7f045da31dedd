/* Runs the denoising filter over the blocks of one film that have new samples. It has two passes. */
#pragma once

#include "bake/dispatch/dispatcher.h"
#include "bake/film/film.h"

typedef struct filter {
    dispatcher *dispatch;
    const device_scene *scene;
    film *film;
    id_queue unbalanced; /* the blocks that have been through the first pass */
} filter;

void filter_free(filter *denoiser);

/* These stages run one batch, and return whether they are done. With denoising off, the first shows the
 * samples as they are. */
bool filter_denoise(filter *denoiser);
bool filter_balance(filter *denoiser);
