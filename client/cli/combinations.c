#include "client/cli/combinations.h"

#include <string.h>

/* Of the options that say where the work is done. */
static status placement_check(const syntax *form, const arguments *given, error *err)
{
    static const option_id not_with_nodes[] = {OPTION_SHARD, OPTION_CONNECT, OPTION_DEVICE};
    bool has_nodes = argument_text(given, OPTION_NODE);
    for (size_t i = 0; has_nodes && i < COUNT_OF(not_with_nodes); i++)
        if (argument_text(given, not_with_nodes[i]))
            return error_set(err, STATUS_INVALID, "--node says where each shard is baked, so drop --%s",
                             option_describe(not_with_nodes[i])->name);
    if (argument_text(given, OPTION_PROFILE) && (has_nodes || argument_text(given, OPTION_SHARD)))
        return error_set(err, STATUS_INVALID,
                         "--profile is for a whole bake on one daemon, and not for shards");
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

status combinations_check(const syntax *form, const arguments *given, error *err)
{
    TRY(placement_check(form, given, err));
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
