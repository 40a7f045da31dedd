#include "client/cli/mix.h"

#include "client/cli/values.h"

#include <stdio.h>

static status refuse_style(const job *task, const baked_scene *baked, const char *name, error *err)
{
    char known[sizeof err->message] = "";
    for (size_t i = 0, used = 0; i < baked->styles.count && used < sizeof known; i++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                                 baked->styles.items[i]);
    return error_set(err, STATUS_INVALID, "%s has no style \"%s\"; choose from %s", job_name(task), name,
                     known);
}

status mix_read(const job *task, const baked_scene *baked, style_mix *mix, error *err)
{
    mix->has_time = argument_text(&task->given, OPTION_TIME);
    mix->seconds = task->given.options[OPTION_TIME].numbers[0];
    const text_array *switches = &task->given.options[OPTION_SWITCH].texts;
    while (switches->count && mix->levels.count < baked->styles.count)
        ARRAY_PUSH(mix->levels, 1);
    status result = STATUS_OK;
    for (size_t i = 0; i < switches->count && result == STATUS_OK; i++) {
        size_t length = 0;
        float level = 0;
        value_split_switch(switches->items[i], &length, &level);
        char *name = text_format("%.*s", (int)length, switches->items[i]);
        size_t style = text_array_find(&baked->styles, name);
        if (style < mix->levels.count)
            mix->levels.items[style] = level;
        else
            result = refuse_style(task, baked, name, err);
        free(name);
    }
    return result;
}
