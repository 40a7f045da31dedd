#include "formats/ies/ies.h"

#include "formats/common/file.h"
#include "formats/ies/table.h"

#include <ctype.h>
#include <float.h>
#include <string.h>

/* Steps of a hundredth of a degree over a full turn. */
#define MOST_ANGLES 36001
#define MOST_VALUES 8000000
#define LONGEST_QUOTE 24
#define END_OF_DOS_FILE '\x1a'

typedef struct scanner {
    const char *at, *end;
    unsigned line;
} scanner;

/* The numbers between the tilt and the angles that bear on the light. */
typedef struct ies_header {
    size_t vertical_count, horizontal_count;
    double factor; /* of every candela value */
} ies_header;

static bool is_line_end(char letter)
{
    return letter == '\n' || letter == '\r';
}

static bool is_separator(char letter)
{
    return letter == ' ' || letter == '\t' || letter == ',' || is_line_end(letter);
}

static void advance(scanner *text)
{
    char letter = *text->at++;
    if (letter == '\n' || (letter == '\r' && (text->at == text->end || *text->at != '\n')))
        text->line++;
}

static void skip_separators(scanner *text)
{
    while (text->at < text->end && is_separator(*text->at))
        advance(text);
}

static void skip_to_line_end(scanner *text)
{
    while (text->at < text->end && !is_line_end(*text->at))
        text->at++;
}

/* Steps over blanks and `word`, in either case, if that comes next. */
static bool accept_word(scanner *text, const char *word)
{
    const char *at = text->at;
    while (at < text->end && (*at == ' ' || *at == '\t'))
        at++;
    for (; *word; word++, at++)
        if (at == text->end || (*at != *word && *at != tolower((unsigned char)*word)))
            return false;
    text->at = at;
    return true;
}

static bool accept_letter(scanner *text, const char *choices)
{
    bool found = text->at < text->end && *text->at && strchr(choices, *text->at);
    text->at += found;
    return found;
}

static double scan_sign(scanner *text)
{
    return !accept_letter(text, "+") && accept_letter(text, "-") ? -1 : 1;
}

/* Appends digits to `value`, and returns how many there were. */
static size_t scan_digits(scanner *text, double *value)
{
    const char *start = text->at;
    while (accept_letter(text, "0123456789"))
        *value = *value * 10 + (text->at[-1] - '0');
    return (size_t)(text->at - start);
}

/* Not strtod, whose decimal point follows the locale of the editor that links us. */
static bool scan_number(scanner *text, double *value)
{
    double sign = scan_sign(text);
    double digits = 0;
    size_t whole = scan_digits(text, &digits);
    size_t decimals = accept_letter(text, ".") ? scan_digits(text, &digits) : 0;
    double exponent = 0;
    if (accept_letter(text, "eE")) {
        double exponent_sign = scan_sign(text);
        if (!scan_digits(text, &exponent))
            return false;
        exponent *= exponent_sign;
    }
    *value = sign * digits / pow(10, (double)decimals - exponent);
    return whole + decimals > 0 && fabs(*value) <= FLT_MAX &&
           (text->at == text->end || is_separator(*text->at) || *text->at == END_OF_DOS_FILE);
}

static status read_number(scanner *text, const char *what, double *value, error *err)
{
    skip_separators(text);
    if (text->at == text->end || *text->at == END_OF_DOS_FILE)
        return error_set(err, STATUS_INVALID,
                         "line %u: the file ends where %s should be; it is cut short, so get it again",
                         text->line, what);
    const char *word = text->at;
    if (scan_number(text, value))
        return STATUS_OK;
    int length = 0;
    while (length < LONGEST_QUOTE && word + length < text->end && word[length] > ' ' && word[length] <= '~')
        length++;
    return error_set(err, STATUS_INVALID, "line %u: expected %s, found \"%.*s\"; write a finite number there",
                     text->line, what, length, word);
}

static status read_count(scanner *text, const char *what, size_t most, size_t *count, error *err)
{
    double value = 0;
    TRY(read_number(text, what, &value, err));
    if (value < 1 || value > (double)most || value != floor(value))
        return error_set(err, STATUS_INVALID, "line %u: %s is %g; it must be a whole number from 1 to %zu",
                         text->line, what, value, most);
    *count = (size_t)value;
    return STATUS_OK;
}

static status read_factor(scanner *text, const char *what, double *value, error *err)
{
    TRY(read_number(text, what, value, err));
    if (*value < 0)
        return error_set(err, STATUS_INVALID, "line %u: %s is %g; it must not be negative", text->line, what,
                         *value);
    return STATUS_OK;
}

static status skip_numbers(scanner *text, const char *what, size_t count, error *err)
{
    for (size_t i = 0; i < count; i++) {
        double unused = 0;
        TRY(read_number(text, what, &unused, err));
    }
    return STATUS_OK;
}

/* Editions from 1995 on have "LM-63" in their first line; those of 1986 and 1991 do not. */
static bool names_lm63(scanner text)
{
    skip_separators(&text);
    for (; text.at < text.end && !is_line_end(*text.at); text.at++)
        if (accept_word(&text, "LM-63-1995") || accept_word(&text, "LM-63-20"))
            return true;
    return false;
}

/* Steps over the labels and keywords, and over "TILT=". */
static status find_tilt(scanner *text, error *err)
{
    for (skip_separators(text); text->at < text->end; skip_separators(text)) {
        if (accept_word(text, "TILT") && accept_word(text, "="))
            return STATUS_OK;
        skip_to_line_end(text);
    }
    return error_set(err, STATUS_INVALID,
                     "no line starts with TILT=, so this is not an IES LM-63 file in ASCII or UTF-8; export "
                     "it as one");
}

/* A profile serves lights at any angle, so it takes the lamp's output at the tilt nearest to 0. */
static status read_tilt(scanner *text, double *factor, error *err)
{
    *factor = 1;
    bool included = accept_word(text, "INCLUDE") && (text->at == text->end || is_separator(*text->at));
    if (!included) {
        skip_to_line_end(text);
        return STATUS_OK;
    }
    size_t count = 0;
    TRY(skip_numbers(text, "the lamp's geometry", 1, err));
    TRY(read_count(text, "the number of tilt angles", MOST_ANGLES, &count, err));
    size_t upright = 0;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double angle = 0;
        TRY(read_number(text, "a tilt angle", &angle, err));
        if (fabs(angle) < least) {
            least = fabs(angle);
            upright = i;
        }
    }
    TRY(skip_numbers(text, "a tilt factor", upright, err));
    TRY(read_factor(text, "a tilt factor", factor, err));
    return skip_numbers(text, "a tilt factor", count - upright - 1, err);
}

/* Makers write 0 for a ballast factor that they did not measure. */
static double measured_or_one(double factor)
{
    return factor > 0 ? factor : 1;
}

static status read_header(scanner *text, ies_header *header, ies_type *type, error *err)
{
    bool since_1995 = names_lm63(*text);
    double tilt = 1;
    double multiplier = 1;
    double ballast = 1;
    double ballast_lamp = 1;
    size_t type_number = 0;
    TRY(find_tilt(text, err));
    TRY(read_tilt(text, &tilt, err));
    TRY(skip_numbers(text, "the number of lamps or their lumens", 2, err));
    TRY(read_factor(text, "the candela multiplier", &multiplier, err));
    TRY(read_count(text, "the number of vertical angles", MOST_ANGLES, &header->vertical_count, err));
    size_t most_planes = MIN(MOST_ANGLES, MOST_VALUES / header->vertical_count);
    TRY(read_count(text, "the number of horizontal angles", most_planes, &header->horizontal_count, err));
    TRY(read_count(text, "the photometric type", IES_TYPE_A, &type_number, err));
    TRY(skip_numbers(text, "the unit or a size of the luminaire", 4, err));
    TRY(read_factor(text, "the ballast factor", &ballast, err));
    /* Later editions gave this field another meaning. */
    TRY(read_number(text, "the ballast-lamp factor", &ballast_lamp, err));
    TRY(skip_numbers(text, "the input watts", 1, err));
    header->factor =
        tilt * multiplier * measured_or_one(ballast) * (since_1995 ? 1 : measured_or_one(ballast_lamp));
    *type = (ies_type)type_number;
    return STATUS_OK;
}

/* With `may_wrap`, the angles may pass through north, as in 270 ... 345, 0 ... 90. */
static status read_angles(scanner *text, const char *what, size_t count, bool may_wrap, float_array *angles,
                          error *err)
{
    const double full_turn = 360;
    double previous = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double angle = 0;
        TRY(read_number(text, what, &angle, err));
        if (may_wrap && previous - angle > full_turn / 2)
            angle += full_turn;
        if (angle < previous)
            return error_set(err, STATUS_INVALID,
                             "line %u: %s of %g follows %g; the angles must rise, so check them and their "
                             "count, and that decimals have a point, not a comma",
                             text->line, what, angle, previous);
        ARRAY_PUSH(*angles, (float)angle);
        previous = angle;
    }
    return STATUS_OK;
}

/* A photometer's noise can leave values just below zero; they count as dark. */
static status read_candela(scanner *text, const ies_header *header, float_array *candela, error *err)
{
    for (size_t i = 0; i < header->vertical_count * header->horizontal_count; i++) {
        double value = 0;
        TRY(read_number(text, "a candela value", &value, err));
        value = MAX(value, 0) * header->factor;
        if (value > FLT_MAX)
            return error_set(err, STATUS_INVALID, "line %u: %g candela is too much; check the multiplier",
                             text->line, value);
        ARRAY_PUSH(*candela, (float)value);
    }
    return STATUS_OK;
}

/* Words such as END may follow the table, but a number means that we have misread it. */
static status check_end(scanner *text, const ies_header *header, error *err)
{
    double extra = 0;
    skip_separators(text);
    if (scan_number(text, &extra))
        return error_set(err, STATUS_INVALID,
                         "line %u: there are more numbers than %zu vertical by %zu horizontal angles call "
                         "for; check those counts, and that decimals have a point, not a comma",
                         text->line, header->vertical_count, header->horizontal_count);
    return STATUS_OK;
}

static status read_table(scanner *text, ies_table *table, error *err)
{
    ies_header header = {0};
    TRY(read_header(text, &header, &table->type, err));
    TRY(read_angles(text, "a vertical angle", header.vertical_count, false, &table->vertical, err));
    TRY(read_angles(text, "a horizontal angle", header.horizontal_count, table->type == IES_TYPE_C,
                    &table->horizontal, err));
    TRY(read_candela(text, &header, &table->candela, err));
    return check_end(text, &header, err);
}

status ies_parse(const char *text, size_t size, light_profile *profile, error *err)
{
    scanner input = {text, text + size, 1};
    accept_word(&input, "\xEF\xBB\xBF"); /* a byte-order mark */
    ies_table table = {0};
    status result = read_table(&input, &table, err);
    if (result == STATUS_OK)
        result = ies_table_resample(&table, profile, err);
    ARRAY_FREE(table.vertical);
    ARRAY_FREE(table.horizontal);
    ARRAY_FREE(table.candela);
    return result;
}

status ies_read(const char *path, light_profile *profile, error *err)
{
    byte_array bytes = {0};
    TRY(file_read(path, &bytes, err));
    status result = ies_parse((const char *)bytes.items, bytes.count, profile, err);
    ARRAY_FREE(bytes);
    return result == STATUS_OK ? result : error_wrap(err, "%s", path);
}
