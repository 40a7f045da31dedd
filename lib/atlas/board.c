/* Each row is kept as bits, at several levels: a bit of level k says that the 2^k cells from there on are
 * free. Two reads then test a run of cells at 64 places at once. Each level of a row also has a summary,
 * whose bit i is set if word i has any bit set, or word i + 64 and so on. That rules out most rows at a
 * glance. */
#include "atlas/board.h"

enum {
    WORD_BITS = 64,
    LEVELS = 7,
    LONGEST_RUN = 1 << (LEVELS - 1),
    /* A prime, to step through a stencil's runs so that the first few tests are spread over the shape. */
    SCATTER = 104729,
    /* So many of a stencil's runs are held against the summaries before any word is read. */
    SCREENED_RUNS = 8,
};

struct board {
    layout_size size;
    size_t words;  /* in one level of one row; the last is always zero */
    uint32_t rows; /* that exist so far; the rest are free */
    ARRAY(uint64_t) bits;
    ARRAY(uint64_t) summaries; /* by row and level */
};

static void stencil_add_row(stencil *shape, uint32_t y, uint32_t start, uint32_t end)
{
    for (uint32_t x = start; x < end; x += LONGEST_RUN) {
        uint32_t length = MIN(end - start, LONGEST_RUN);
        ARRAY_PUSH(shape->runs, (stencil_run){(uint16_t)MIN(x, end - length), (uint16_t)y, (uint16_t)length});
    }
}

/* Puts first the runs that are likeliest to meet something: the longest, then ones from all over the shape.
 */
static void stencil_order(stencil *shape)
{
    size_t count = shape->runs.count;
    stencil_run *runs = shape->runs.items;
    stencil_run *in_rows = memory_copy(runs, count * sizeof *runs);
    size_t stride = count % SCATTER ? SCATTER : 1;
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        runs[i] = in_rows[i * stride % count];
        longest = runs[i].length > runs[longest].length ? i : longest;
    }
    if (longest > 0) {
        stencil_run first = runs[0];
        runs[0] = runs[longest];
        runs[longest] = first;
    }
    free(in_rows);
}

stencil stencil_create(const uint8_t *cells, layout_size size)
{
    stencil shape = {.size = size};
    for (uint32_t y = 0; y < size.height; y++) {
        const uint8_t *row = cells + (size_t)y * size.width;
        for (uint32_t x = 0; x < size.width; x++) {
            uint32_t start = x;
            while (x < size.width && row[x])
                x++;
            stencil_add_row(&shape, y, start, x);
        }
    }
    stencil_order(&shape);
    return shape;
}

stencil stencil_rectangle(layout_size size)
{
    stencil shape = {.size = size};
    for (uint32_t y = 0; y < size.height; y++)
        stencil_add_row(&shape, y, 0, size.width);
    stencil_order(&shape);
    return shape;
}

void stencil_free(stencil *shape)
{
    ARRAY_FREE(shape->runs);
}

board *board_create(layout_size size)
{
    board *grid = NEW(board, 1);
    grid->size = size;
    grid->words = (size.width + WORD_BITS - 1) / WORD_BITS + 1;
    return grid;
}

void board_destroy(board *grid)
{
    if (!grid)
        return;
    ARRAY_FREE(grid->bits);
    ARRAY_FREE(grid->summaries);
    free(grid);
}

static uint64_t *board_row(const board *grid, uint32_t y, int level)
{
    return grid->bits.items + ((size_t)y * LEVELS + (size_t)level) * grid->words;
}

static uint64_t bits_from(const uint64_t *row, uint32_t x)
{
    const uint64_t *word = row + x / WORD_BITS;
    uint32_t shift = x % WORD_BITS;
    return word[0] >> shift | word[1] << 1 << (WORD_BITS - 1 - shift);
}

/* The bits of one word that lie from `start` up to `end`, which reach into it. */
static uint64_t bits_between(uint32_t word, uint32_t start, uint32_t end)
{
    uint32_t first = word * WORD_BITS;
    uint64_t mask = start > first ? UINT64_MAX << (start - first) : UINT64_MAX;
    return end < first + WORD_BITS ? mask & ~(UINT64_MAX << (end - first)) : mask;
}

/* Brings the higher levels and the summaries up to date with a change to the cells from `start` up to `end`.
 */
static void board_refresh(board *grid, uint32_t y, uint32_t start, uint32_t end)
{
    uint32_t first = start / WORD_BITS - (start >= WORD_BITS);
    size_t words = grid->words;
    uint64_t *row = board_row(grid, y, 0), *summaries = grid->summaries.items + (size_t)y * LEVELS;
    for (int level = 0; level < LEVELS && summaries[level]; level++, row += words) {
        for (uint32_t word = first; word * WORD_BITS < end; word++) {
            if (level > 0)
                row[word] =
                    (row - words)[word] & bits_from(row - words, word * WORD_BITS + (1U << (level - 1)));
            uint64_t any = row[word];
            for (size_t other = word % WORD_BITS; words > WORD_BITS && other < words; other += WORD_BITS)
                any |= row[other];
            summaries[level] &= ~((uint64_t)!any << word % WORD_BITS);
        }
    }
}

static void board_extend(board *grid, uint32_t rows)
{
    if (rows <= grid->rows)
        return;
    ARRAY_RESIZE(grid->bits, (size_t)rows * LEVELS * grid->words);
    ARRAY_RESIZE(grid->summaries, (size_t)rows * LEVELS);
    for (; grid->rows < rows; grid->rows++) {
        for (int level = 0; level < LEVELS && 1U << level <= grid->size.width; level++) {
            uint64_t *row = board_row(grid, grid->rows, level);
            uint32_t end = grid->size.width - (1U << level) + 1;
            for (uint32_t word = 0; word * WORD_BITS < end; word++) {
                row[word] = bits_between(word, 0, end);
                grid->summaries.items[(size_t)grid->rows * LEVELS + (size_t)level] |= 1ULL
                                                                                      << word % WORD_BITS;
            }
        }
    }
}

static int level_of(uint32_t length)
{
    static const uint8_t OF_NIBBLE[] = {0, 0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3};
    return length < COUNT_OF(OF_NIBBLE) ? OF_NIBBLE[length] : 4 + OF_NIBBLE[length / COUNT_OF(OF_NIBBLE)];
}

/* Of 64 places from (x, y) rightwards, those among `places` at which the shape fits. */
static uint64_t board_test(const board *grid, const stencil *shape, uint32_t x, uint32_t y, uint64_t places)
{
    for (size_t i = 0; i < shape->runs.count && places; i++) {
        stencil_run run = shape->runs.items[i];
        int level = level_of(run.length);
        const uint64_t *row = board_row(grid, y + run.y, level);
        places &= bits_from(row, x + run.x) & bits_from(row, x + run.x + run.length - (1U << level));
    }
    return places;
}

static uint64_t bits_rotate(uint64_t bits, uint32_t count)
{
    return bits >> count % WORD_BITS | bits << -count % WORD_BITS;
}

/* The words of row `y` in which the shape may have a place, in the form of a summary. */
static uint64_t board_screen(const board *grid, const stencil *shape, uint32_t y)
{
    uint64_t words = UINT64_MAX;
    for (size_t i = 0; i < MIN(shape->runs.count, SCREENED_RUNS) && words; i++) {
        stencil_run run = shape->runs.items[i];
        uint64_t summary = grid->summaries.items[(size_t)(y + run.y) * LEVELS + (size_t)level_of(run.length)];
        words &= bits_rotate(summary, run.x / WORD_BITS) |
                 bits_rotate(summary, (run.x + WORD_BITS - 1U) / WORD_BITS);
    }
    return words;
}

/* Finds the leftmost place in the spot's row, left of `end`, at which the shape fits. */
static bool board_find_in_row(const board *grid, const stencil *shape, uint32_t end, board_spot *spot)
{
    uint64_t screened = board_screen(grid, shape, spot->y);
    for (uint32_t first = 0; screened && first * WORD_BITS < end; first += WORD_BITS) {
        for (uint64_t words = screened; words; words &= words - 1) {
            uint32_t word = first + (uint32_t)__builtin_ctzll(words);
            if (word * WORD_BITS >= end)
                break;
            uint64_t places = board_test(grid, shape, word * WORD_BITS, spot->y, bits_between(word, 0, end));
            if (places) {
                spot->x = word * WORD_BITS + (uint32_t)__builtin_ctzll(places);
                return true;
            }
        }
    }
    return false;
}

bool board_find(board *grid, const stencil *shape, layout_size within, board_spot *spot)
{
    uint32_t width = MIN(within.width, grid->size.width);
    uint32_t height = MIN(within.height, grid->size.height);
    if (shape->size.width > width)
        return false;
    uint32_t end = width - shape->size.width + 1;
    for (; spot->y + shape->size.height <= height; spot->y++) {
        board_extend(grid, spot->y + shape->size.height);
        if (board_find_in_row(grid, shape, end, spot))
            return true;
    }
    return false;
}

typedef struct cell_range {
    uint32_t start, end;
} cell_range;

static cell_range range_widen(uint32_t start, uint32_t length, uint32_t gap, uint32_t limit)
{
    return (cell_range){start - MIN(start, gap), MIN(start + length + gap, limit)};
}

/* Leaves the higher levels stale. False if some of the cells were taken before. */
static bool board_take(board *grid, cell_range columns, cell_range rows)
{
    uint64_t clashes = 0;
    for (uint32_t word = columns.start / WORD_BITS; word * WORD_BITS < columns.end; word++) {
        uint64_t mask = bits_between(word, columns.start, columns.end);
        for (uint32_t y = rows.start; y < rows.end; y++) {
            uint64_t *bits = board_row(grid, y, 0) + word;
            clashes |= mask & ~*bits;
            *bits &= ~mask;
        }
    }
    return !clashes;
}

void board_stamp(board *grid, const stencil *shape, board_spot spot, uint32_t gap)
{
    cell_range columns = range_widen(spot.x, shape->size.width, gap, grid->size.width);
    cell_range rows = range_widen(spot.y, shape->size.height, gap, grid->size.height);
    board_extend(grid, rows.end);
    for (size_t i = 0; i < shape->runs.count; i++) {
        stencil_run run = shape->runs.items[i];
        board_take(grid, range_widen(spot.x + run.x, run.length, gap, grid->size.width),
                   range_widen(spot.y + run.y, 1, gap, grid->size.height));
    }
    for (uint32_t y = rows.start; y < rows.end; y++)
        board_refresh(grid, y, columns.start, columns.end);
}

bool board_claim(board *grid, layout_size size, board_spot spot)
{
    cell_range columns = {spot.x, spot.x + size.width};
    cell_range rows = {spot.y, spot.y + size.height};
    board_extend(grid, rows.end);
    bool was_free = board_take(grid, columns, rows);
    for (uint32_t y = rows.start; y < rows.end; y++)
        board_refresh(grid, y, columns.start, columns.end);
    return was_free;
}
