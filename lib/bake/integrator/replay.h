/* Judges a block that an edit has put in doubt, by the replay of its witness. It is found unchanged, or it is
 * corrected and keeps some or all of its samples, or it loses them. kernels/integrator/replay.cl explains the
 * method. */
#pragma once

#include "bake/integrator/stopping_rule.h"

/* Whether a block has a witness that is worth replaying. */
bool replay_is_possible(const film_block *block);
/* Returns the relative change in a block's preview that cannot be told from the noise of its samples. */
float doubt_tolerance(const stopping_rule *rule, const film_block *block);
/* Makes a job over the block's witness a replay. */
void replay_prepare(const stopping_rule *rule, const film_block *block, bounce_job *job);
void replay_take(const stopping_rule *rule, film *light, const bounce_job *job);
