#include "formats/ies/table.h"

#define HALF_TURN 180.0
#define FULL_TURN 360.0
#define RADIANS_PER_DEGREE (3.14159265358979323846 / HALF_TURN)
/* Angles this close are the same angle. */
#define ANGLE_TOLERANCE 1e-3

/* The grid's steps, coarsest first. */
static const double ROW_STEPS[] = {1, 0.5, 0.25, 0.1, 0.05};
static const double COLUMN_STEPS[] = {5, 2.5, 1, 0.5};
/* A table that ends in mid-beam has a sharp edge, which the grid spreads over one row. */
#define EDGE_ROW_STEP 0.25
/* Types A and B cannot line up with the grid, so it takes this many rows to one of their steps. */
#define ROWS_PER_OBLIQUE_STEP 8
/* Rows of a tenth of a degree at the finest columns. */
#define MOST_CELLS (1801 * 720)

typedef struct grid_steps {
    double row, column;
} grid_steps;

/* A place between two of a table's angles. */
typedef struct bracket {
    size_t low, high;
    double fraction;
} bracket;

static double first_of(const float_array *angles)
{
    return angles->items[0];
}

static double last_of(const float_array *angles)
{
    return angles->items[angles->count - 1];
}

static double span_of(const float_array *angles)
{
    return last_of(angles) - first_of(angles);
}

static bool is_multiple(double angle, double step)
{
    return fabs(remainder(angle, step)) < ANGLE_TOLERANCE;
}

/* False outside the measured range. */
static bool bracket_find(const float_array *angles, double angle, bracket *found)
{
    if (angle < first_of(angles) - ANGLE_TOLERANCE || angle > last_of(angles) + ANGLE_TOLERANCE)
        return false;
    size_t low = 0;
    size_t high = angles->count - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (angles->items[middle] <= angle)
            low = middle;
        else
            high = middle;
    }
    double width = angles->items[high] - angles->items[low];
    double fraction = width > 0 ? (angle - angles->items[low]) / width : 0;
    *found = (bracket){low, high, CLAMP(fraction, 0, 1)};
    return true;
}

/* Whether the planes of a type C table fill the circle when they are mirrored about the first and the last:
 * a quadrant, or a half on either axis. */
static bool planes_mirror(const float_array *planes)
{
    double span = span_of(planes);
    return span > ANGLE_TOLERANCE && is_multiple(HALF_TURN, span);
}

/* The planes of a type C table on either side of any angle around the axis. */
static bracket planes_around(const float_array *planes, double angle)
{
    double span = span_of(planes);
    double period = planes_mirror(planes) ? 2 * span : FULL_TURN;
    double turn = angle - first_of(planes);
    turn -= period * floor(turn / period);
    if (planes_mirror(planes))
        turn = MIN(turn, period - turn);
    bracket found;
    if (bracket_find(planes, first_of(planes) + turn, &found))
        return found;
    return (bracket){planes->count - 1, 0, (turn - span) / (FULL_TURN - span)};
}

static double interpolate(const ies_table *table, bracket vertical, bracket horizontal)
{
    const float *first = table->candela.items + horizontal.low * table->vertical.count;
    const float *second = table->candela.items + horizontal.high * table->vertical.count;
    double low = first[vertical.low] + horizontal.fraction * (second[vertical.low] - first[vertical.low]);
    double high = first[vertical.high] + horizontal.fraction * (second[vertical.high] - first[vertical.high]);
    return low + vertical.fraction * (high - low);
}

/* Types A and B: (0, 0) is the light's axis, with vertical angles rising towards +Y and horizontal ones
 * towards +X. A table that starts at 0 horizontally is the same on both sides. */
static double oblique_candela(const ies_table *table, double from_axis, double around_axis)
{
    double sideways = sin(from_axis * RADIANS_PER_DEGREE);
    double right = sideways * cos(around_axis * RADIANS_PER_DEGREE);
    double up = sideways * sin(around_axis * RADIANS_PER_DEGREE);
    double forward = cos(from_axis * RADIANS_PER_DEGREE);
    if (first_of(&table->horizontal) == 0)
        right = fabs(right);
    double rise = table->type == IES_TYPE_A ? asin(up) : atan2(up, forward);
    double turn = table->type == IES_TYPE_A ? atan2(right, forward) : asin(right);
    bracket vertical;
    bracket horizontal;
    if (!bracket_find(&table->vertical, rise / RADIANS_PER_DEGREE, &vertical) ||
        !bracket_find(&table->horizontal, turn / RADIANS_PER_DEGREE, &horizontal))
        return 0;
    return interpolate(table, vertical, horizontal);
}

static double candela_towards(const ies_table *table, double from_axis, double around_axis)
{
    if (table->type != IES_TYPE_C)
        return oblique_candela(table, from_axis, around_axis);
    bracket vertical;
    if (!bracket_find(&table->vertical, from_axis, &vertical))
        return 0;
    return interpolate(table, vertical, planes_around(&table->horizontal, around_axis));
}

/* The coarsest of `steps`, up to `largest`, that lands on every angle; or else the finest. */
static double step_through(const float_array *angles, const double *steps, size_t count, double largest)
{
    for (size_t i = 0; i < count; i++) {
        bool lands = steps[i] <= largest;
        for (size_t k = 0; lands && angles && k < angles->count; k++)
            lands = is_multiple(angles->items[k], steps[i]);
        if (lands)
            return steps[i];
    }
    return steps[count - 1];
}

static double smallest_gap(const float_array *angles)
{
    double smallest = FULL_TURN;
    for (size_t i = 1; i < angles->count; i++)
        smallest = MIN(smallest, angles->items[i] - angles->items[i - 1]);
    return smallest;
}

static bool ends_in_mid_beam(const ies_table *table)
{
    const float_array *vertical = &table->vertical;
    for (size_t plane = 0; plane < table->horizontal.count; plane++) {
        const float *run = table->candela.items + plane * vertical->count;
        if ((first_of(vertical) > 0 && run[0] > 0) ||
            (last_of(vertical) < HALF_TURN && run[vertical->count - 1] > 0))
            return true;
    }
    return false;
}

static uint32_t rows_for(double step)
{
    return (uint32_t)lround(HALF_TURN / step) + 1;
}

static uint32_t columns_for(double step)
{
    return (uint32_t)lround(FULL_TURN / step);
}

/* A type C grid that lands on every measured angle loses nothing. */
static grid_steps choose_steps(const ies_table *table)
{
    grid_steps steps;
    if (table->type == IES_TYPE_C) {
        double largest = ends_in_mid_beam(table) ? EDGE_ROW_STEP : HALF_TURN;
        steps.row = step_through(&table->vertical, ROW_STEPS, COUNT_OF(ROW_STEPS), largest);
        steps.column =
            span_of(&table->horizontal) < ANGLE_TOLERANCE
                ? FULL_TURN
                : step_through(&table->horizontal, COLUMN_STEPS, COUNT_OF(COLUMN_STEPS), FULL_TURN);
    } else {
        double gap = MIN(smallest_gap(&table->vertical), smallest_gap(&table->horizontal));
        steps.row = step_through(NULL, ROW_STEPS, COUNT_OF(ROW_STEPS), gap / ROWS_PER_OBLIQUE_STEP);
        steps.column = step_through(NULL, COLUMN_STEPS, COUNT_OF(COLUMN_STEPS), MIN(gap / 2, 1));
    }
    while (rows_for(steps.row) * columns_for(steps.column) > MOST_CELLS)
        steps.row *= 2;
    return steps;
}

static status check_range(const float_array *angles, const char *name, double low, double high, error *err)
{
    if (first_of(angles) < low || last_of(angles) > high)
        return error_set(err, STATUS_INVALID,
                         "the %s angles run from %g to %g, but this photometric type has them within %g to "
                         "%g; check the type (1 is C, 2 is B, 3 is A)",
                         name, first_of(angles), last_of(angles), low, high);
    if (span_of(angles) < ANGLE_TOLERANCE)
        return error_set(err, STATUS_INVALID,
                         "there is only one %s angle, which describes no beam; give at least two", name);
    return STATUS_OK;
}

static status check_angles(const ies_table *table, error *err)
{
    const float_array *planes = &table->horizontal;
    if (table->type != IES_TYPE_C) {
        TRY(check_range(&table->vertical, "vertical", -HALF_TURN, HALF_TURN, err));
        return check_range(planes, "horizontal", -HALF_TURN, HALF_TURN, err);
    }
    double span = span_of(planes);
    bool goes_around = span > HALF_TURN && span < FULL_TURN + ANGLE_TOLERANCE;
    if (span > ANGLE_TOLERANCE && !planes_mirror(planes) && !goes_around)
        return error_set(err, STATUS_INVALID,
                         "the horizontal angles run from %g to %g, which is no symmetry; give one plane, a "
                         "quadrant, a half or the full circle",
                         first_of(planes), last_of(planes));
    return check_range(&table->vertical, "vertical", 0, HALF_TURN, err);
}

status ies_table_resample(const ies_table *table, light_profile *profile, error *err)
{
    TRY(check_angles(table, err));
    grid_steps steps = choose_steps(table);
    size_t rows = rows_for(steps.row);
    size_t columns = columns_for(steps.column);
    float *candela = NEW(float, rows *columns);
    bool shines = false;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            float value =
                (float)candela_towards(table, (double)row * steps.row, (double)column * steps.column);
            candela[row * columns + column] = value;
            shines |= value > 0;
        }
    }
    if (!shines) {
        free(candela);
        return error_set(err, STATUS_INVALID,
                         "the profile is blank: every candela value is 0; use a measured file");
    }
    *profile = (light_profile){(uint32_t)rows, (uint32_t)columns,
                               blob_adopt(candela, rows * columns * sizeof *candela)};
    return STATUS_OK;
}
