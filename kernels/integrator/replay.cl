/* Measures how an edit has changed a block's bounce term, and corrects it. A block keeps the mean of its last
 * round as a witness. A path is a pure function of its index, so when that round is replayed in the edited
 * scene, only the paths that the edit touches come out differently. Their difference has far less noise than
 * either mean, as in Schied and others, "Gradient estimation for real-time adaptive temporal filtering".
 *
 * The film holds the witness plus a residual, which is what the other rounds have added to it. A correction
 * puts the new witness in place of the old one and scales the residual. So corrections do not pile up noise,
 * and a change that scales all the light is followed exactly. The fourth channel is corrected with the rest,
 * and then measures the noise that the correction has brought. If that is much, the host has further paths
 * make up for it. */

/* A witness that holds under this fraction of its block's light has missed a source, and cannot speak for it.
 */
#define LEAST_WITNESSED_FRACTION 0.5F
/* A change in openness counts this much of the same relative change in light. */
#define OPENNESS_WEIGHT 0.25F
/* The residual is scaled by at most this, in case the old witness was all but black. */
#define LARGEST_CORRECTION 16.0F
/* Only the noise of the luminance is measured. A channel that grows this many times as much as that had next
 * to none of the light that it has now, so its residual is of no use. */
#define LARGEST_HUE_CORRECTION 4.0F

/* Near an edit, a texel whose light or openness changes by more than this fraction lies at the rim of a
 * shadow. The few paths of a witness would leave it noisy, and the noise of its whole block would not show
 * that. */
#define LARGEST_TEXEL_CORRECTION 0.1F

/* Returns the light that a change at a texel is measured against, over the three channels. */
INLINE float replay_level(const kernel_globals *kg, const texel_round *round)
{
    return sum3(kg->bounce[round->cell].xyz + kg->direct[round->cell].xyz) +
           3 * texel_noise_floor(kg, round->texel) + TINY;
}

INLINE void texel_correct(const kernel_globals *kg, const texel_round *round, float4 witness, float4 scale)
{
    float4 mean = witness + (kg->bounce[round->cell] - kg->witnesses[round->cell]) * scale;
    if (sum3(magnitudes(witness.xyz - kg->witnesses[round->cell].xyz)) >
        STALE_FRACTION * replay_level(kg, round))
        texel_mark_change(kg, round->texel);
    kg->write.histories[round->cell / LANES].squares[round->texel % LANES] *= square(scale.w);
    kg->write.bounce[round->cell] = (float4)(GREATER(mean.xyz, (float3)(0)), mean.w);
    kg->write.witnesses[round->cell] = witness;
    if (!kg->film->has_extras)
        return;
    witness = texel_round_extras(kg, round);
    mean = witness + (bounce_extras_read(kg, round->texel) - vload4(0, kg->extras[round->texel].witness)) *
                         (float4)(scale.www, 1);
    bounce_extras_write(kg, round->texel, (float4)(mean.xyz, saturate(mean.w)), witness);
}

/* Compares a replayed round with its witness, and corrects the block unless the change is under the job's
 * tolerance.
 *
 * Reads: texels, statuses, patches, link_summaries, bindings, paths, path_extras, film, film_slots,
 * direct, patch_lights.
 * Writes: extras, bounce, witnesses, histories, changed_cubes. */
KERNEL_WHERE(correct_bounce, bounce_job, GROUP_SIZE, job->is_replay && !job->result.missed_group)
{
    float4 replayed[MEMBERS_PER_LANE];
    float4 now = 0;    /* the new witness, and the size of its change */
    float4 before = 0; /* the old witness, and the film */
    bool has_leap = false;
    for (uint i = 0, rank = lane; rank < job->texel_count; i++, rank += GROUP_SIZE) {
        texel_round round = texel_round_at(kg, job, rank);
        replayed[i] = texel_round_mean(kg, &round);
        float3 witness = kg->witnesses[round.cell].xyz;
        float weight = 1 / (replay_level(kg, &round) * (float)job->texel_count);
        float difference = sum3(magnitudes(replayed[i].xyz - witness));
        float noise = lesser(3 * fabs(replayed[i].w - kg->witnesses[round.cell].w), difference);
        now += (float4)(replayed[i].xyz, difference - job->noise_allowance * noise) * weight;
        float opening = kg->film->has_extras
                            ? fabs(texel_round_extras(kg, &round).w - kg->extras[round.texel].witness[3])
                            : 0.0F;
        now.w += OPENNESS_WEIGHT * opening / (float)job->texel_count;
        has_leap |= job->is_near_edit &&
                    greater(difference / replay_level(kg, &round), opening) > LARGEST_TEXEL_CORRECTION;
        before += (float4)(witness, sum3(kg->bounce[round.cell].xyz)) * weight;
    }
    now = lanes_sum(kg, lane, now), before = lanes_sum(kg, lane, before);
    has_leap = teams_any(kg, has_leap);
    bool is_corrected = !(greater(now.w, sum3(magnitudes(now.xyz - before.xyz))) <=
                          (job->is_near_edit ? 0.0F : job->tolerance));
    float4 scale = (float4)(now.xyz + TINY, luminance(now.xyz) + TINY) /
                   (float4)(before.xyz + TINY, luminance(before.xyz) + TINY);
    if (lane == 0) {
        float3 change = now.xyz - before.xyz;
        job->result.change = store3(change / (1 + sum3(change) / 2));
        job->result.is_corrected = is_corrected;
        job->result.is_unwitnessed =
            has_leap || sum3(before.xyz) + job->tolerance < LEAST_WITNESSED_FRACTION * before.w ||
            any(now.xyz > job->tolerance &
                scale.xyz > lesser(LARGEST_HUE_CORRECTION * scale.w, LARGEST_CORRECTION));
    }
    for (uint i = 0, rank = lane; rank < job->texel_count && is_corrected; i++, rank += GROUP_SIZE) {
        texel_round round = texel_round_at(kg, job, rank);
        texel_correct(kg, &round, replayed[i], LESSER(scale, (float4)(LARGEST_CORRECTION)));
    }
}
