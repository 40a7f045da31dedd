#include "bake/integrator/probes.h"

#include "bake/scene/seed.h"

/* In spacings. Nobody places the probes of an adaptive grid, so one may stand next to a lamp, where the
 * inverse square would flood all the cells around it. */
#define LEAST_LAMP_DISTANCE 0.5F

static float least_lamp_distance(const device_scene *resident, const scene_grid *grid)
{
    probe_lattice lattice = grid_lattice(resident, grid);
    float spacing =
        MIN(probe_spacing(&lattice, 0), MIN(probe_spacing(&lattice, 1), probe_spacing(&lattice, 2)));
    return grid->adaptive ? LEAST_LAMP_DISTANCE * spacing : 0;
}

/* Returns what all of a grid's probes have in common. */
static probe_record pattern_of(const device_scene *resident, const scene_grid *grid)
{
    probe_record pattern = {
        .near_distance = grid->near_distance,
        .far_distance = grid->far_distance > 0 ? grid->far_distance : FAR_AWAY,
        .least_lamp_distance = least_lamp_distance(resident, grid),
        .sample_count = grid->sample_count,
        .bounces = grid->bounces == BOUNCES_OF_SCENE ? resident->settings->bounces : grid->bounces,
        .seed = seed_of(&grid->item),
    };
    return pattern;
}

static content_hash key_of(const device_scene *resident, const scene_grid *grid)
{
    if (!grid)
        return (content_hash){0};
    struct {
        probe_lattice lattice;
        probe_record pattern;
        range baked;
        word is_adaptive;
    } all = {grid_lattice(resident, grid), pattern_of(resident, grid), grid_baked_range(grid),
             grid->adaptive};
    return content_hash_of(&all, sizeof all);
}

static void grid_release(probe_set *probes, resident_grid *gone)
{
    for (uint32_t id = gone->probes.first; id < range_end(gone->probes); id++)
        probes->states.items[id].grid = NONE;
    allocator_return(probes->scene->memory, BUFFER_PROBES, &gone->probes);
    id_queue_free(&gone->changed);
    *gone = (resident_grid){.generation = gone->generation + 1};
}

static void grid_allocate(probe_set *probes, uint32_t slot, const scene_grid *grid)
{
    probe_lattice lattice = grid_lattice(probes->scene, grid);
    range baked = grid_baked_range(grid);
    probe_record *records = NEW(probe_record, baked.count), pattern = pattern_of(probes->scene, grid);
    for (uint32_t i = 0; i < baked.count; i++) {
        records[i] = pattern;
        records[i].seed += baked.first + i;
        records[i].position = grid_ray_origin(&lattice, baked.first + i);
    }
    range taken = allocator_add(probes->scene->memory, BUFFER_PROBES, baked.count, records);
    free(records);

    probes->grids.items[slot].probes = taken;
    while (probes->states.count < range_end(taken))
        ARRAY_PUSH(probes->states, (probe_state){.grid = NONE});
    for (uint32_t id = taken.first; id < range_end(taken); id++) {
        probes->states.items[id] = (probe_state){.grid = slot, .is_new = true};
        id_queue_push(&probes->unpreviewed, id);
    }
    workspace_reserve(probes->space, BUFFER_PROBE_LINKS, probes->states.count * PROBE_LINKS);
    workspace_reserve(probes->space, BUFFER_PROBE_LINK_LENGTHS, probes->states.count * PROBE_LINKS);
}

static void moves_follow(probe_set *probes, const scene_change *change)
{
    if (change->is_fresh || !probes->move_count)
        probes_forget_moves(probes);
    box moved = box_empty();
    for (size_t i = 0; i < change->boxes.count; i++)
        moved = box_union(moved, change->boxes.items[i]);
    bool has_moved = change->boxes.count > 0;
    for (int i = REMEMBERED_MOVES - 1; i >= 0; i--) {
        int from = has_moved && i < REMEMBERED_MOVES - 1 ? i - 1 : i;
        probes->earlier_moves[i] = from < 0 ? box_empty() : probes->moves[from];
        probes->moves[i] = box_union(probes->earlier_moves[i], moved);
    }
    probes->move_count += has_moved;
}

box probes_catch_up(probe_set *probes, uint32_t id, bool without_latest)
{
    uint32_t missed = MIN(probes->move_count - probes->states.items[id].seen_moves, REMEMBERED_MOVES);
    probes->states.items[id].seen_moves = probes->move_count;
    return missed ? (without_latest ? probes->earlier_moves : probes->moves)[missed - 1] : box_empty();
}

void probes_forget_moves(probe_set *probes)
{
    for (int i = 0; i < REMEMBERED_MOVES; i++)
        probes->moves[i] = box_empty();
}

void probes_follow(probe_set *probes, const scene_change *change)
{
    const scene *snapshot = probes->scene->snapshot;
    moves_follow(probes, change);
    ARRAY_RESIZE(probes->grids, MAX(probes->grids.count, scene_slot_count(snapshot, SCENE_GRID)));
    for (uint32_t slot = 0; slot < probes->grids.count; slot++) {
        const scene_grid *grid = scene_at(snapshot, SCENE_GRID, slot);
        content_hash key = key_of(probes->scene, grid);
        if (content_hash_equal(key, probes->grids.items[slot].key) && !change->is_fresh)
            continue;
        grid_release(probes, &probes->grids.items[slot]);
        probes->grids.items[slot].key = key;
        if (grid)
            grid_allocate(probes, slot, grid);
    }
}

void probes_free(probe_set *probes)
{
    for (size_t slot = 0; slot < probes->grids.count; slot++)
        grid_release(probes, &probes->grids.items[slot]);
    ARRAY_FREE(probes->grids);
    ARRAY_FREE(probes->states);
    id_queue_free(&probes->waiting);
    id_queue_free(&probes->unpreviewed);
}

static const scene_grid *grid_of(const probe_set *probes, uint32_t id)
{
    return scene_at(probes->scene->snapshot, SCENE_GRID, probes->states.items[id].grid);
}

uint32_t probes_id(const probe_set *probes, uint32_t slot, uint32_t index)
{
    const scene_grid *grid = scene_at(probes->scene->snapshot, SCENE_GRID, slot);
    return probes->grids.items[slot].probes.first + index - grid->start;
}

uint32_t probes_index(const probe_set *probes, uint32_t id)
{
    return id - probes->grids.items[probes->states.items[id].grid].probes.first + grid_of(probes, id)->start;
}

bool probes_is_traced(const probe_set *probes, uint32_t id)
{
    uint32_t slot = probes->states.items[id].grid;
    return slot != NONE &&
           visibility_interpolated_axis(probes->visibility, slot, probes_index(probes, id)) < 0;
}

static void change_note(probe_set *probes, uint32_t id)
{
    id_queue_push(&probes->grids.items[probes->states.items[id].grid].changed, probes_index(probes, id));
}

void probes_follow_visibility(probe_set *probes)
{
    for (uint32_t slot = 0; slot < probes->grids.count; slot++) {
        const index_array *regraded = &probes->visibility->grids.items[slot].regraded;
        for (size_t i = 0; i < regraded->count; i++) {
            uint32_t id = probes_id(probes, slot, regraded->items[i]);
            probes->states.items[id] = (probe_state){.grid = slot, .is_new = true};
            id_queue_push(&probes->unpreviewed, id);
            change_note(probes, id);
        }
    }
}

/* Each shard bakes one run of each grid. */
static bool probe_is_own(const probe_set *probes, uint32_t id)
{
    range baked = probes->grids.items[probes->states.items[id].grid].probes;
    const scene_settings *settings = probes->scene->settings;
    return (uint64_t)(id - baked.first) * settings->shard_count / baked.count == settings->shard;
}

static bool probe_wants_pass(const probe_set *probes, uint32_t id)
{
    const probe_state *probe = &probes->states.items[id];
    if (!probes_is_traced(probes, id) || (probe->is_buried && grid_of(probes, id)->adaptive))
        return false;
    return probe_is_own(probes, id) &&
           stopping_rule_wants_pass(probes->rule, probe->passes, probe->noise, grid_of(probes, id)->adaptive);
}

void probes_drop(probe_set *probes, uint32_t probe, bool is_buried)
{
    probes->states.items[probe].is_buried = is_buried;
    probes->states.items[probe].is_new = false;
    probes_set_passes(probes, probe, 0, 0);
}

void probes_set_passes(probe_set *probes, uint32_t probe, uint32_t passes, float noise)
{
    probes->states.items[probe].passes = passes;
    probes->states.items[probe].noise = noise;
    change_note(probes, probe);
    if (probe_wants_pass(probes, probe))
        id_queue_push(&probes->waiting, probe);
}

void probes_recheck(probe_set *probes)
{
    for (uint32_t id = 0; id < probes->states.count; id++)
        if (probe_wants_pass(probes, id))
            id_queue_push(&probes->waiting, id);
}

void probes_run_batch(batch *work, kernel_name sum)
{
    workspace_reserve(work->space, BUFFER_PROBE_PARTS, work->count * kernel_describe(work->kernel)->width);
    batch_run_then(work, sum);
}

static void pass_add(const probe_set *probes, batch *work, uint32_t id, uint32_t pass, bool starts_mean)
{
    const scene_grid *grid = grid_of(probes, id);
    bool reads_cache =
        grid->adaptive && probes->scene->constants.uses_cache && !grid_has_own_bounces(probes->scene, grid);
    BATCH_ADD(work, MAX(grid->sample_count, LANES), probe_job, .probe = id, .pass = pass,
              .starts_mean = starts_mean, .reads_cache = reads_cache);
}

double probes_sample(probe_set *probes, irradiance_cache *cache)
{
    irradiance_cache_send(cache);
    batch *work = batch_begin(probes->dispatch, probes->space, KERNEL_SAMPLE_PROBES);
    while (id_queue_count(&probes->waiting) && batch_has_room(work)) {
        uint32_t id = id_queue_pop(&probes->waiting), passes = probes->states.items[id].passes;
        if (probe_wants_pass(probes, id))
            pass_add(probes, work, id, passes, passes == 0);
    }
    probes_run_batch(work, KERNEL_SUM_PROBES);
    double taken = 0;
    EACH_JOB (probe_job, job, work) {
        if (job->result.missed_group) {
            irradiance_cache_request(cache, job->result.missed_group);
            id_queue_push(&probes->waiting, job->probe);
        } else {
            probes_set_passes(probes, job->probe, job->pass + 1, job->result.noise);
            taken++;
        }
    }
    return taken;
}

bool probes_average(probe_set *probes, uint32_t pass, uint32_t *next)
{
    batch *work = batch_begin(probes->dispatch, probes->space, KERNEL_SAMPLE_PROBES);
    for (; *next < probes->states.count && batch_has_room(work); ++*next) {
        probe_state *probe = &probes->states.items[*next];
        if (!probes_is_traced(probes, *next))
            continue;
        pass_add(probes, work, *next, pass, probe->is_new);
        probe->is_new = false;
        change_note(probes, *next);
    }
    probes_run_batch(work, KERNEL_SUM_PROBES);
    return *next == probes->states.count;
}
