#include "client/cli/commands.h"

#include <string.h>

#define WITH(name) OPTION_BIT(OPTION_##name)
#define OPERANDS(least, most) .least_operands = (least), .most_operands = (most)

static const command commands[] = {
    {{"bake",
      "SCENE -o DIR [SETTINGS] [--edits FILE]... [--quality preview|final] [--shard I/N] [--node URL]...",
      "Bake a glTF, OBJ, FBX, DAE, PLY or STL file into a folder, with or without a daemon", OPERANDS(1, 1),
      WITH(OUTPUT) | WITH(PREVIEW_SIZE) | WITH(EDITS) | WITH(QUALITY) | WITH(DEVICE) | WITH(PROFILE) |
          WITH(SHARD) | WITH(NODE) | WITH(SHARDS) | OPTIONS_SETTINGS,
      WITH(OUTPUT)},
     command_bake},
    {{"open", "NAME SCENE [SETTINGS] [--watch] [--force]",
      "Make a scene resident in the daemon; if it is, send only the difference", OPERANDS(2, 2),
      WITH(WATCH) | WITH(FORCE) | OPTIONS_SETTINGS},
     command_open},
    {{"edit", "NAME FILE|- [--wait preview|final]", "Apply a file of edits, one JSON transaction a line",
      OPERANDS(2, 2), WITH(WAIT) | WITH(IF_VERSION)},
     command_edit},
    {{"list", "NAME [PATTERN] [--kind KIND]", "List the kinds and ids of a scene's items", OPERANDS(1, 2),
      WITH(KIND)},
     command_list},
    {{"get", "NAME ID [--kind KIND]", "Print an item, or settings or environment, with every field resolved",
      OPERANDS(2, 2), WITH(KIND)},
     command_get},
    {{"wait", "NAME [--quality preview|final]", "Wait until all of a scene's light has arrived",
      OPERANDS(1, 1), WITH(QUALITY)},
     command_wait},
    {{"watch", "NAME [--until preview|final]", "Print a scene's stream as it arrives", OPERANDS(1, 1),
      WITH(UNTIL)},
     command_watch},
    {{"export", "NAME -o DIR [--quality preview|final]",
      "Wait for a scene's light, and write both into a folder", OPERANDS(1, 1),
      WITH(OUTPUT) | WITH(PREVIEW_SIZE) | WITH(QUALITY), WITH(OUTPUT)},
     command_export},
    {{"save", "NAME -o FILE.glb",
      "Write a scene and its settings without light, even if it is paused or has failed", OPERANDS(1, 1),
      WITH(OUTPUT), WITH(OUTPUT)},
     command_save},
    {{"convert", "DIR -o PATH --to hdr|rgbm|rgb9e5|bc6h|unlit",
      "Turn a bake folder into textures for an engine, or a .glb file for any viewer", OPERANDS(1, 1),
      WITH(OUTPUT) | WITH(TO) | WITH(MIPS) | WITH(DETAIL) | WITH(TIME) | WITH(SWITCH) | WITH(PICTURE_WHITE),
      WITH(OUTPUT) | WITH(TO)},
     command_convert},
    {{"sample", "NAME|DIR --at X,Y,Z --normal X,Y,Z [--probes]", "Read the irradiance at a point, in lux",
      OPERANDS(1, 1), WITH(AT) | WITH(NORMAL) | WITH(FROM_PROBES) | WITH(LOOK_UP) | WITH(TIME) | WITH(SWITCH),
      WITH(AT) | WITH(NORMAL)},
     command_sample},
    {{"render", "NAME|DIR -o FILE.png [--show VIEW] [--eye X,Y,Z --target X,Y,Z]",
      "Draw a picture of the baked light", OPERANDS(1, 1),
      WITH(OUTPUT) | WITH(SHOW) | WITH(LOOK_UP) | WITH(EYE) | WITH(TARGET) | WITH(FIELD) | WITH(SIZE) |
          WITH(PICTURE_WHITE) | WITH(TIME) | WITH(SWITCH),
      WITH(OUTPUT)},
     command_render},
    {{"view", "NAME|SCENE [SETTINGS] [--port N] [--no-browser] [--discard]",
      "Edit a resident scene or a file in the browser, and watch its light follow", OPERANDS(1, 1),
      WITH(PORT) | WITH(NO_BROWSER) | WITH(DISCARD) | WITH(SHOW) | WITH(EYE) | WITH(TARGET) | WITH(DEVICE) |
          OPTIONS_SETTINGS},
     command_view},
    {{"status", "[NAME] [--profile]", "Describe one resident scene, or all of them", OPERANDS(0, 1),
      WITH(PROFILE)},
     command_status},
    {{"pause", "NAME", "Stop baking a scene; edits are still accepted", OPERANDS(1, 1)}, command_pause},
    {{"resume", "NAME", "Go on baking a paused scene", OPERANDS(1, 1)}, command_resume},
    {{"close", "NAME [--force]", "Drop a scene and its light from the daemon", OPERANDS(1, 1), WITH(FORCE)},
     command_close},
    {{"devices", "[--device auto|cpu|gpu|N]", "List the OpenCL devices", OPERANDS(0, 0), WITH(DEVICE)},
     command_devices},
    {{"merge", "DIR... -o DIR", "Join all the shards of a bake into its folder", OPERANDS(1, SIZE_MAX),
      WITH(OUTPUT) | WITH(PREVIEW_SIZE) | WITH(DEVICE), WITH(OUTPUT)},
     command_merge},
    {{"farm",
      "submit SCENE -o DIR [SETTINGS] [--shards N] [--partition NAME] [--gpus N] [--wait] [--dry-run]",
      "Bake on a Slurm cluster; submitting again bakes only the shards that are missing", OPERANDS(1, 1),
      WITH(OUTPUT) | WITH(PREVIEW_SIZE) | WITH(EDITS) | WITH(DEVICE) | WITH(SHARDS) | WITH(PARTITION) |
          WITH(GPUS) | WITH(CPUS) | WITH(SBATCH) | WITH(AWAIT) | WITH(DRY_RUN) | OPTIONS_SETTINGS,
      WITH(OUTPUT), .verb = "submit"},
     command_farm_submit},
    {{"certs", "DIR [--node HOST[,HOST]...]... [--client NAME]... [--days N]",
      "Make a certificate authority, and the TLS certificates of nodes and clients", OPERANDS(1, 1),
      WITH(NODE_NAMES) | WITH(CLIENT_NAME) | WITH(DAYS)},
     command_certs},
};

const command *command_at(size_t index)
{
    return index < COUNT_OF(commands) ? &commands[index] : NULL;
}

const command *command_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].form.name) == 0)
            return &commands[i];
    return NULL;
}
