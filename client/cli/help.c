#include "client/cli/help.h"

#include "client/cli/commands.h"

enum {
    HELP_COLUMN = 28
};

void help_print_overview(FILE *stream)
{
    fputs("Usage: lumel COMMAND [ARGUMENTS] [--connect URL] [--json]\n\n"
          "Bakes light maps and light probes, and keeps them true while a scene is edited.\n\n",
          stream);
    for (size_t i = 0; command_at(i); i++)
        fprintf(stream, "  %-9s%s\n", command_at(i)->form.name, command_at(i)->form.summary);
    fputs("\nlumel COMMAND --help describes one, and lumel --version prints the release.\n"
          "Exit status: 0 done, 1 bad input or a failed bake, 2 bad usage, 3 daemon unreachable.\n",
          stream);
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

void help_print_command(const syntax *form)
{
    printf("Usage: lumel %s %s\n\n%s.\n", form->name, form->usage, form->summary);
    options_print("Options", (form->accepted | OPTIONS_COMMON) & ~OPTIONS_SETTINGS);
    options_print("Settings", form->accepted & OPTIONS_SETTINGS);
}
