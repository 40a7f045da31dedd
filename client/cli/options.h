/* Every option of every command, described once. The table drives parsing and help. */
#pragma once

#include "base/array.h"
#include "formats/common/json.h"

typedef enum option_id {
    OPTION_OUTPUT,
    OPTION_EDITS,
    OPTION_PREVIEW_SIZE,
    OPTION_QUALITY,
    OPTION_WAIT,
    OPTION_IF_VERSION,
    OPTION_KIND,
    OPTION_UNTIL,
    OPTION_WATCH,
    OPTION_FORCE,
    OPTION_DISCARD,
    OPTION_DEVICE,
    OPTION_PROFILE,
    OPTION_AT,
    OPTION_NORMAL,
    OPTION_FROM_PROBES,
    OPTION_LOOK_UP,
    OPTION_SHOW,
    OPTION_EYE,
    OPTION_TARGET,
    OPTION_FIELD,
    OPTION_SIZE,
    OPTION_PICTURE_WHITE,
    OPTION_TIME,
    OPTION_SWITCH,
    OPTION_TO,
    OPTION_MIPS,
    OPTION_DETAIL,
    OPTION_PORT,
    OPTION_NO_BROWSER,
    OPTION_SHARD,
    OPTION_NODE,
    OPTION_SHARDS,
    OPTION_PARTITION,
    OPTION_GPUS,
    OPTION_CPUS,
    OPTION_SBATCH,
    OPTION_AWAIT,
    OPTION_DRY_RUN,
    OPTION_NODE_NAMES,
    OPTION_CLIENT_NAME,
    OPTION_DAYS,

    /* Of every command. */
    OPTION_CONNECT,
    OPTION_TLS,
    OPTION_INSECURE,
    OPTION_COMPRESS,
    OPTION_JSON,
    OPTION_HELP,

    /* The settings. */
    OPTION_DENSITY,
    OPTION_PAGE,
    OPTION_UNWRAP,
    OPTION_PADDING,
    OPTION_MAX_PAGES,
    OPTION_LAYOUT_FROM,
    OPTION_NOISE,
    OPTION_SAMPLES,
    OPTION_BOUNCES,
    OPTION_SEED,
    OPTION_NO_DENOISE,
    OPTION_FULL_PATHS,
    OPTION_BLEND_WINDOW,
    OPTION_SOURCE,
    OPTION_INDIRECT_ONLY,
    OPTION_ALBEDO_BOOST,
    OPTION_SKY,
    OPTION_SUN,
    OPTION_PROBES,
    OPTION_SCALE,
    OPTION_OUTPUTS,
    OPTION_AO_DISTANCE,
    OPTION_WHITE,
    OPTION_STYLE_THRESHOLD,
    OPTION_DEVICE_SHARE,
    OPTION_COUNT,
} option_id;

__extension__ typedef unsigned __int128 option_set;

#define OPTION_BIT(id) ((option_set)1 << (id))
#define OPTIONS_COMMON (OPTION_BIT(OPTION_DENSITY) - OPTION_BIT(OPTION_CONNECT))
#define OPTIONS_SETTINGS (OPTION_BIT(OPTION_COUNT) - OPTION_BIT(OPTION_DENSITY))
#define OPTION_MOST_NUMBERS 4

/* Zeroed, the option was not given. */
typedef struct option_value {
    text_array texts; /* one for each time that it was given; "" for a flag */
    double numbers[OPTION_MOST_NUMBERS];
    size_t number_count;
    uint32_t choice;
    json_t *setting; /* the value for the option's field of the settings */
} option_value;

typedef struct option option;

/* Checks the text and fills in the value. */
typedef status option_parser(const option *entry, const char *text, option_value *value, error *err);

struct option {
    const char *name;
    const char *placeholder; /* NULL for a flag */
    const char *help;
    option_parser *parse; /* NULL if any text will do */
    const char *setting;  /* the field of the scene's settings that it sets, or NULL */
};

const option *option_describe(option_id id);

static inline const char *option_text(const option_value *value)
{
    return value->texts.count ? value->texts.items[value->texts.count - 1] : NULL;
}
