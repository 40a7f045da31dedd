/* Chooses a density where the user gave none. */
#include "atlas/plan.h"

/* A room of 300 square metres gets 250,000 texels of surface. The count grows with the fourth root of the
 * area, so a prop is not wasteful and a city stays affordable. */
#define ROOM_AREA 300.0
#define ROOM_TEXELS 250e3
#define FEWEST_TEXELS 16e3
#define MOST_TEXELS 4e6
/* Edits may take a scene to this many texels of surface before its density is chosen again. */
#define OUTGROWN_TEXELS (2 * MOST_TEXELS)
/* A chosen density is kept while a fresh bake's would differ from it by no more than this factor. */
#define TOLERATED_DRIFT 2.0
/* For a scene with nothing to light. */
#define EMPTY_DENSITY 16.0F
/* A budget of pages is filled, up to this multiple of the density that the scene would get without one. */
#define BUDGET_BOOST 4.0
/* The share of the pages that is surface: the first guess. */
#define LIKELY_FILL 0.55
/* The most of a budget of pages that ground may cover, where it dwarfs the rest. */
#define GROUND_SHARE 0.25
/* The search aims to use this share of the budget, and ends when it can gain no more than CLOSE_ENOUGH. */
#define AIMED_USE 0.92
#define CLOSE_ENOUGH 1.06
/* Each miss in a row lowers the density by this factor once more than the last did. */
#define RETREAT 0.94

enum {
    MOST_ATTEMPTS = 16,
    /* After this many, the best so far will do. */
    PATIENCE = 6,
};

static double totals_area(const plan *intent, const plan_totals *totals)
{
    bool squares = intent->rules.mode == UNWRAP_SQUARES;
    return squares ? (double)totals->objects * totals->square_side * totals->square_side : totals->area;
}

/* The highest density at which every triangle, or square, fits a page. */
static double density_ceiling(const plan *intent, const plan_totals *totals)
{
    const unwrap_rules *rules = &intent->rules;
    if (rules->mode == UNWRAP_SQUARES)
        return (rules->side - 2 * MAX(rules->padding, 1)) / totals->square_side;
    return unwrap_density_limit(rules, totals->widest);
}

bool plan_has_outgrown_density(const plan *intent)
{
    plan_totals totals = plan_total(intent);
    return intent->settings->max_pages == 0 && plan_texels(intent, &totals) > OUTGROWN_TEXELS;
}

static double layout_texels(const layout *built)
{
    double texels = 0;
    for (size_t page = 0; page < built->pages.count; page++)
        texels += (double)built->pages.items[page].size.width * built->pages.items[page].size.height;
    return texels;
}

typedef struct density_search {
    double budget;   /* in texels of pages */
    double ceiling;  /* nothing higher is wanted */
    double too_high; /* the lowest that failed, or infinity */
    int misses;
    layout *best;
} density_search;

/* The highest density that is wanted for a surface of `area`, whose texels have `covered_area` to cover. */
static double density_wanted(const plan *intent, double area, double covered_area)
{
    double texels = CLAMP(ROOM_TEXELS * sqrt(sqrt(area / ROOM_AREA)), FEWEST_TEXELS, MOST_TEXELS);
    return sqrt(texels / covered_area) * (intent->settings->max_pages ? BUDGET_BOOST : 1);
}

/* In texels of pages. */
static double plan_budget(const plan *intent)
{
    uint32_t pages = intent->settings->max_pages;
    return (double)(pages ? pages : LAYOUT_MAX_PAGES) * intent->rules.side * intent->rules.side;
}

void plan_set_ground_density(plan *intent)
{
    double area = plan_total(intent).ground_area;
    intent->rules.ground_density = area > 0
                                       ? density_round(fmin(density_wanted(intent, area, area),
                                                            sqrt(GROUND_SHARE * plan_budget(intent) / area)))
                                       : 0;
}

static density_search search_begin(const plan *intent, const plan_totals *totals)
{
    return (density_search){
        .budget = plan_budget(intent),
        .ceiling = fmin(density_wanted(intent, totals->area, totals_area(intent, totals)),
                        density_ceiling(intent, totals)),
        .too_high = INFINITY,
    };
}

/* The density that a search tries first. Without `max_pages`, it is nearly always the one that is chosen. */
static double density_guess(const plan *intent, const plan_totals *totals)
{
    density_search search = search_begin(intent, totals);
    return fmin(search.ceiling, sqrt(LIKELY_FILL * search.budget / totals_area(intent, totals)));
}

bool densities_are_far_apart(double a, double b)
{
    return fmax(a, b) > TOLERATED_DRIFT * fmin(a, b);
}

bool plan_density_seems_far_off(const plan *intent)
{
    plan_totals totals = plan_total(intent);
    double correction = intent->guess_correction > 0 ? intent->guess_correction : 1;
    return totals.objects > 0 &&
           densities_are_far_apart(intent->rules.density, correction * density_guess(intent, &totals));
}

/* Tries one density, and leaves in it the next to try: 0 if there is no point in another. */
static status search_step(density_search *search, plan *intent, double *density, error *err)
{
    plan_set_density(intent, density_round(*density));
    double tried = intent->rules.density;
    layout *built = NULL;
    status outcome = plan_build(intent, &built, err);
    if (outcome == STATUS_OK)
        outcome = plan_check_budget(intent, built, err);
    double aimed = built ? tried * sqrt(AIMED_USE * search->budget / layout_texels(built)) : tried;
    if (outcome == STATUS_OK) {
        layout_release(search->best);
        search->best = built;
    } else {
        layout_release(built);
        search->too_high = tried;
    }
    if (!search->best) {
        *density = fmin(aimed, tried * pow(RETREAT, ++search->misses));
        return outcome;
    }
    double best = search->best->density;
    *density = fmin(search->ceiling, isinf(search->too_high) ? aimed : sqrt(best * search->too_high));
    if (density_round(*density) < best * CLOSE_ENOUGH)
        *density = 0;
    return outcome;
}

status plan_build_choosing(plan *intent, layout **built, error *err)
{
    plan_keep_nothing(intent);
    plan_totals totals = plan_total(intent);
    if (totals.objects == 0) {
        plan_set_density(intent, EMPTY_DENSITY);
        return plan_build(intent, built, err);
    }
    density_search search = search_begin(intent, &totals);
    double guess = density_guess(intent, &totals), density = guess;
    status outcome = STATUS_OK;
    for (int attempt = 0; density > 0 && attempt < (search.best ? PATIENCE : MOST_ATTEMPTS); attempt++) {
        outcome = search_step(&search, intent, &density, err);
        if (outcome != STATUS_OK && outcome != STATUS_LIMIT)
            break;
    }
    if (!search.best)
        return outcome;
    intent->guess_correction = search.best->density / guess;
    /* The plan's seats must describe the best attempt, whose unwraps the classes still hold. */
    plan_set_density(intent, search.best->density);
    if (outcome == STATUS_OK) {
        *built = search.best;
        return STATUS_OK;
    }
    layout_release(search.best);
    return plan_build(intent, built, err);
}
