#include "bake/output/filter.h"

void filter_free(filter *denoiser)
{
    id_queue_free(&denoiser->unbalanced);
}

/* Runs a pass over the next blocks of a queue, and hands them on to the next pass if there is one. */
static bool pass_run(const filter *denoiser, kernel_name kernel, id_queue *queue, id_queue *next)
{
    film *light = denoiser->film;
    batch *work = batch_begin(denoiser->dispatch, film_workspace(light), kernel);
    while (id_queue_count(queue) && batch_has_room(work)) {
        uint32_t block = id_queue_pop(queue);
        if (!film_has_slot(light, block))
            continue;
        /* A block that shows the change in its preview must not go back to its old samples. */
        const film_block *state = film_block_at(light, block);
        if ((state->samples[TERM_BOUNCE] && !state->is_shifted) || device_scene_averages(denoiser->scene))
            BATCH_ADD(work, 1, block_job, .block = block);
        if (next)
            id_queue_push(next, block);
        else
            film_note_redrawn(light, block);
    }
    batch_run(work);
    return !id_queue_count(queue);
}

bool filter_denoise(filter *denoiser)
{
    return pass_run(denoiser, KERNEL_DENOISE_TEXELS, film_events(denoiser->film, FILM_UNFILTERED),
                    denoiser->scene->constants.denoises ? &denoiser->unbalanced : NULL);
}

bool filter_balance(filter *denoiser)
{
    return !denoiser->scene->constants.denoises ||
           pass_run(denoiser, KERNEL_BALANCE_TEXELS, &denoiser->unbalanced, NULL);
}
