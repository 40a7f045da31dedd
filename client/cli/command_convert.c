/* The command that turns a bake folder into what an engine or a viewer loads. */
#include "client/cli/commands.h"

#include "client/cli/mix.h"
#include "client/cli/output_file.h"
#include "engines/engine_folder.h"
#include "engines/unlit.h"
#include "formats/bake_folder/bake_folder.h"

/* The choices of --to are the page formats, and then this. */
#define TO_UNLIT (PAGES_BC6H + 1)

enum {
    MIPS_ALL = 1,
    /* Charts this far apart, even diagonally, leave the first mipmap clean. Each further one takes twice
     * that. */
    PADDING_OF_A_MIP = 6,
};

static status unlit_write(job *task, const char *path, error *err)
{
    TRY(output_file_check(path, OUTPUT_FILE_UNLIT, err));
    const option_value *given = task->given.options;
    unlit_options options = {(float)given[OPTION_PICTURE_WHITE].numbers[0],
                             (uint32_t)given[OPTION_DETAIL].numbers[0]};
    baked_scene baked = {0};
    baked_scene mixed = {0};
    style_mix mix = {0};
    byte_array glb = {0};
    status result = bake_folder_read(job_name(task), &baked, err);
    if (result == STATUS_OK)
        result = mix_read(task, &baked, &mix, err);
    if (result == STATUS_OK)
        result = unlit_encode(baked_mix(&baked, &mix, &mixed), &options, &glb, err);
    if (result == STATUS_OK)
        result = output_file_write(path, OUTPUT_FILE_UNLIT, &glb, err);
    ARRAY_FREE(glb);
    ARRAY_FREE(mix.levels);
    baked_scene_free(&mixed);
    baked_scene_free(&baked);
    TRY(result);
    job_report(task,
               json_pack("{so si}", "white", json_from_float(options.white), "detail", (int)options.detail),
               text_format("Wrote %s: --white %.4g --detail %u", path, options.white, options.detail));
    return STATUS_OK;
}

static status pages_write(job *task, const char *folder, error *err)
{
    const option_value *given = task->given.options;
    engine_options options = {given[OPTION_TO].choice, given[OPTION_MIPS].choice == MIPS_ALL};
    engine_summary summary;
    TRY(engine_folder_write(job_name(task), folder, &options, &summary, err));
    json_t *record = json_pack("{sI so}", "pages", (json_int_t)summary.page_count, "scale",
                               json_from_float(summary.scale));
    char *mips = NULL;
    if (summary.clean_levels > 0) {
        json_put(record, "clean_levels", json_from_size(summary.clean_levels));
        mips = text_format("; %zu mipmap%s clear of other charts (a bake with --padding %zu has one more)",
                           summary.clean_levels - 1, summary.clean_levels == 2 ? " stays" : "s stay",
                           (size_t)PADDING_OF_A_MIP << (summary.clean_levels - 1));
    }
    job_report(task, record,
               text_format("Wrote %s: %zu page%s, in which 1 is %g lux%s", folder, summary.page_count,
                           summary.page_count == 1 ? "" : "s", summary.scale, mips ? mips : ""));
    free(mips);
    return STATUS_OK;
}

status command_convert(job *task, error *err)
{
    bool is_unlit = task->given.options[OPTION_TO].choice == TO_UNLIT;
    return (is_unlit ? unlit_write : pages_write)(task, argument_text(&task->given, OPTION_OUTPUT), err);
}
