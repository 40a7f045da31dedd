#include "client/cli/arguments.h"

#include "base/environment.h"

#include <string.h>

const char *argument_text(const arguments *given, option_id id)
{
    return option_text(&given->options[id]);
}

vec3 argument_vector(const arguments *given, option_id id)
{
    const double *numbers = given->options[id].numbers;
    return vec3_make((float)numbers[0], (float)numbers[1], (float)numbers[2]);
}

bool arguments_name_daemon(const arguments *given)
{
    char *variable = environment_variable("LUMEL_URL");
    bool is_named = variable || argument_text(given, OPTION_CONNECT);
    free(variable);
    return is_named;
}

/* OPTION_COUNT if the command has no option of that name. */
static option_id option_find(const syntax *form, const char *word)
{
    if (strcmp(word, "-o") == 0)
        word = "--output";
    if (strcmp(word, "-h") == 0)
        word = "--help";
    size_t length = strcspn(word, "=");
    for (option_id id = 0; id < OPTION_COUNT && word[1] == '-'; id++) {
        const char *name = option_describe(id)->name;
        if ((form->accepted | OPTIONS_COMMON) & OPTION_BIT(id) && length == strlen(name) + 2 &&
            strncmp(word + 2, name, strlen(name)) == 0)
            return id;
    }
    return OPTION_COUNT;
}

int arguments_common_length(const char *word)
{
    option_id id = word[0] == '-' ? option_find(&(syntax){0}, word) : OPTION_COUNT;
    if (id == OPTION_COUNT || id == OPTION_HELP)
        return 0;
    return option_describe(id)->placeholder && !strchr(word, '=') ? 2 : 1;
}

/* Takes "--name", "--name value" or "--name=value", and leaves `index` at its last word. */
static status option_take(const syntax *form, int count, char **words, int *index, arguments *given,
                          error *err)
{
    const char *word = words[*index];
    option_id id = option_find(form, word);
    if (id == OPTION_COUNT)
        return error_set(err, STATUS_INVALID, "%s has no option %s", form->name, word);
    const option *entry = option_describe(id);
    const char *equals = strchr(word, '=');
    const char *text = equals ? equals + 1 : "";
    if (equals && !entry->placeholder)
        return error_set(err, STATUS_INVALID, "--%s takes no value", entry->name);
    if (!equals && entry->placeholder && *index + 1 < count && strncmp(words[*index + 1], "--", 2) != 0)
        text = words[++*index];
    if (entry->placeholder && !*text)
        return error_set(err, STATUS_INVALID, "%s needs a value: %s", word, entry->placeholder);
    ARRAY_PUSH(given->options[id].texts, text_copy(text));
    if (entry->parse && entry->parse(entry, text, &given->options[id], err) != STATUS_OK)
        return error_wrap(err, "--%s %s", entry->name, text);
    return STATUS_OK;
}

static status verb_take(const syntax *form, arguments *given, error *err)
{
    const char **operands = given->operands.items;
    if (given->operands.count == 0 || strcmp(operands[0], form->verb) != 0)
        return error_set(err, STATUS_INVALID, "the command is lumel %s %s", form->name, form->verb);
    memmove(operands, operands + 1, --given->operands.count * sizeof *operands);
    return STATUS_OK;
}

static status completeness_check(const syntax *form, const arguments *given, error *err)
{
    if (given->operands.count > form->most_operands)
        return error_set(err, STATUS_INVALID, "\"%s\" is one argument too many",
                         given->operands.items[form->most_operands]);
    if (given->operands.count < form->least_operands)
        return error_set(err, STATUS_INVALID, "an argument is missing");
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (form->required & OPTION_BIT(id) && !argument_text(given, id))
            return error_set(err, STATUS_INVALID, "%s needs %s%s", form->name,
                             id == OPTION_OUTPUT ? "-" : "--",
                             id == OPTION_OUTPUT ? "o" : option_describe(id)->name);
    return STATUS_OK;
}

status arguments_parse(const syntax *form, int count, char **words, arguments *given, error *err)
{
    bool takes_options = true;
    for (int i = 0; i < count; i++) {
        if (takes_options && strcmp(words[i], "--") == 0)
            takes_options = false;
        else if (takes_options && words[i][0] == '-' && words[i][1])
            TRY(option_take(form, count, words, &i, given, err));
        else
            ARRAY_PUSH(given->operands, words[i]);
        if (argument_text(given, OPTION_HELP))
            return STATUS_OK;
    }
    if (form->verb)
        TRY(verb_take(form, given, err));
    return completeness_check(form, given, err);
}

void arguments_free(arguments *given)
{
    ARRAY_FREE(given->operands);
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        text_array_free(&given->options[id].texts);
        json_decref(given->options[id].setting);
    }
}
