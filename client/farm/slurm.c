#include "client/farm/slurm.h"

#include "formats/common/child_process.h"
#include "formats/common/file.h"
#include "formats/common/staging.h"

#include <ctype.h>
#include <string.h>

enum {
    NAME_DIGITS = 10,
    DECIMAL = 10,
};

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./,:=+"

void slurm_order_free(slurm_order *order)
{
    free(order->program);
    free(order->directory);
    free(order->work_folder);
    free(order->scene);
    free(order->output);
    ARRAY_FREE(order->shards);
    text_array_free(&order->bake_options);
    text_array_free(&order->merge_options);
    text_array_free(&order->sbatch_options);
}

char *slurm_job_name(const slurm_order *order)
{
    hash_text hash = content_hash_text(content_hash_of(order->work_folder, strlen(order->work_folder)));
    return text_format("lumel-%.*s", NAME_DIGITS, hash.digits);
}

/* For the script's own text, and never the user's. */
static void script_code(byte_array *script, const char *code)
{
    byte_array_append(script, code, strlen(code));
}

/* Between single quotes the shell gives no character a meaning but the closing quote. */
static void script_word(byte_array *script, const char *before, const char *word)
{
    script_code(script, before);
    const char *quote = *word && !word[strspn(word, PLAIN_CHARACTERS)] ? "" : "'";
    script_code(script, quote);
    for (const char *at = word; *at; at++)
        script_code(script, *at == '\'' ? "'\\''" : (char[]){*at, '\0'});
    script_code(script, quote);
}

/* Takes over `word`. */
static void script_made_word(byte_array *script, const char *before, char *word)
{
    script_word(script, before, word);
    free(word);
}

static void script_words(byte_array *script, const text_array *words)
{
    for (size_t i = 0; i < words->count; i++)
        script_word(script, " ", words->items[i]);
}

static void script_add_jobs(byte_array *script, const slurm_order *order)
{
    script_code(script, "bake_shard() {\n"
                        "    \"$lumel\" bake --shard \"$SLURM_ARRAY_TASK_ID/$count\" "
                        "-o \"$work/shard-$SLURM_ARRAY_TASK_ID\" \\\n       ");
    script_words(script, &order->bake_options);
    script_word(script, " -- ", order->scene);
    script_code(script,
                "\n}\n\n"
                "merge() {\n"
                "    for index in $(seq 0 $((count - 1))); do set -- \"$@\" \"$work/shard-$index\"; done\n"
                "    \"$lumel\" merge --json");
    script_made_word(script, " ", text_format("--output=%s", order->output));
    script_words(script, &order->merge_options);
    script_code(script, " -- \"$@\" >\"$work/" SLURM_RESULT_NAME "\"\n}\n\n");
}

/* Slurm should open a job's log, since it adds why it ended the job. But it takes these two characters in the
 * path for a pattern, with no way to escape both. */
static bool slurm_can_log(const slurm_order *order)
{
    return !strpbrk(order->work_folder, "%\\");
}

static void script_add_submission(byte_array *script, const slurm_order *order)
{
    bool can_log = slurm_can_log(order);
    script_made_word(
        script, "enqueue() {\n    sbatch --parsable --chdir=\"$work\" --job-name=", slurm_job_name(order));
    script_words(script, &order->sbatch_options);
    script_code(script, " \"$@\"\n}\n\n"
                        "submit() {\n"
                        "    array=\n"
                        "    mkdir -p \"$work\"\n"
                        "    rm -f \"$work/" SLURM_RESULT_NAME "\"\n");
    if (order->shards.count) {
        script_made_word(script, "    array=$(enqueue --array=", numbers_to_ranges(&order->shards));
        script_code(script, can_log ? " --output=bake-%a.log" : " --output=/dev/null");
        script_code(script, " \"$0\" shard)\n"
                            "    set -- --dependency=\"afterok:${array%%;*}\" --kill-on-invalid-dep=yes\n");
    }
    script_code(script,
                can_log ? "    enqueue \"$@\" --output=merge.log" : "    enqueue \"$@\" --output=/dev/null");
    script_code(script, " \"$0\" merge\n"
                        "    echo \"$array\"\n}\n\n");
    if (!can_log)
        script_code(script, "case \"${1-}\" in\n"
                            "shard) exec >\"$work/bake-$SLURM_ARRAY_TASK_ID.log\" 2>&1 ;;\n"
                            "merge) exec >\"$work/merge.log\" 2>&1 ;;\n"
                            "esac\n");
}

char *slurm_script(const slurm_order *order)
{
    byte_array script = {0};
    script_code(&script,
                "#!/bin/sh\n"
                "# Written by lumel farm submit. Run it with sh, and it hands itself to Slurm: once as an\n"
                "# array that bakes the missing shards, and once to merge them. It prints the jobs' ids.\n"
                "set -eu\n"
                "# Each job bakes on its own node's device.\n"
                "unset LUMEL_URL\n\n");
    script_word(&script, "lumel=", order->program);
    script_word(&script, "\ndirectory=", order->directory);
    script_word(&script, "\nwork=", order->work_folder);
    script_made_word(&script, "\ncount=", text_format("%u", order->shard_count));
    script_code(&script, "\n\n");
    script_add_jobs(&script, order);
    script_add_submission(&script, order);
    script_code(&script, "case \"${1-}\" in\n"
                         "shard) cd \"$directory\" && bake_shard ;;\n"
                         "merge) cd \"$directory\" && merge ;;\n"
                         "*) submit ;;\n"
                         "esac\n");
    ARRAY_PUSH(script, '\0');
    return (char *)script.items;
}

/* `outcome` is to be freed even after a failure. */
static status slurm_run(char **arguments, const char *tool, child_outcome *outcome, error *err)
{
    int cause = child_run(arguments, outcome);
    if (cause)
        return error_set(err, STATUS_IO,
                         "cannot run %s: %s; submit from a machine of the cluster, or bake with --node", tool,
                         uv_strerror(cause));
    if (outcome->exit_status == 0 && outcome->signal_number == 0)
        return STATUS_OK;
    size_t length = outcome->messages.count;
    while (length > 0 && isspace(outcome->messages.items[length - 1]))
        length--;
    return error_set(err, STATUS_IO, "%s failed: %.*s", tool, (int)length, (char *)outcome->messages.items);
}

status slurm_submit(const slurm_order *order, slurm_jobs *jobs, error *err)
{
    char *path = path_join(order->work_folder, "submit.sh");
    char *script = slurm_script(order);
    child_outcome outcome = {0};
    status result = staging_replace_file(path, script, strlen(script), err);
    if (result == STATUS_OK)
        result = slurm_run((char *[]){"/bin/sh", path, NULL}, "sbatch", &outcome, err);
    if (result == STATUS_OK) {
        const char *ids = (char *)outcome.output.items;
        *jobs = (slurm_jobs){.array = strtoull(ids + strcspn(ids, "\n"), NULL, DECIMAL),
                             .merge = strtoull(ids, NULL, DECIMAL)};
    }
    child_outcome_free(&outcome);
    free(script);
    free(path);
    return result;
}

/* A line is an index in an array, or N/A, and then a state. */
static slurm_queue queue_read(char *listing)
{
    slurm_queue queue = {0};
    for (char *line = listing, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (!isdigit((unsigned char)*line))
            queue.has_merge = true;
        else if (strstr(line, "PENDING"))
            queue.waiting++;
        else
            queue.running++;
    }
    return queue;
}

status slurm_look(const slurm_order *order, slurm_queue *queue, error *err)
{
    char *name = slurm_job_name(order);
    char *arguments[] = {"squeue", "--all", "--array", "--noheader", "--format=%K %T", "--name", name, NULL};
    child_outcome outcome = {0};
    status result = slurm_run(arguments, "squeue", &outcome, err);
    if (result == STATUS_OK)
        *queue = queue_read((char *)outcome.output.items);
    child_outcome_free(&outcome);
    free(name);
    return result;
}
