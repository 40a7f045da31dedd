/* The device's buffers and kernels. Every kernel takes every buffer, in this order, and then its `launch`. */
#pragma once

/* X(NAME, name, type of an item) */
#define BUFFER_CATALOGUE(X) COMMON_BUFFERS(X) LAYER_BUFFERS(X)

#define COMMON_BUFFERS(X)                                                                                    \
    X(JOBS, jobs, job_record)                                                                                \
    X(TICKETS, tickets, word)                                                                                \
    X(CHANGES, changes, box)                                                                                 \
    X(NODES, nodes, bvh_node)                                                                                \
    X(PORTALS, portals, portal_record)                                                                       \
    X(LEAVES, leaves, bvh_leaf)                                                                              \
    X(TRIANGLES, triangles, triangle_record)                                                                 \
    X(PAINTS, paints, paint_record)                                                                          \
    X(INSTANCES, instances, instance_record)                                                                 \
    X(SLOTS, slots, word)                                                                                    \
    X(MATERIALS, materials, material_record)                                                                 \
    X(PIXELS, pixels, word)                                                                                  \
    X(CANDELAS, candelas, float)                                                                             \
    X(SKY_SUMS, sky_sums, float)                                                                             \
    X(SEATS, seats, seat_record)                                                                             \
    X(QUADS, quads, word)                                                                                    \
    X(BLOCKS, blocks, block_record)                                                                          \
    X(TEXELS, texels, texel_record)                                                                          \
    X(STEPS, steps, steps_record)                                                                            \
    X(FINISHES, finishes, finish_record)                                                                     \
    X(BINDINGS, bindings, binding_record)                                                                    \
    X(EXTRAS, extras, extras_record)                                                                         \
    X(TOTALS, totals, float)                                                                                 \
    X(SAVED, saved, float)                                                                                   \
    X(SITES, sites, site_record)                                                                             \
    X(GROUPS, groups, group_record)                                                                          \
    X(GROUP_REPORTS, group_reports, word)                                                                    \
    X(VISTAS, vistas, vista_record)                                                                          \
    X(PATCHES, patches, patch_record)                                                                        \
    X(OUTLOOKS, outlooks, outlook_record)                                                                    \
    X(LINKS, links, word)                                                                                    \
    X(LINK_LENGTHS, link_lengths, float)                                                                     \
    X(PROBES, probes, probe_record)                                                                          \
    X(PROBE_TARGETS, probe_targets, word)                                                                    \
    X(PROBE_LINK_LENGTHS, probe_link_lengths, float)                                                         \
    X(PROBE_PARTS, probe_parts, probe_light)                                                                 \
    X(TILE_ORDERS, tile_orders, tile_order)                                                                  \
    X(TILES, tiles, word)                                                                                    \
    X(RAYS, rays, ray_record)

/* Each style has its own set of these. The first is FRAME. */
#define LAYER_BUFFERS(X)                                                                                     \
    X(FRAME, frame, frame_record)                                                                            \
    X(LIGHTS, lights, light_record)                                                                          \
    X(LIGHT_ROWS, light_rows, light_row)                                                                     \
    X(AUDITED, audited, word)                                                                                \
    X(LAMP_INDICES, lamp_indices, word)                                                                      \
    X(LAMP_NODES, lamp_nodes, light_node)                                                                    \
    X(EMITTER_NODES, emitter_nodes, light_node)                                                              \
    X(EMITTERS, emitters, emitter_record)                                                                    \
    X(EMITTER_LANES, emitter_lanes, word)                                                                    \
    X(SHEETS, sheets, word)                                                                                  \
    X(DIRECT, direct, vec4)                                                                                  \
    X(BOUNCE, bounce, vec4)                                                                                  \
    X(COARSE, coarse, vec3)                                                                                  \
    X(FILTERED, filtered, vec3)                                                                              \
    X(SHOWN, shown, vec3)                                                                                    \
    X(PATCH_LIGHTS, patch_lights, patch_light)                                                               \
    X(EXITANCES, exitances, vec4)                                                                            \
    X(SMOOTHED, smoothed, vec4)                                                                              \
    X(CACHE, cache, vec4)                                                                                    \
    X(CACHED_GROUPS, cached_groups, word)                                                                    \
    X(GRIDS, grids, grid_record)                                                                             \
    X(GRID_LIGHT, grid_light, harmonics)

/* X(NAME, name, work-items a job) */
#define KERNEL_CATALOGUE(X)                                                                                  \
    X(SURVEY_TEXELS, survey_texels, LANES)                                                                   \
    X(JOIN_TEXELS, join_texels, LANES)                                                                       \
    X(PLACE_PATCHES, place_patches, LANES)                                                                   \
    X(LIGHT_PATCHES, light_patches, LANES)                                                                   \
    X(SUM_OUTLOOKS, sum_outlooks, 1)                                                                         \
    X(GATHER_PATCHES, gather_patches, LANES)                                                                 \
    X(REFLECT_PATCHES, reflect_patches, LANES)                                                               \
    X(SMOOTH_PATCHES, smooth_patches, LANES)                                                                 \
    X(BIND_TEXELS, bind_texels, LANES)                                                                       \
    X(REVIEW_BLOCKS, review_blocks, LANES)                                                                   \
    X(AUDIT_DIRECT, audit_direct, LANES)                                                                     \
    X(SAMPLE_DIRECT, sample_direct, LANES)                                                                   \
    X(SAMPLE_CACHE, sample_cache, LANES)                                                                     \
    X(MEASURE_CACHE, measure_cache, LANES)                                                                   \
    X(REVIEW_CACHE, review_cache, LANES)                                                                     \
    X(SAMPLE_BOUNCE, sample_bounce, LANES)                                                                   \
    X(MEASURE_NOISE, measure_noise, LANES)                                                                   \
    X(DENOISE_TEXELS, denoise_texels, LANES)                                                                 \
    X(BALANCE_TEXELS, balance_texels, LANES)                                                                 \
    X(PREVIEW_PROBES, preview_probes, PROBE_PREVIEW_PARTS)                                                   \
    X(REVIEW_PROBES, review_probes, 1)                                                                       \
    X(SAMPLE_PROBES, sample_probes, LANES)                                                                   \
    X(SUM_PROBES, sum_probes, 1)                                                                             \
    X(LOOK_UP_PROBES, look_up_probes, LANES)                                                                 \
    X(ENCODE_TILES, encode_tiles, TILE_LANES)                                                                \
    X(SAVE_TEXELS, save_texels, LANES)                                                                       \
    X(RESTORE_TEXELS, restore_texels, LANES)                                                                 \
    X(TRACE_RAYS, trace_rays, LANES)

#define PROBE_PREVIEW_PARTS 8
#define TILE_LANES (TILE_BLOCKS * TILE_BLOCKS * LANES)

typedef struct launch_record {
    word job_count;
    word first_ticket, jobs_a_ticket; /* on a processor; the workspace sets these */
    word group_count;
    word solve;      /* the number of this solve of the patches */
    word sweep;      /* the number of this sweep, counted over all solves */
    word wake_all;   /* every group takes part in it */
    word passes_on;  /* a patch that changes wakes those that it sees */
    word from_black; /* it gathers nothing */
    word counts_changes;
    float tolerance; /* a smaller relative change is ignored */
} launch_record;
