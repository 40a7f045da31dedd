#include "client/cli/profile.h"

#define MILLISECONDS 1e3
#define MILLION 1e6

static int longest_first(const void *left, const void *right)
{
    double a = json_float_at(*(json_t *const *)left, "seconds", 0),
           b = json_float_at(*(json_t *const *)right, "seconds", 0);
    return (a < b) - (a > b);
}

static char *kernel_row(const json_t *entry)
{
    double seconds = json_float_at(entry, "seconds", 0),
           rays = (double)json_size_at(entry, "rays", 0) / MILLION;
    return text_format("%-18s %10.1f %9zu %11.2f %10.2f %9.1f", json_text_at(entry, "name"),
                       seconds * MILLISECONDS, json_size_at(entry, "launches", 0),
                       json_float_at(entry, "longest_seconds", 0) * MILLISECONDS, rays,
                       seconds > 0 ? rays / seconds : 0);
}

static char *phase_row(const json_t *entry)
{
    double seconds = json_float_at(entry, "seconds", 0),
           in_kernels = json_float_at(entry, "kernel_seconds", 0);
    return text_format("%-18s %10.1f %9.1f", json_text_at(entry, "name"), seconds * MILLISECONDS,
                       MAX(seconds - in_kernels, 0) * MILLISECONDS);
}

/* Takes over the heading, and returns it with a row for each entry, the longest first. */
static char *table_make(char *text, const json_t *entries, char *(*row_make)(const json_t *))
{
    size_t count = json_array_size(entries);
    json_t **order = NEW(json_t *, count);
    for (size_t i = 0; i < count; i++)
        order[i] = json_array_get(entries, i);
    qsort((void *)order, count, sizeof(json_t *), longest_first);
    for (size_t i = 0; i < count; i++) {
        char *row = row_make(order[i]), *longer = text_format("%s\n%s", text, row);
        free(row);
        free(text);
        text = longer;
    }
    free((void *)order);
    return text;
}

static char *step_row(const json_t *entry)
{
    return text_format("%-18s %10.1f", json_text_at(entry, "name"),
                       json_float_at(entry, "seconds", 0) * MILLISECONDS);
}

status profile_fetch(job *task, const char *name, error *err)
{
    return argument_text(&task->given, OPTION_PROFILE) ? job_ask(task, "profile", name, &task->profile, err)
                                                       : STATUS_OK;
}

void profile_report(job *task)
{
    json_t *record = task->profile;
    if (!record)
        return;
    task->profile = NULL;
    for (const phase_profile *step = task->steps.phases; step->name; step++)
        json_push(record, "steps", json_pack("{ss sf}", "name", step->name, "seconds", step->seconds));
    char *text = table_make(text_format("%-18s %10s %9s %11s %10s %9s", "kernel", "ms", "launches",
                                        "longest ms", "M rays", "M rays/s"),
                            json_at(record, "kernels"), kernel_row);
    char *longer = table_make(text_format("%s\n\n%-18s %10s %9s", text, "phase", "ms", "host ms"),
                              json_at(record, "phases"), phase_row);
    free(text);
    text = longer;
    if (json_at(record, "steps")) {
        text = table_make(text_format("%s\n\n%-18s %10s", longer, "step", "ms"), json_at(record, "steps"),
                          step_row);
        free(longer);
    }
    job_report(task, record, text);
}
