#include "bake/admission.h"

/* A texel takes this many bytes on the device, with its share of the patches. */
#define BYTES_A_TEXEL 226
/* Each style adds this many to every texel, and more only where it is sampled. */
#define BYTES_A_STYLED_TEXEL 5
/* A refusal advises this fraction of the density that would just fit, since charts do not shrink evenly. */
#define ADVISED_SHARE 0.9

status admission_check(const pipeline *bake, const scene *snapshot, const layout *places,
                       uint64_t most_texels, error *err)
{
    if (places == bake->scene.layout && scene_shares(snapshot, bake->scene.snapshot, SCENE_LIGHT) &&
        scene_shares(snapshot, bake->scene.snapshot, SCENE_MATERIAL))
        return STATUS_OK;
    byte_array styles = {0};
    source_set_mark_styles(snapshot, &styles);
    size_t texel_bytes = BYTES_A_TEXEL + (scene_settings_of(snapshot)->outputs ? sizeof(extras_record) : 0);
    for (size_t style = 1; style < styles.count; style++)
        texel_bytes += styles.items[style] ? BYTES_A_STYLED_TEXEL : 0;
    ARRAY_FREE(styles);

    double texels = 0;
    for (size_t slot = 0; slot < places->objects.count; slot++) {
        const layout_object *placed = places->objects.items[slot];
        for (uint32_t i = 0; placed && i < placed->unwrap->piece_count; i++)
            texels += (double)placed->unwrap->pieces[i].width * placed->unwrap->pieces[i].height;
    }
    if (most_texels && texels > (double)most_texels)
        return error_set(
            err, STATUS_LIMIT,
            "the scene's %.0f texels are past the daemon's limit of %.0f; lower the density to %.3g, or "
            "raise max-texels",
            texels, (double)most_texels,
            ADVISED_SHARE * places->density * sqrt((double)most_texels / texels));
    double bytes = texels * (double)texel_bytes;
    double room = (double)workspace_room(bake->memory.space, (uint64_t)bytes);
    if (bytes <= room)
        return STATUS_OK;
    return error_set(
        err, STATUS_LIMIT,
        "the scene's %.0f texels need %.0f MiB of memory and %s has %.0f; lower the density to %.3g, or "
        "close other scenes",
        texels, bytes / MEBIBYTE, bake->dispatch.device->name, room / MEBIBYTE,
        ADVISED_SHARE * places->density * sqrt(room / bytes));
}
