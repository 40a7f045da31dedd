/* lumel: finds the command, runs it, and turns its outcome into a message and an exit status. */
#include "base/version.h"
#include "client/cli/combinations.h"
#include "client/cli/commands.h"
#include "client/cli/help.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
    EXIT_USAGE = 2,
    EXIT_UNREACHABLE = 3,
};

static int command_execute(const command *chosen, job *task, int count, char **words)
{
    const syntax *form = &chosen->form;
    error err;
    status result = arguments_parse(form, count, words, &task->given, &err);
    if (result == STATUS_OK && argument_text(&task->given, OPTION_HELP)) {
        help_print_command(form);
        return EXIT_SUCCESS;
    }
    if (result != STATUS_OK || combinations_check(form, &task->given, &err) != STATUS_OK) {
        fprintf(stderr, "lumel: %s\nUsage: lumel %s %s\nSee lumel %s --help.\n", err.message, form->name,
                form->usage, form->name);
        return EXIT_USAGE;
    }
    result = chosen->run(task, &err);
    if (result == STATUS_OK && ferror(stdout))
        result = error_set(&err, STATUS_IO, "standard output cannot be written");
    if (result == STATUS_OK || task->interrupted_by)
        return EXIT_SUCCESS;
    private_daemon_explain(task->child, &err);
    fprintf(stderr, "lumel: %s\n", err.message);
    return result == STATUS_UNREACHABLE ? EXIT_UNREACHABLE : EXIT_FAILURE;
}

static int command_run(const command *chosen, int count, char **words)
{
    job task = {0};
    profile_begin_lap(&task.steps);
    int exit_status = command_execute(chosen, &task, count, words);
    job_free(&task);
    if (task.interrupted_by) {
        raise(task.interrupted_by);
        return EXIT_FAILURE;
    }
    return exit_status;
}

/* The common options may come before the command's name. Yields the place of the first other word. */
static int command_locate(int count, char **words)
{
    int place = 1;
    for (int length; place < count && (length = arguments_common_length(words[place]));)
        place += length;
    return place;
}

int main(int count, char **words)
{
    int place = command_locate(count, words);
    if (place >= count) {
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = words[place];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        const command *topic = place + 1 < count ? command_named(words[place + 1]) : NULL;
        if (topic)
            help_print_command(&topic->form);
        else
            help_print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        puts("lumel " RELEASE_VERSION);
        return EXIT_SUCCESS;
    }
    const command *chosen = command_named(name);
    if (!chosen) {
        fprintf(stderr, "lumel: there is no command \"%s\"; see lumel --help\n", name);
        return EXIT_USAGE;
    }
    memmove(words + 2, words + 1, (size_t)(place - 1) * sizeof *words);
    return command_run(chosen, count - 2, words + 2);
}
