/* Pages are boards of blocks. A new rectangle takes a hole if there is one, else enlarges a page as little as
 * it can; what is still left is packed together onto fresh pages. */
#include "atlas/pages.h"

#include "atlas/pack.h"

#include <string.h>

/* Leans a growing page towards a square. */
#define OBLONG_WEIGHT 0.25

typedef struct homeless {
    layout_place *place;
    layout_size blocks;
    const char *group;
    size_t order;
} homeless;

typedef struct placer {
    layout *result;
    uint32_t side;  /* in blocks */
    board **boards; /* for the pages that there were at first; NULL where one is empty */
    size_t board_count;
    size_t next_empty; /* no page before this one is empty */
    ARRAY(homeless) waiting;
} placer;

bool groups_equal(const char *group, const char *other)
{
    return group == other || (group && other && strcmp(group, other) == 0);
}

static layout_size size_in_blocks(layout_size texels)
{
    return (layout_size){texels.width / LAYOUT_BLOCK, texels.height / LAYOUT_BLOCK};
}

static layout_size size_including(layout_size size, layout_size blocks, board_spot spot)
{
    return (layout_size){MAX(size.width, (spot.x + blocks.width) * LAYOUT_BLOCK),
                         MAX(size.height, (spot.y + blocks.height) * LAYOUT_BLOCK)};
}

static void placer_settle(placer *state, const homeless *piece, size_t page, board_spot spot)
{
    *piece->place = (layout_place){(uint32_t)page, spot.x * LAYOUT_BLOCK, spot.y * LAYOUT_BLOCK};
    layout_size *size = &state->result->pages.items[page].size;
    *size = size_including(*size, piece->blocks, spot);
}

static status placer_claim(placer *state, const layout_object *object, error *err)
{
    for (uint32_t piece = 0; piece < object->unwrap->piece_count; piece++) {
        layout_place place = object->places[piece];
        if (place.page == LAYOUT_NO_PAGE || place.page == PAGE_WANTED)
            continue;
        if (!state->boards[place.page])
            state->boards[place.page] = board_create((layout_size){state->side, state->side});
        layout_size blocks = size_in_blocks(object->unwrap->pieces[piece]);
        board_spot spot = {place.x / LAYOUT_BLOCK, place.y / LAYOUT_BLOCK};
        if (!board_claim(state->boards[place.page], blocks, spot))
            return error_set(err, STATUS_INVALID,
                             "the saved layout is damaged (object '%s' lies on another); bake without it",
                             object->id);
        layout_size *size = &state->result->pages.items[place.page].size;
        *size = size_including(*size, blocks, spot);
    }
    return STATUS_OK;
}

/* The spot for which the page grows least; it may grow down, right, or both. */
static bool placer_find_growing(const placer *state, size_t page, const stencil *shape, board_spot *best)
{
    layout_size size = state->result->pages.items[page].size;
    layout_size used = size_in_blocks(size);
    layout_size limits[] = {{MAX(used.width, shape->size.width), state->side},
                            {state->side, MAX(used.height, shape->size.height)},
                            {state->side, state->side}};
    double least = INFINITY;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        board_spot spot = {0};
        if (!board_find(state->boards[page], shape, limits[i], &spot))
            continue;
        layout_size grown = size_including(size, shape->size, spot);
        double longer = MAX(grown.width, grown.height);
        double cost = (double)grown.width * grown.height + OBLONG_WEIGHT * longer * longer;
        if (cost < least) {
            least = cost;
            *best = spot;
        }
    }
    return least < INFINITY;
}

static bool placer_squeeze_in(placer *state, const homeless *piece, const stencil *shape, bool may_grow)
{
    for (size_t page = 0; page < state->board_count; page++) {
        const layout_page *entry = &state->result->pages.items[page];
        if (!state->boards[page] || !groups_equal(entry->group, piece->group))
            continue;
        board_spot spot = {0};
        if (may_grow ? placer_find_growing(state, page, shape, &spot)
                     : board_find(state->boards[page], shape, size_in_blocks(entry->size), &spot)) {
            board_claim(state->boards[page], piece->blocks, spot);
            placer_settle(state, piece, page, spot);
            return true;
        }
    }
    return false;
}

static void placer_use_old_pages(placer *state)
{
    size_t left = 0;
    for (size_t i = 0; i < state->waiting.count; i++) {
        homeless piece = state->waiting.items[i];
        stencil shape = stencil_rectangle(piece.blocks);
        if (!placer_squeeze_in(state, &piece, &shape, false) &&
            !placer_squeeze_in(state, &piece, &shape, true))
            state->waiting.items[left++] = piece;
        stencil_free(&shape);
    }
    state->waiting.count = left;
}

static uint32_t placer_open_page(placer *state, const char *group)
{
    while (state->next_empty < state->board_count && state->boards[state->next_empty])
        state->next_empty++;
    if (state->next_empty == state->result->pages.count)
        ARRAY_PUSH(state->result->pages, (layout_page){.size = {LAYOUT_BLOCK, LAYOUT_BLOCK}});
    layout_page *page = &state->result->pages.items[state->next_empty];
    free(page->group);
    page->group = text_copy(group);
    return (uint32_t)state->next_empty++;
}

/* The pieces are of one group, and those of one size are next to each other. */
static void placer_fill_new_pages(placer *state, const homeless *pieces, size_t count)
{
    pack_job job = {.side = state->side, .grain = 1};
    for (size_t i = 0; i < count; i++) {
        layout_size blocks = pieces[i].blocks;
        if (i == 0 || memcmp(&blocks, &pieces[i - 1].blocks, sizeof blocks) != 0)
            ARRAY_PUSH(job.shapes,
                       (pack_shape){{stencil_rectangle(blocks)}, 1, (uint64_t)blocks.width * blocks.height});
        ARRAY_PUSH(job.items,
                   (pack_item){.shape = (uint32_t)job.shapes.count - 1, .neighbourhood = pieces[i].order});
    }
    pack_run(&job);
    uint32_t *pages = NEW(uint32_t, job.sheets.count);
    for (size_t sheet = 0; sheet < job.sheets.count; sheet++)
        pages[sheet] = placer_open_page(state, pieces[0].group);
    for (size_t i = 0; i < count; i++)
        placer_settle(state, &pieces[i], pages[job.items.items[i].sheet], job.items.items[i].spot);
    free(pages);
    pack_free(&job);
}

/* By group, no group first; then the larger first. */
static int homeless_compare(const void *a, const void *b)
{
    const homeless *first = a;
    const homeless *second = b;
    if (!groups_equal(first->group, second->group))
        return first->group && second->group ? strcmp(first->group, second->group)
                                             : !second->group - !first->group;
    uint32_t area = first->blocks.width * first->blocks.height;
    uint32_t other_area = second->blocks.width * second->blocks.height;
    if (area != other_area)
        return area > other_area ? -1 : 1;
    if (first->blocks.width != second->blocks.width)
        return first->blocks.width > second->blocks.width ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

static void placer_place(placer *state, const page_request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const layout_unwrap *unwrap = requests[i].object->unwrap;
        for (uint32_t piece = 0; piece < unwrap->piece_count; piece++) {
            if (requests[i].object->places[piece].page != PAGE_WANTED)
                continue;
            homeless added = {&requests[i].object->places[piece], size_in_blocks(unwrap->pieces[piece]),
                              requests[i].group, state->waiting.count};
            ARRAY_PUSH(state->waiting, added);
        }
    }
    if (state->waiting.count == 0)
        return;
    homeless *pieces = state->waiting.items;
    qsort(pieces, state->waiting.count, sizeof *pieces, homeless_compare);
    placer_use_old_pages(state);
    for (size_t start = 0, end = 0; start < state->waiting.count; start = end) {
        while (end < state->waiting.count && groups_equal(pieces[end].group, pieces[start].group))
            end++;
        placer_fill_new_pages(state, pieces + start, end - start);
    }
}

status pages_place(layout *result, const page_request *requests, size_t count, uint32_t side, error *err)
{
    placer state = {
        .result = result,
        .side = side / LAYOUT_BLOCK,
        .boards = NEW(board *, result->pages.count),
        .board_count = result->pages.count,
    };
    for (size_t page = 0; page < result->pages.count; page++)
        result->pages.items[page].size = (layout_size){LAYOUT_BLOCK, LAYOUT_BLOCK};
    status outcome = STATUS_OK;
    for (size_t slot = 0; slot < result->objects.count && outcome == STATUS_OK; slot++)
        if (result->objects.items[slot])
            outcome = placer_claim(&state, result->objects.items[slot], err);
    if (outcome == STATUS_OK)
        placer_place(&state, requests, count);
    for (size_t page = 0; page < state.board_count; page++)
        board_destroy(state.boards[page]);
    free(state.boards);
    ARRAY_FREE(state.waiting);
    return outcome;
}
