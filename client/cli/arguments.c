#include "client/cli/arguments.h"

#include "protocol/protocol.h"

#include <stdio.h>
#include <string.h>

enum {
    HELP_COLUMN = 28
};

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
    char *variable = protocol_variable("LUMEL_URL");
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

/* Of the options that say where the work is done. */
static status placement_check(const syntax *form, const arguments *given, error *err)
{
    static const option_id not_with_nodes[] = {OPTION_SHARD, OPTION_CONNECT, OPTION_DEVICE};
    bool has_nodes = argument_text(given, OPTION_NODE);
    for (size_t i = 0; has_nodes && i < COUNT_OF(not_with_nodes); i++)
        if (argument_text(given, not_with_nodes[i]))
            return error_set(err, STATUS_INVALID, "--node says where each shard is baked, so drop --%s",
                             option_describe(not_with_nodes[i])->name);
    bool is_for_slurm = form->accepted & OPTION_BIT(OPTION_SBATCH);
    if (argument_text(given, OPTION_SHARDS) && !has_nodes && !is_for_slurm)
        return error_set(err, STATUS_INVALID,
                         "--shards is for --node; to bake one shard here, give --shard I/N");
    if (is_for_slurm && argument_text(given, OPTION_CONNECT))
        return error_set(err, STATUS_INVALID,
                         "each of Slurm's jobs starts a daemon of its own, so drop --connect");
    const text_array *edits = &given->options[OPTION_EDITS].texts;
    if (is_for_slurm && text_array_find(edits, "-") < edits->count)
        return error_set(err, STATUS_INVALID,
                         "Slurm's jobs cannot read --edits from standard input; name a file");
    if (argument_text(given, OPTION_DEVICE) && arguments_name_daemon(given) && !is_for_slurm)
        return error_set(err, STATUS_INVALID,
                         "--device is for a private daemon, but --connect or LUMEL_URL names a running one; "
                         "give --device to that lumeld");
    return STATUS_OK;
}

static status combinations_check(const arguments *given, error *err)
{
    if (argument_text(given, OPTION_NOISE) && argument_text(given, OPTION_SAMPLES))
        return error_set(err, STATUS_INVALID,
                         "--noise and --samples both say when to stop; give one of them");
    if (!argument_text(given, OPTION_EYE) != !argument_text(given, OPTION_TARGET))
        return error_set(err, STATUS_INVALID, "--eye and --target go together; give both or neither");
    if (argument_text(given, OPTION_EYE) &&
        vec3_equal(argument_vector(given, OPTION_EYE), argument_vector(given, OPTION_TARGET)))
        return error_set(err, STATUS_INVALID, "--eye and --target are the same point; move one of them");
    const char *format = argument_text(given, OPTION_TO);
    if (argument_text(given, OPTION_MIPS) && format && strcmp(format, "rgb9e5") != 0 &&
        strcmp(format, "bc6h") != 0)
        return error_set(err, STATUS_INVALID, "--mips is for --to rgb9e5 and --to bc6h");
    static const option_id of_unlit[] = {OPTION_DETAIL, OPTION_PICTURE_WHITE, OPTION_TIME, OPTION_SWITCH};
    for (size_t i = 0; format && strcmp(format, "unlit") != 0 && i < COUNT_OF(of_unlit); i++)
        if (argument_text(given, of_unlit[i]))
            return error_set(err, STATUS_INVALID, "--%s is for --to unlit",
                             option_describe(of_unlit[i])->name);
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
    TRY(completeness_check(form, given, err));
    TRY(placement_check(form, given, err));
    return combinations_check(given, err);
}

void arguments_free(arguments *given)
{
    ARRAY_FREE(given->operands);
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        text_array_free(&given->options[id].texts);
        json_decref(given->options[id].setting);
    }
}

static void options_print(const char *heading, option_set chosen)
{
    if (chosen)
        printf("\n%s:\n", heading);
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const option *entry = option_describe(id);
        if (!(chosen & OPTION_BIT(id)))
            continue;
        int width = printf("  --%s %s", entry->name, entry->placeholder ? entry->placeholder : "");
        if (width >= HELP_COLUMN)
            printf("\n%*s%s\n", HELP_COLUMN, "", entry->help);
        else
            printf("%*s%s\n", HELP_COLUMN - width, "", entry->help);
    }
}

void arguments_print_help(const syntax *form)
{
    printf("Usage: lumel %s %s\n\n%s.\n", form->name, form->usage, form->summary);
    options_print("Options", (form->accepted | OPTIONS_COMMON) & ~OPTIONS_SETTINGS);
    options_print("Settings", form->accepted & OPTIONS_SETTINGS);
}
