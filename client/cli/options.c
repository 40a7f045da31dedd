#include "client/cli/options.h"

#include "client/farm/certificate.h"
#include "formats/field_json.h"
#include "picture/picture.h"
#include "runtime/lumel_compositor.h"
#include "scene/scene_limits.h"

#include <string.h>

static status refuse_form(const option *entry, error *err)
{
    return error_set(err, STATUS_INVALID, "expected %s", entry->placeholder);
}

/* False unless the text is nothing but finite numbers with the separator between them. */
static bool numbers_split(const char *text, char separator, option_value *value)
{
    value->number_count = 0;
    for (;;) {
        char *end = NULL;
        char *word = text_format("%.*s", (int)strcspn(text, (char[]){separator, '\0'}), text);
        double number = strtod(word, &end);
        bool is_number = end != word && !end[strspn(end, " ")] && isfinite((float)number);
        text += strlen(word);
        free(word);
        if (!is_number || value->number_count == OPTION_MOST_NUMBERS)
            return false;
        value->numbers[value->number_count++] = number;
        if (!*text++)
            return true;
    }
}

/* The placeholder, such as "X,Y,Z" or "WxH", says how many numbers there are. */
static status numbers_read(const option *entry, const char *text, char separator, option_value *value,
                           error *err)
{
    size_t count = 1;
    for (const char *at = entry->placeholder; *at; at++)
        count += *at == separator;
    if (numbers_split(text, separator, value) && value->number_count == count)
        return STATUS_OK;
    return count > 1 ? refuse_form(entry, err)
                     : error_set(err, STATUS_INVALID, "expected a finite number, such as 2 or 0.5");
}

static status parse_numbers(const option *entry, const char *text, option_value *value, error *err)
{
    return numbers_read(entry, text, ',', value, err);
}

static status parse_positive(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(parse_numbers(entry, text, value, err));
    return (float)value->numbers[0] > 0 ? STATUS_OK : error_set(err, STATUS_INVALID, "it must be above 0");
}

static status parse_version(const option *entry, const char *text, option_value *value, error *err)
{
    const double largest = 0x1p53;
    double *number = value->numbers;
    return parse_numbers(entry, text, value, err) == STATUS_OK && *number >= 0 && *number <= largest &&
                   *number == floor(*number)
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "expected a version, as `lumel status NAME` shows it");
}

static status parse_field(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(parse_positive(entry, text, value, err));
    return (float)value->numbers[0] < PI
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "it is in radians, and must be below pi");
}

static status parse_direction(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(parse_numbers(entry, text, value, err));
    if ((float)value->numbers[0] == 0 && (float)value->numbers[1] == 0 && (float)value->numbers[2] == 0)
        return error_set(err, STATUS_INVALID, "a direction cannot be zero");
    return STATUS_OK;
}

static status parse_sun(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(parse_direction(entry, text, value, err));
    return field_check_number(field_named(SCENE_LIGHT, "intensity", NULL), value->numbers[3], err);
}

/* Text that is not numbers names a file, and leaves no numbers. */
static status parse_sky(const option *entry, const char *text, option_value *value, error *err)
{
    if (!numbers_split(text, ',', value)) {
        value->number_count = 0;
        return STATUS_OK;
    }
    if (value->number_count != 3)
        return refuse_form(entry, err);
    for (size_t i = 0; i < value->number_count; i++)
        TRY(field_check_number(field_named(SCENE_ENVIRONMENT, "color", NULL), value->numbers[i], err));
    return STATUS_OK;
}

static status counts_read(const option *entry, const char *text, int most, option_value *value, error *err)
{
    TRY(numbers_read(entry, text, 'x', value, err));
    for (const double *count = value->numbers; count < value->numbers + value->number_count; count++)
        if (*count < 1 || *count > most || *count != floor(*count))
            return error_set(err, STATUS_INVALID, "%s must be a whole number from 1 to %d",
                             value->number_count > 1 ? "each" : "it", most);
    return STATUS_OK;
}

static status parse_probe_counts(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, LIMIT_PROBES, value, err);
}

static status parse_picture_size(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, PICTURE_SIDE_LIMIT, value, err);
}

bool option_split_switch(const char *text, size_t *name_length, float *level)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return false;
    *name_length = (size_t)(equals - text);
    const char *word = strcmp(equals, "=on") == 0 ? "1" : strcmp(equals, "=off") == 0 ? "0" : equals + 1;
    option_value value = {0};
    bool is_number = numbers_split(word, ',', &value) && value.number_count == 1;
    *level = (float)value.numbers[0];
    return is_number && *level >= 0 && *level <= LUMEL_LEVEL_LIMIT;
}

static status parse_switch(const option *entry, const char *text, option_value *value, error *err)
{
    (void)value;
    if (option_split_switch(text, &(size_t){0}, &(float){0}))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "expected %s, with a level from 0 to %.0f, where 1 is on",
                     entry->placeholder, LUMEL_LEVEL_LIMIT);
}

static status parse_detail(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, LIMIT_IMAGE_SIDE, value, err);
}

static status parse_port(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, UINT16_MAX, value, err);
}

static status parse_shard(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(numbers_read(entry, text, '/', value, err));
    double index = value->numbers[0];
    double count = value->numbers[1];
    if (index < 0 || index >= count || count > LIMIT_SHARDS || index != floor(index) || count != floor(count))
        return error_set(err, STATUS_INVALID, "N is a whole number from 1 to %d, and I one from 0 to N - 1",
                         LIMIT_SHARDS);
    return STATUS_OK;
}

static status parse_shard_count(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, LIMIT_SHARDS, value, err);
}

/* Any other word would be taken for the script. */
static status parse_sbatch_option(const option *entry, const char *text, option_value *value, error *err)
{
    (void)entry;
    (void)value;
    return text[0] == '-' && text[1]
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "expected one whole option, as in --sbatch=--time=90");
}

static status parse_days(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, AUTHORITY_DAYS, value, err);
}

static status parse_member_names(const option *entry, const char *text, option_value *value, error *err)
{
    (void)value;
    text_array names = {0};
    TRY(certificate_names_split(text, entry == option_describe(OPTION_NODE_NAMES) ? ROLE_NODE : ROLE_CLIENT,
                                &names, err));
    text_array_free(&names);
    return STATUS_OK;
}

/* The placeholder lists the choices, between bars. */
static status parse_choice(const option *entry, const char *text, option_value *value, error *err)
{
    value->choice = 0;
    for (const char *name = entry->placeholder; *name; value->choice++) {
        size_t length = strcspn(name, "|");
        if (length == strlen(text) && strncmp(name, text, length) == 0)
            return STATUS_OK;
        name += length + (name[length] == '|');
    }
    return refuse_form(entry, err);
}

static status parse_quality(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(parse_choice(entry, text, value, err));
    value->choice += QUALITY_PREVIEW;
    return STATUS_OK;
}

/* Text that is not UTF-8 becomes a name that no choice has. */
static json_t *name_to_json(const char *text, size_t length)
{
    json_t *name = json_stringn(text, length);
    return name ? name : json_string("");
}

static json_t *names_split(const char *text)
{
    json_t *names = json_array();
    while (*(text += strspn(text, ", "))) {
        size_t length = strcspn(text, ", ");
        json_array_append_new(names, name_to_json(text, length));
        text += length;
    }
    return names;
}

/* The scene's own table says what a setting may be. A flag turns its setting away from the default. */
static status parse_setting(const option *entry, const char *text, option_value *value, error *err)
{
    const field *target = field_named(SCENE_SETTINGS, entry->setting, NULL);
    json_t *given = NULL;
    if (target->type == FIELD_FLAG) {
        given = json_boolean(target->initial[0] == 0);
    } else if (target->type == FIELD_CHOICE) {
        given = name_to_json(text, strlen(text));
    } else if (target->type == FIELD_CHOICES) {
        given = names_split(text);
    } else {
        TRY(parse_numbers(entry, text, value, err));
        given = json_real(value->numbers[0]);
    }
    json_decref(value->setting);
    value->setting = given;
    scene_settings *trial = scene_item_create(SCENE_SETTINGS, "");
    status result = field_from_json(target, trial, given, err);
    scene_item_release(trial);
    return result;
}

#define SETTING(field_name) .parse = parse_setting, .setting = (field_name)

static const option options[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"output", "PATH", .help = "where to write; -o for short"},
    [OPTION_EDITS] = {"edits", "FILE", .help = "apply each line of FILE to the baked scene; may be repeated"},
    [OPTION_PREVIEW_SIZE] = {"preview-size", "WxH", "of preview.png (default 960x540)",
                             .parse = parse_picture_size},
    [OPTION_QUALITY] = {"quality", "preview|final", "the quality to reach (default final)",
                        .parse = parse_quality},
    [OPTION_WAIT] = {"wait", "preview|final", "wait for this quality after each line, and print its cost",
                     .parse = parse_quality},
    [OPTION_IF_VERSION] = {"if-version", "N",
                           "refuse unless the scene is at version N, and nobody else edits it meanwhile",
                           .parse = parse_version},
    [OPTION_UNTIL] = {"until", "preview|final", "stop once the light has this quality",
                      .parse = parse_quality},
    [OPTION_WATCH] = {"watch", .help = "keep running, and send what changed whenever the file is saved"},
    [OPTION_DEVICE] = {"device", "auto|cpu|gpu|N", .help = "the private daemon's device; see lumel devices"},
    [OPTION_AT] = {"at", "X,Y,Z", "the point to read, in metres", .parse = parse_numbers},
    [OPTION_NORMAL] = {"normal", "X,Y,Z", "the way that the meter faces", .parse = parse_direction},
    [OPTION_FROM_PROBES] = {"probes", .help = "read the probe grids instead of the light map"},
    [OPTION_SHOW] = {"show", "lit|light|atlas|density|validity|probes", "what to draw (default lit)",
                     .parse = parse_choice},
    [OPTION_EYE] = {"eye", "X,Y,Z", "where the camera stands (default: chosen, and reported)",
                    .parse = parse_numbers},
    [OPTION_TARGET] = {"target", "X,Y,Z", "what the camera looks at", .parse = parse_numbers},
    [OPTION_FIELD] = {"field", "RADIANS", "of view, from top to bottom (default 1.05)", .parse = parse_field},
    [OPTION_SIZE] = {"size", "WxH", "in pixels (default 960x540, or the atlas's own shape)",
                     .parse = parse_picture_size},
    [OPTION_PICTURE_WHITE] = {"white", "LUX", "the irradiance shown as white (default: measured)",
                              .parse = parse_positive},
    [OPTION_TIME] = {"time", "T", "play the styles' loops to T seconds (default: every style in full)",
                     .parse = parse_numbers},
    [OPTION_SWITCH] = {"switch", "NAME=on|off|LEVEL", "switch or dim a style; may be repeated",
                       .parse = parse_switch},
    [OPTION_TO] = {"to", "hdr|rgbm|rgb9e5|bc6h|unlit",
                   "Radiance, RGBM PNG or KTX2 pages in a folder, or one .glb file", .parse = parse_choice},
    [OPTION_MIPS] = {"mips", "clean|all", "of KTX2: those that cannot bleed (default), or the whole chain",
                     .parse = parse_choice},
    [OPTION_DETAIL] = {"detail", "N", "of unlit: pixels along a texel's side (default: chosen, and reported)",
                       .parse = parse_detail},
    [OPTION_PORT] = {"port", "N", "of the editor, on 127.0.0.1 (default: any that is free)",
                     .parse = parse_port},
    [OPTION_NO_BROWSER] = {"no-browser", .help = "only print the editor's address"},
    [OPTION_SHARD] = {"shard", "I/N", "bake only shard I of N, counted from 0, for lumel merge",
                      .parse = parse_shard},
    [OPTION_NODE] = {"node", "URL", .help = "share the bake out over these daemons; may be repeated"},
    [OPTION_SHARDS] = {"shards", "N", "how many to share it into (default 2 for each --node; 8 for Slurm)",
                       .parse = parse_shard_count},
    [OPTION_PARTITION] = {"partition", "NAME", .help = "Slurm's partition for the jobs"},
    [OPTION_GPUS] = {"gpus", "[TYPE:]N",
                     .help = "GPUs for each job, which bakes on one; implies --device gpu"},
    [OPTION_CPUS] = {"cpus", "N", .help = "processors for each job"},
    [OPTION_SBATCH] = {"sbatch", "OPTION", "passed on, as in --sbatch=--time=90; may be repeated",
                       .parse = parse_sbatch_option},
    [OPTION_AWAIT] = {"wait", .help = "show progress until the folder is written"},
    [OPTION_DRY_RUN] = {"dry-run", .help = "print the script, and submit nothing"},
    [OPTION_NODE_NAMES] = {"node", "HOST[,HOST]...",
                           "a node, by every name or address that is dialled; may be repeated",
                           .parse = parse_member_names},
    [OPTION_CLIENT_NAME] = {"client", "NAME", "a person or a build machine; may be repeated",
                            .parse = parse_member_names},
    [OPTION_DAYS] = {"days", "N", "for which the certificates are valid (default 730)", .parse = parse_days},

    [OPTION_CONNECT] = {"connect", "URL", .help = "the daemon (default $LUMEL_URL)"},
    [OPTION_TLS] = {"tls", "DIR", .help = "this client's certificate, for tls+tcp:// (default $LUMEL_TLS)"},
    [OPTION_INSECURE] = {"insecure", .help = "allow plain tcp:// to another machine"},
    [OPTION_COMPRESS] = {"compress", .help = "have the daemon compress tiles, for a slow network"},
    [OPTION_JSON] = {"json", .help = "print JSON Lines"},
    [OPTION_HELP] = {"help", .help = "print this"},

    [OPTION_DENSITY] = {"density", "D", "texels per metre (default: chosen from the scene's area)",
                        SETTING("density")},
    [OPTION_PAGE] = {"page", "N", "largest page side, in texels (default 2048)", SETTING("page")},
    [OPTION_UNWRAP] = {"unwrap", "auto|keep|always|squares", "auto keeps a sound TEXCOORD_1 (default auto)",
                       SETTING("unwrap")},
    [OPTION_PADDING] = {"padding", "N", "least gap between charts, in texels (default 3)",
                        SETTING("padding")},
    [OPTION_MAX_PAGES] = {"max-pages", "N", "choose a density that fits, or refuse one that does not",
                          SETTING("max_pages")},
    [OPTION_LAYOUT_FROM] = {"layout-from", "DIR",
                            .help = "keep that bake's UVs and rectangles for unchanged objects"},
    [OPTION_NOISE] = {"noise", "X", "final stops at this relative noise", SETTING("noise")},
    [OPTION_SAMPLES] = {"samples", "N", "final stops after exactly N paths a texel", SETTING("samples")},
    [OPTION_BOUNCES] = {"bounces", "N", "reflections; 0 is direct light alone (default 128)",
                        SETTING("bounces")},
    [OPTION_SEED] = {"seed", "N", "of the random numbers (default 0)", SETTING("seed")},
    [OPTION_NO_DENOISE] = {"no-denoise", NULL, "leave the noise in", SETTING("denoise")},
    [OPTION_BLEND_WINDOW] = {"blend-window", "W", "keep a running average over W passes, across edits",
                             SETTING("blend_window")},
    [OPTION_SOURCE] = {"source", "rays|probes", "of a texel's indirect light (default rays)",
                       SETTING("source")},
    [OPTION_INDIRECT_ONLY] = {"indirect-only", NULL, "bake only the bounce of punctual lights",
                              SETTING("indirect_only")},
    [OPTION_ALBEDO_BOOST] = {"albedo-boost", "X", "multiply albedo, up to 1 (default 1)",
                             SETTING("albedo_boost")},
    [OPTION_SKY] = {"sky", "R,G,B|FILE", "a radiance, or an equirectangular image", .parse = parse_sky},
    [OPTION_SUN] = {"sun", "DX,DY,DZ,LUX", "add a white sun that travels along D", .parse = parse_sun},
    [OPTION_PROBES] = {"probes", "XxYxZ", "add a probe grid over the scene's bounds",
                       .parse = parse_probe_counts},
    [OPTION_SCALE] = {"scale", "S", "multiply the file's lengths (default 1)", .parse = parse_positive},
    [OPTION_OUTPUTS] = {"outputs", "LIST", "more layers: any of directional,ao,shadowmask",
                        SETTING("outputs")},
    [OPTION_AO_DISTANCE] = {"ao-distance", "M", "how far ao looks, in metres (default 1)",
                            SETTING("ao_distance")},
    [OPTION_WHITE] = {"white", "LUX", "the irradiance shown as white (default: measured)", SETTING("white")},
    [OPTION_STYLE_THRESHOLD] = {"style-threshold", "X",
                                "the share of white that a tile may discard (default 0.0052)",
                                SETTING("style_threshold")},
    [OPTION_DEVICE_SHARE] = {"device-share", "X", "the most of the device's time to take (default 1)",
                             SETTING("device_share")},
};

const option *option_describe(option_id id)
{
    return &options[id];
}
