/* The device's buffers and kernels. Every kernel is given every buffer, in this order, and then its launch.
 * The comment above each kernel lists the buffers that it writes, and those that it reads besides the
 * scene's. `make lint` checks these lists against the code. */
#pragma once

#include "kernels/invalidate/records.h"
#include "kernels/output/records.h"

/* Each entry is X(NAME, name, type of an item). */
#define BUFFER_CATALOGUE(X) SHARED_BUFFERS(X) LAYER_BUFFERS(X)

/* All styles share these. */
#define SHARED_BUFFERS(X) DISPATCH_BUFFERS(X) GEOMETRY_BUFFERS(X) SHARED_STATE_BUFFERS(X)
/* Each style has its own set of these. */
#define LAYER_BUFFERS(X) SOURCE_BUFFERS(X) LAYER_STATE_BUFFERS(X)
#define FIRST_LAYER_BUFFER BUFFER_SOURCES

#define DISPATCH_BUFFERS(X)                                                                                  \
    X(JOBS, jobs, word)                                                                                      \
    X(TICKETS, tickets, word)

/* These two lists are the scene, which any kernel may read and only the host writes. */
#define GEOMETRY_BUFFERS(X)                                                                                  \
    X(SCENE, scene, scene_constants)                                                                         \
    X(EDIT_BOXES, edit_boxes, box)                                                                           \
    X(NODES, nodes, bvh_node)                                                                                \
    X(BVH_INSTANCES, bvh_instances, bvh_instance)                                                            \
    X(LEAVES, leaves, bvh_leaf)                                                                              \
    X(TRIANGLES, triangles, triangle_record)                                                                 \
    X(ATTRIBUTES, attributes, attribute_record)                                                              \
    X(INSTANCES, instances, instance_record)                                                                 \
    X(MATERIAL_SLOTS, material_slots, word)                                                                  \
    X(MATERIALS, materials, material_record)                                                                 \
    X(PIXELS, pixels, word)                                                                                  \
    X(EMISSION_NODES, emission_nodes, emission_node)                                                         \
    X(CANDELAS, candelas, float)                                                                             \
    X(ENVIRONMENT_CDF, environment_cdf, float)                                                               \
    X(SAMPLE_POINTS, sample_points, sample_point_record)                                                     \
    X(PATCH_MAP, patch_map, word)                                                                            \
    X(MESH_PATCHES, mesh_patches, mesh_patch_record)                                                         \
    X(FOOTPRINTS, footprints, footprint_point)                                                               \
    X(BLOCKS, blocks, block_record)                                                                          \
    X(PATCH_OWNERS, patch_owners, word)

#define SOURCE_BUFFERS(X)                                                                                    \
    X(SOURCES, sources, source_constants)                                                                    \
    X(LIGHTS, lights, light_record)                                                                          \
    X(LIGHT_ROWS, light_rows, light_row)                                                                     \
    X(LAMP_INDICES, lamp_indices, word)                                                                      \
    X(LAMP_NODES, lamp_nodes, light_node)                                                                    \
    X(EMITTER_NODES, emitter_nodes, light_node)                                                              \
    X(EMITTERS, emitters, emitter_record)                                                                    \
    X(EMITTER_LANES, emitter_lanes, word)

#define SHARED_STATE_BUFFERS(X)                                                                              \
    X(RAYS, rays, ray_record)                                                                                \
    X(TEXELS, texels, texel_record)                                                                          \
    X(TEXEL_GRAPH, texel_graph, texel_edges)                                                                 \
    X(STATUSES, statuses, texel_status)                                                                      \
    X(EXTRAS, extras, extras_record)                                                                         \
    X(METERED_LIGHT, metered_light, float) /* the luminance of all styles together, at some texels */        \
    X(GROUPS, groups, group_record)                                                                          \
    X(DISTRICTS, districts, district_record)                                                                 \
    X(GROUP_REPORTS, group_reports, group_report)                                                            \
    X(PATCHES, patches, patch_record)                                                                        \
    X(LINK_SUMMARIES, link_summaries, link_summary)                                                          \
    X(LINKS, links, word)                                                                                    \
    X(LINK_LENGTHS, link_lengths, float)                                                                     \
    X(BINDINGS, bindings, binding_record)                                                                    \
    X(FINDS, finds, found_source) /* of one launch of the search */                                          \
    X(PATHS, paths, path_record)  /* of one launch, by their numbers */                                      \
    X(PATH_EXTRAS, path_extras, path_extras_record)                                                          \
    X(PROBES, probes, probe_record)                                                                          \
    X(PROBE_LINKS, probe_links, word)                                                                        \
    X(PROBE_LINK_LENGTHS, probe_link_lengths, float)                                                         \
    X(PROBE_PARTS, probe_parts, probe_light)                                                                 \
    X(OCCLUDER_HITS, occluder_hits, vec4)                                                                    \
    X(GRID_VISIBILITY, grid_visibility, probe_visibility)                                                    \
    X(TILES, tiles, word)                                                                                    \
    X(SAVED_SAMPLES, saved_samples, float)

#define LAYER_STATE_BUFFERS(X)                                                                               \
    X(FILM, film, film_constants)                                                                            \
    X(FILM_SLOTS, film_slots, word) /* by block; the next six are by cell */                                 \
    X(DIRECT, direct, vec4)                                                                                  \
    X(BOUNCE, bounce, vec4)                                                                                  \
    X(WITNESSES, witnesses, vec4)           /* the mean of the bounce's last round */                        \
    X(FIRST_PREVIEWS, first_previews, vec3) /* the preview when the bounce was last judged */                \
    X(FILTERED, filtered, vec3)             /* the bounce after the filter's first pass */                   \
    X(SHOWN, shown, vec3)                   /* the bounce as it goes into the tiles */                       \
    X(HISTORIES, histories, block_history)  /* by slot */                                                    \
    X(CHANGED_CUBES, changed_cubes, unsigned char)                                                           \
    X(PATCH_LIGHTS, patch_lights, patch_light)                                                               \
    X(EXITANCES, exitances, vec4)                                                                            \
    X(SMOOTHED, smoothed, vec4)                                                                              \
    X(GUIDING, guiding, guiding_constants)                                                                   \
    X(GUIDE_CHOICES, guide_choices, guide_choice)                                                            \
    X(GUIDES, guides, guide_record)                                                                          \
    X(CACHE, cache, vec4)                                                                                    \
    X(CACHED_GROUPS, cached_groups, word) /* by group: a CACHE_ state */                                     \
    X(REVIEWED_LIGHTS, reviewed_lights, word)                                                                \
    X(GRIDS, grids, grid_record)                                                                             \
    X(GRID_LIGHT, grid_light, harmonics)

/* Each entry is X(NAME, name, type of a job, work-items that a job takes on a GPU, their grouping). */
#define KERNEL_CATALOGUE(X)                                                                                  \
    X(TRACE_RAYS, trace_rays, ray_job, LANES, FULL)                                                          \
    X(FIND_SHELL, find_shell, confinement_job, 1, FULL)                                                      \
    X(PLACE_TEXELS, place_texels, texel_placement_job, LANES, MAY_THIN)                                      \
    X(FREE_TEXELS, free_texels, texel_placement_job, TEAM_LANES, MAY_THIN)                                   \
    X(JOIN_TEXELS, join_texels, block_job, LANES, MAY_THIN)                                                  \
    X(PLACE_PATCHES, place_patches, patch_placement_job, LANES, MAY_THIN)                                    \
    X(BOUND_GROUPS, bound_groups, patch_update_job, 1, FULL)                                                 \
    X(GATHER_PATCHES, gather_patches, sweep_job, LANES, FULL)                                                \
    X(REFLECT_PATCHES, reflect_patches, sweep_job, LANES, FULL)                                              \
    X(SMOOTH_PATCHES, smooth_patches, sweep_job, LANES, FULL)                                                \
    X(BIND_TEXELS, bind_texels, binding_job, LANES, MAY_THIN)                                                \
    X(FIND_RIVALS, find_rivals, binding_job, TEAM_LANES, MAY_THIN)                                           \
    X(PLAN_SEARCH, plan_search, search_plan_job, LANES, FULL)                                                \
    X(SEARCH_SOURCES, search_sources, search_job, CREW_LANES, IN_CREWS)                                      \
    X(CHOOSE_GUIDES, choose_guides, guide_choice_job, LANES, FULL)                                           \
    X(MEASURE_GUIDES, measure_guides, guide_choice_job, TEAM_LANES, FULL)                                    \
    X(METER_TEXELS, meter_texels, metering_job, LANES, FULL)                                                 \
    X(SAMPLE_DIRECT, sample_direct, direct_job, TEAM_LANES, FULL)                                            \
    X(SAMPLE_DIRECT_WIDELY, sample_direct_widely, direct_job, WIDE_LANES, FULL)                              \
    X(MEASURE_DIRECT, measure_direct, direct_job, LANES, FULL)                                               \
    X(BEGIN_CACHE, begin_cache, cache_job, LANES, FULL)                                                      \
    X(SAMPLE_CACHE, sample_cache, cache_job, POOLED, FULL)                                                   \
    X(ADD_CACHE, add_cache, cache_job, LANES, FULL)                                                          \
    X(MEASURE_CACHE, measure_cache, cache_job, LANES, FULL)                                                  \
    X(PLAN_BOUNCE, plan_bounce, bounce_job, 1, FULL)                                                         \
    X(SAMPLE_NEXT_EVENT, sample_next_event, bounce_job, POOLED, FULL)                                        \
    X(SAMPLE_BOUNCE, sample_bounce, bounce_job, POOLED, FULL)                                                \
    X(ADD_BOUNCE, add_bounce, bounce_job, LANES, FULL)                                                       \
    X(CORRECT_BOUNCE, correct_bounce, bounce_job, LANES, FULL)                                               \
    X(MEASURE_BOUNCE, measure_bounce, bounce_job, LANES, FULL)                                               \
    X(SAMPLE_PROBES, sample_probes, probe_job, LANES, FULL)                                                  \
    X(SUM_PROBES, sum_probes, probe_job, 1, FULL)                                                            \
    X(TRACE_OCCLUDERS, trace_occluders, visibility_job, LANES, FULL)                                         \
    X(CHOOSE_OCCLUDERS, choose_occluders, visibility_job, 1, FULL)                                           \
    X(RETRACE_LINKS, retrace_links, patch_update_job, TEAM_LANES, MAY_THIN)                                  \
    X(UPDATE_PATCHES, update_patches, patch_update_job, LANES, MAY_THIN)                                     \
    X(REVIEW_DIRECT, review_direct, direct_review_job, LANES, FULL)                                          \
    X(REVIEW_BOUNCE, review_bounce, bounce_review_job, LANES, FULL)                                          \
    X(REVIEW_BLIND, review_blind, blind_review_job, LANES, FULL)                                             \
    X(MARK_BLIND, mark_blind, blind_review_job, LANES, FULL)                                                 \
    X(REVIEW_CACHE, review_cache, cache_review_job, LANES, FULL)                                             \
    X(PREVIEW_PROBES, preview_probes, probe_review_job, PROBE_PREVIEW_PARTS, FULL)                           \
    X(REVIEW_PROBES, review_probes, probe_review_job, 1, FULL)                                               \
    X(DENOISE_TEXELS, denoise_texels, block_job, LANES, FULL)                                                \
    X(BALANCE_TEXELS, balance_texels, block_job, LANES, FULL)                                                \
    X(LOOK_UP_PROBES, look_up_probes, look_up_job, LANES, FULL)                                              \
    X(ENCODE_TILES, encode_tiles, tile_job, TILE_LANES, FULL)                                                \
    X(SAVE_TEXELS, save_texels, transfer_job, LANES, FULL)                                                   \
    X(RESTORE_TEXELS, restore_texels, transfer_job, LANES, FULL)
