/* Large items go first, each to the topmost spot that takes it, so that small ones fill the holes.
 *
 * An edit changes the light in one part of a level, and should touch few tiles. So in a large job, the small
 * items go in the order of their neighbourhoods, and fill the sheet from left to right in bands as high as a
 * tile. That takes about 3% more room. */
#include "atlas/pack.h"

#include "base/parallel.h"

/* Items go by the logarithm of their length squared times their width, in classes this many to a doubling.
 * Within a class they go by neighbourhood. */
#define CLASSES_PER_DOUBLING 2
/* The share of a sheet that items are expected to fill, for guessing its width. */
#define EXPECTED_FILL 0.9
/* The ratio between the widths that are tried on either side of the guess. */
#define WIDTH_STEP 1.03
/* A sheet twice as long as it is wide counts as this much larger: square ones pack better themselves. */
#define OBLONG_PENALTY 0.01

#define NO_SHEET UINT32_MAX

enum {
    MOST_WIDTHS = 48,
    /* Cells that may be packed in search of the best width; an item counts as ITEM_EFFORT more. */
    SEARCH_EFFORT = 1 << 20,
    ITEM_EFFORT = 64,
    /* The widths are tried side by side if there are more items than this. */
    ITEMS_PER_TASK = 256,
    /* In cells: a job is large from this area on. */
    LARGE_AREA = 512 * 512,
    BAND_ROWS = 32,
    /* In a large job, the items from this class down are sorted by size only within runs of this many cells.
     */
    LARGEST_LOCAL_CLASS = 30,
    RUN_AREA = 1024,
};

typedef struct queued {
    uint32_t item;
    uint32_t run; /* 0 for the items that go by size alone */
    int32_t size_class;
    uint64_t neighbourhood;
} queued;

typedef ARRAY(queued) queue;

static int neighbourhood_compare(const void *a, const void *b)
{
    const queued *first = a;
    const queued *second = b;
    if (first->neighbourhood != second->neighbourhood)
        return first->neighbourhood < second->neighbourhood ? -1 : 1;
    return (first->item > second->item) - (first->item < second->item);
}

static int queued_compare(const void *a, const void *b)
{
    const queued *first = a;
    const queued *second = b;
    if (first->run != second->run)
        return first->run < second->run ? -1 : 1;
    if (first->size_class != second->size_class)
        return first->size_class > second->size_class ? -1 : 1;
    return neighbourhood_compare(a, b);
}

static const pack_shape *queued_shape(const pack_job *job, const queued *entry)
{
    return &job->shapes.items[job->items.items[entry->item].shape];
}

static uint64_t queue_area(const pack_job *job, const queue *waiting)
{
    uint64_t area = 0;
    for (size_t i = 0; i < waiting->count; i++)
        area += queued_shape(job, &waiting->items[i])->area;
    return area;
}

static bool is_packed_locally(const pack_job *job, const queue *waiting)
{
    return job->has_neighbourhoods && queue_area(job, waiting) >= LARGE_AREA;
}

static void queue_cut_runs(const pack_job *job, queue *waiting)
{
    qsort(waiting->items, waiting->count, sizeof *waiting->items, neighbourhood_compare);
    uint64_t area = 0;
    for (queued *entry = waiting->items; entry < waiting->items + waiting->count; entry++) {
        if (entry->size_class <= LARGEST_LOCAL_CLASS) {
            area += queued_shape(job, entry)->area;
            entry->run = 1 + (uint32_t)(area / RUN_AREA);
        }
    }
}

static queue queue_create(const pack_job *job)
{
    queue waiting = {0};
    for (uint32_t i = 0; i < job->items.count; i++) {
        const pack_shape *shape = &job->shapes.items[job->items.items[i].shape];
        layout_size size = shape->turns[0].size;
        double bulk = (double)(size.width + job->gap) * (size.height + job->gap) *
                      (MAX(size.width, size.height) + job->gap);
        int32_t size_class = (int32_t)(CLASSES_PER_DOUBLING * log2(bulk));
        ARRAY_PUSH(waiting, (queued){i, 0, size_class, job->items.items[i].neighbourhood});
    }
    if (is_packed_locally(job, &waiting))
        queue_cut_runs(job, &waiting);
    if (waiting.count > 0)
        qsort(waiting.items, waiting.count, sizeof *waiting.items, queued_compare);
    return waiting;
}

static uint32_t pack_round(const pack_job *job, uint32_t cells)
{
    return (cells + job->grain - 1) / job->grain * job->grain;
}

/* Moves the topmost free spot to the leftmost one at which the shape ends above `bottom`. */
static void spot_slide_left(board *grid, const stencil *shape, uint32_t bottom, board_spot *spot)
{
    for (board_spot next = {.y = spot->y + 1};
         board_find(grid, shape, (layout_size){spot->x + shape->size.width - 1, bottom}, &next); next.y++)
        *spot = next;
}

/* Finds the turn and the spot at which the item ends highest. Above `banded_rows`, all spots that end in one
 * band count as equally high, and the one that ends furthest left wins. A board only fills up, so
 * `first_rows` remembers for each turn how far down the search has failed. */
static bool pack_find(const pack_shape *shape, board *grid, uint32_t banded_rows, uint32_t *first_rows,
                      pack_item *item)
{
    uint32_t best_bottom = UINT32_MAX, best_right = 0;
    for (uint32_t turn = 0; turn < shape->turn_count; turn++) {
        const stencil *turned = &shape->turns[turn];
        board_spot spot = {.y = first_rows[turn]};
        bool fits = board_find(grid, turned, (layout_size){UINT32_MAX, best_bottom - !best_right}, &spot);
        first_rows[turn] = spot.y;
        if (!fits)
            continue;
        uint32_t bottom = spot.y + turned->size.height, right = 0;
        if (bottom <= banded_rows && MIN(turned->size.width, turned->size.height) <= BAND_ROWS) {
            bottom = (bottom + BAND_ROWS - 1) / BAND_ROWS * BAND_ROWS;
            spot_slide_left(grid, turned, bottom, &spot);
            right = spot.x + turned->size.width;
        }
        if (bottom < best_bottom || right < best_right)
            best_bottom = bottom, best_right = right, item->turn = turn, item->spot = spot;
    }
    return best_bottom != UINT32_MAX;
}

typedef struct attempt {
    uint32_t width;
    pack_item *items; /* in the order of the queue; those that found no room have NO_SHEET */
    layout_size size;
    uint64_t area_left; /* of the items that found no room */
} attempt;

static attempt pack_attempt(const pack_job *job, const queue *waiting, uint32_t width)
{
    board *grid = board_create((layout_size){width - job->gap, job->side - job->gap});
    uint32_t *first_rows = NEW(uint32_t, job->shapes.count * PACK_TURNS);
    /* The last band would be left part empty, so the bands end where the items would if they left no gaps. */
    uint64_t full_rows = is_packed_locally(job, waiting) ? queue_area(job, waiting) / width : 0;
    uint32_t banded_rows = (uint32_t)MIN(full_rows, job->side) / BAND_ROWS * BAND_ROWS;
    attempt result = {.width = width, .items = NEW(pack_item, waiting->count)};
    for (size_t i = 0; i < waiting->count; i++) {
        pack_item *item = &result.items[i];
        *item = job->items.items[waiting->items[i].item];
        const pack_shape *shape = &job->shapes.items[item->shape];
        if (!pack_find(shape, grid, banded_rows, first_rows + (size_t)item->shape * PACK_TURNS, item)) {
            item->sheet = NO_SHEET;
            result.area_left += shape->area;
            continue;
        }
        const stencil *turned = &shape->turns[item->turn];
        board_stamp(grid, turned, item->spot, job->gap);
        item->sheet = (uint32_t)job->sheets.count;
        result.size.width =
            MAX(result.size.width, pack_round(job, item->spot.x + turned->size.width + job->gap));
        result.size.height =
            MAX(result.size.height, pack_round(job, item->spot.y + turned->size.height + job->gap));
    }
    free(first_rows);
    board_destroy(grid);
    return result;
}

static double attempt_cost(attempt tried)
{
    double width = tried.size.width;
    double height = tried.size.height;
    return width * height * (1 + OBLONG_PENALTY * (MAX(width / height, height / width) - 1));
}

static bool attempt_is_better(attempt tried, attempt best)
{
    return tried.area_left != best.area_left ? tried.area_left < best.area_left
                                             : attempt_cost(tried) < attempt_cost(best);
}

/* The widths worth trying: several for a small job, one for a large one. The last is the widest. */
static index_array pack_widths(const pack_job *job, const queue *waiting)
{
    double area = (double)queue_area(job, waiting);
    uint32_t narrowest = 0;
    uint32_t longest = 0;
    for (size_t i = 0; i < waiting->count; i++) {
        const pack_shape *shape = queued_shape(job, &waiting->items[i]);
        layout_size size = shape->turns[0].size;
        narrowest =
            MAX(narrowest, job->gap + (shape->turn_count > 1 ? MIN(size.width, size.height) : size.width));
        longest = MAX(longest, job->gap + MAX(size.width, size.height));
    }
    double guess = MAX(sqrt(area / EXPECTED_FILL), longest);
    int tries = (int)CLAMP(SEARCH_EFFORT / (area + (double)waiting->count * ITEM_EFFORT), 1, MOST_WIDTHS);
    if (area > (double)job->side * job->side)
        tries = 1;
    index_array widths = {0};
    for (int i = 0; i < tries; i++) {
        double wanted = guess * pow(WIDTH_STEP, i - (tries - 1) / 2.0);
        uint32_t width = pack_round(job, (uint32_t)CLAMP(wanted, narrowest, job->side));
        if (widths.count == 0 || width != widths.items[widths.count - 1])
            ARRAY_PUSH(widths, width);
    }
    return widths;
}

typedef struct width_search {
    const pack_job *job;
    const queue *waiting;
    index_array widths;
    attempt attempts[MOST_WIDTHS];
} width_search;

static void width_try(void *context, size_t index)
{
    width_search *search = context;
    search->attempts[index] = pack_attempt(search->job, search->waiting, search->widths.items[index]);
}

/* Takes over both. */
static attempt attempts_choose(attempt best, attempt tried)
{
    bool is_better = attempt_is_better(tried, best);
    free(is_better ? best.items : tried.items);
    return is_better ? tried : best;
}

static attempt pack_sheet(const pack_job *job, const queue *waiting)
{
    width_search search = {.job = job, .waiting = waiting, .widths = pack_widths(job, waiting)};
    size_t count = search.widths.count;
    parallel_run_if(waiting->count > ITEMS_PER_TASK, count, width_try, &search);
    attempt best = search.attempts[0];
    for (size_t i = 1; i < count; i++)
        best = attempts_choose(best, search.attempts[i]);
    if (best.area_left > 0 && search.attempts[count - 1].width < job->side)
        best = attempts_choose(best, pack_attempt(job, waiting, job->side));
    ARRAY_FREE(search.widths);
    return best;
}

void pack_run(pack_job *job)
{
    queue waiting = queue_create(job);
    while (waiting.count > 0) {
        attempt best = pack_sheet(job, &waiting);
        ARRAY_PUSH(job->sheets, best.size);
        size_t left = 0;
        for (size_t i = 0; i < waiting.count; i++)
            if (best.items[i].sheet == NO_SHEET)
                waiting.items[left++] = waiting.items[i];
            else
                job->items.items[waiting.items[i].item] = best.items[i];
        waiting.count = left;
        free(best.items);
    }
    ARRAY_FREE(waiting);
}

void pack_free(pack_job *job)
{
    for (size_t i = 0; i < job->shapes.count; i++)
        for (uint32_t turn = 0; turn < job->shapes.items[i].turn_count; turn++)
            stencil_free(&job->shapes.items[i].turns[turn]);
    ARRAY_FREE(job->shapes);
    ARRAY_FREE(job->items);
    ARRAY_FREE(job->sheets);
}
