#include "client/cli/values.h"

#include "client/farm/certificate.h"
#include "formats/common/field_json.h"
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

status value_parse_numbers(const option *entry, const char *text, option_value *value, error *err)
{
    return numbers_read(entry, text, ',', value, err);
}

status value_parse_positive(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(value_parse_numbers(entry, text, value, err));
    return (float)value->numbers[0] > 0 ? STATUS_OK : error_set(err, STATUS_INVALID, "it must be above 0");
}

status value_parse_version(const option *entry, const char *text, option_value *value, error *err)
{
    const double largest = 0x1p53;
    double *number = value->numbers;
    return value_parse_numbers(entry, text, value, err) == STATUS_OK && *number >= 0 && *number <= largest &&
                   *number == floor(*number)
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "expected a version, as `lumel status NAME` shows it");
}

status value_parse_field(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(value_parse_positive(entry, text, value, err));
    return (float)value->numbers[0] < PI
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "it is in radians, and must be below pi");
}

status value_parse_direction(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(value_parse_numbers(entry, text, value, err));
    if ((float)value->numbers[0] == 0 && (float)value->numbers[1] == 0 && (float)value->numbers[2] == 0)
        return error_set(err, STATUS_INVALID, "a direction cannot be zero");
    return STATUS_OK;
}

status value_parse_sun(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(value_parse_direction(entry, text, value, err));
    return field_check_number(field_named(SCENE_LIGHT, "intensity", NULL), value->numbers[3], err);
}

/* Text that is not numbers names a file, and leaves no numbers. */
status value_parse_sky(const option *entry, const char *text, option_value *value, error *err)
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

status value_parse_probe_counts(const option *entry, const char *text, option_value *value, error *err)
{
    if (strcmp(text, "auto") == 0 || strcmp(text, "none") == 0)
        return STATUS_OK;
    return counts_read(entry, text, LIMIT_PROBES, value, err);
}

status value_parse_picture_size(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, PICTURE_SIDE_LIMIT, value, err);
}

bool value_split_switch(const char *text, size_t *name_length, float *level)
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

status value_parse_switch(const option *entry, const char *text, option_value *value, error *err)
{
    (void)value;
    if (value_split_switch(text, &(size_t){0}, &(float){0}))
        return STATUS_OK;
    return error_set(err, STATUS_INVALID, "expected %s, with a level from 0 to %.0f, where 1 is on",
                     entry->placeholder, LUMEL_LEVEL_LIMIT);
}

status value_parse_detail(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, LIMIT_IMAGE_SIDE, value, err);
}

status value_parse_port(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, UINT16_MAX, value, err);
}

status value_parse_shard(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(numbers_read(entry, text, '/', value, err));
    double index = value->numbers[0];
    double count = value->numbers[1];
    if (index < 0 || index >= count || count > LIMIT_SHARDS || index != floor(index) || count != floor(count))
        return error_set(err, STATUS_INVALID, "N is a whole number from 1 to %d, and I one from 0 to N - 1",
                         LIMIT_SHARDS);
    return STATUS_OK;
}

status value_parse_shard_count(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, LIMIT_SHARDS, value, err);
}

/* Any other word would be taken for the script. */
status value_parse_sbatch_option(const option *entry, const char *text, option_value *value, error *err)
{
    (void)entry;
    (void)value;
    return text[0] == '-' && text[1]
               ? STATUS_OK
               : error_set(err, STATUS_INVALID, "expected one whole option, as in --sbatch=--time=90");
}

status value_parse_days(const option *entry, const char *text, option_value *value, error *err)
{
    return counts_read(entry, text, AUTHORITY_DAYS, value, err);
}

static status names_check(const char *text, certificate_role role, error *err)
{
    text_array names = {0};
    TRY(certificate_names_split(text, role, &names, err));
    text_array_free(&names);
    return STATUS_OK;
}

status value_parse_node_names(const option *entry, const char *text, option_value *value, error *err)
{
    (void)entry;
    (void)value;
    return names_check(text, ROLE_NODE, err);
}

status value_parse_client_name(const option *entry, const char *text, option_value *value, error *err)
{
    (void)entry;
    (void)value;
    return names_check(text, ROLE_CLIENT, err);
}

/* The placeholder lists the choices, between bars. */
status value_parse_choice(const option *entry, const char *text, option_value *value, error *err)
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

status value_parse_quality(const option *entry, const char *text, option_value *value, error *err)
{
    TRY(value_parse_choice(entry, text, value, err));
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
status value_parse_setting(const option *entry, const char *text, option_value *value, error *err)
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
        TRY(value_parse_numbers(entry, text, value, err));
        given = json_real(value->numbers[0]);
    }
    json_decref(value->setting);
    value->setting = given;
    scene_settings *trial = scene_item_create(SCENE_SETTINGS, "");
    status result = field_from_json(target, trial, given, err);
    scene_item_release(trial);
    return result;
}
