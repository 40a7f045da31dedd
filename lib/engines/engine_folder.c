#include "engines/engine_folder.h"

#include "engines/ktx2.h"
#include "formats/bake_folder/bake_folder.h"
#include "formats/bake_folder/probe_file.h"
#include "formats/common/file.h"

#include <float.h>
#include <string.h>

#define SOURCE_SUFFIX ".exr"

static const struct {
    const char *name, *suffix;
} page_formats[] = {[PAGES_HDR] = {"hdr", ".hdr"},
                    [PAGES_RGBM] = {"rgbm", ".png"},
                    [PAGES_RGB9E5] = {"rgb9e5", ".ktx2"},
                    [PAGES_BC6H] = {"bc6h", ".ktx2"}};

/* The layers that are not light. They become PNG files of linear bytes, which run from `least` to 1. */
typedef struct data_layer {
    const char *name;
    int channels;
    float least;
} data_layer;

static const data_layer data_layers[] = {
    {"validity", 1, 0}, {"directional", 3, -1}, {"ao", 1, 0}, {"shadowmask", 4, 0}};

typedef struct converter {
    const char *bake;
    const engine_options *options;
    baked_scene baked;
    json_t *manifest;
    staging stage;
    uint32_t page; /* past the last, for the sheets of styled tiles */
    mip_plan mips; /* of that page; empty for the sheets */
    float brightest, scale;
} converter;

/* Gets a file of a page, and the string in the manifest that names it. `data` is NULL for light. */
typedef status layer_visitor(converter *job, float_image *image, const data_layer *data, json_t *name,
                             error *err);

static status layer_read(const converter *job, const char *name, float_image *image, error *err)
{
    TRY(image_read_exr(job->bake, name, image, err));
    const float_image *page = job->page < job->baked.pages.count ? &job->baked.pages.items[job->page] : image;
    if (image->width != page->width || image->height != page->height)
        return error_set(err, STATUS_INVALID, "%s/%s is not the size of its page; bake the scene again",
                         job->bake, name);
    return STATUS_OK;
}

/* Walks a part of the manifest for the images that it names. */
static status layers_visit(converter *job, json_t *value, const char *key, layer_visitor *visit, error *err)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        TRY(layers_visit(job, json_array_get(value, i), key, visit, err));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        TRY(layers_visit(job, json_object_iter_value(at), json_object_iter_key(at), visit, err));
    const char *name = json_string_value(value);
    const char *suffix =
        name && strcmp(key, "group") != 0 && !strpbrk(name, "/\\") ? strrchr(name, '.') : NULL;
    if (!suffix || strcmp(suffix, SOURCE_SUFFIX) != 0)
        return STATUS_OK;
    const data_layer *data = NULL;
    for (size_t i = 0; i < COUNT_OF(data_layers); i++)
        data = strcmp(data_layers[i].name, key) == 0 ? &data_layers[i] : data;
    float_image image = {0};
    status result = layer_read(job, name, &image, err);
    if (result == STATUS_OK)
        result = visit(job, &image, data, value, err);
    free(image.pixels);
    return result;
}

static status layer_measure(converter *job, float_image *image, const data_layer *data, json_t *name,
                            error *err)
{
    for (size_t i = 0; !data && i < (size_t)image->width * image->height * IMAGE_CHANNELS; i++) {
        if (!isfinite(image->pixels[i]))
            return error_set(err, STATUS_INVALID,
                             "%s: %s holds light that is not finite; bake the scene again", job->bake,
                             json_string_value(name));
        if (i % IMAGE_CHANNELS < 3)
            job->brightest = MAX(job->brightest, image->pixels[i]);
    }
    return STATUS_OK;
}

/* One for all pages and styles, so that an engine needs one number. A .hdr file could hold any value, but
 * engines load it into a format with the same ceiling as those of KTX2. */
static float scale_choose(page_format format, float brightest)
{
    if (format == PAGES_RGBM)
        return brightest > 0 ? brightest : 1;
    return brightest <= KTX2_LARGEST ? 1 : exp2f(ceilf(log2f(brightest / KTX2_LARGEST)));
}

static uint8_t byte_of(float share)
{
    return (uint8_t)lroundf(CLAMP(share, 0, 1) * UINT8_MAX);
}

/* The square root of the colour is RGB times alpha, which spreads the bytes over a far wider range. */
static void rgbm_encode(const float *color, uint8_t *bytes)
{
    float largest = sqrtf(MAX(MAX(color[0], color[1]), color[2]));
    bytes[3] = (uint8_t)CLAMP(ceilf(largest * UINT8_MAX), 1, UINT8_MAX);
    for (int i = 0; i < 3; i++)
        bytes[i] = byte_of(sqrtf(color[i]) * UINT8_MAX / (float)bytes[3]);
}

static void png_encode(const float_image *image, const data_layer *data, byte_array *file)
{
    size_t count = (size_t)image->width * image->height;
    size_t channels = data ? (size_t)data->channels : IMAGE_CHANNELS;
    uint8_t *bytes = memory_zeroed(count, channels);
    for (size_t i = 0; i < count; i++) {
        const float *texel = image->pixels + i * IMAGE_CHANNELS;
        if (!data)
            rgbm_encode(texel, bytes + i * channels);
        for (size_t k = 0; data && k < channels; k++)
            bytes[i * channels + k] = byte_of((texel[k] - data->least) / (1 - data->least));
    }
    image_encode_png(bytes, image->width, image->height, (int)channels, file);
    free(bytes);
}

/* Frees the bytes. */
static status member_write(converter *job, const char *name, byte_array *bytes, error *err)
{
    json_push(job->manifest, "files", json_string(name));
    status result = staging_write(&job->stage, name, bytes->items, bytes->count, err);
    ARRAY_FREE(*bytes);
    return result;
}

static status layer_write(converter *job, float_image *image, const data_layer *data, json_t *name,
                          error *err)
{
    page_format format = job->options->format;
    for (size_t i = 0; !data && i < (size_t)image->width * image->height * IMAGE_CHANNELS; i++)
        image->pixels[i] = MAX(image->pixels[i], 0) / job->scale;
    byte_array file = {0};
    if (data || format == PAGES_RGBM)
        png_encode(image, data, &file);
    else if (format == PAGES_HDR)
        image_encode_hdr(image, &file);
    else
        ktx2_encode(image, &job->mips, format == PAGES_BC6H ? KTX2_BC6H : KTX2_RGB9E5, &file);

    char *renamed = text_format("%.*s%s", (int)(json_string_length(name) - strlen(SOURCE_SUFFIX)),
                                json_string_value(name), data ? ".png" : page_formats[format].suffix);
    json_string_set(name, renamed);
    free(renamed);
    return member_write(job, json_string_value(name), &file, err);
}

/* The part of the manifest that names the files of the current page. */
static json_t *page_entry(const converter *job)
{
    return job->page < job->baked.pages.count ? json_array_get(json_at(job->manifest, "pages"), job->page)
                                              : json_at(job->manifest, "styled_tiles");
}

static status pages_write(converter *job, engine_summary *summary, error *err)
{
    page_format format = job->options->format;
    for (job->page = 0; job->page <= job->baked.pages.count; job->page++)
        TRY(layers_visit(job, page_entry(job), "", layer_measure, err));
    job->scale = scale_choose(format, job->brightest);
    *summary = (engine_summary){job->baked.pages.count, .scale = job->scale};
    json_put(job->manifest, "encoding",
             json_pack("{ss so}", "name", page_formats[format].name, "scale", json_from_float(job->scale)));

    for (job->page = 0; job->page <= job->baked.pages.count; job->page++) {
        json_t *entry = page_entry(job);
        mip_plan_free(&job->mips);
        if ((format == PAGES_RGB9E5 || format == PAGES_BC6H) && job->page < job->baked.pages.count) {
            job->mips = mip_plan_make(job->baked.layout, job->page, job->options->whole_chain);
            size_t clean = job->mips.clean_count;
            json_put(entry, "clean_levels", json_from_size(clean));
            summary->clean_levels = job->page ? MIN(summary->clean_levels, clean) : clean;
        }
        TRY(layers_visit(job, entry, "", layer_write, err));
    }
    return STATUS_OK;
}

static status others_write(converter *job, error *err)
{
    const char *index = json_text_at(job->manifest, "styled_tiles/index");
    const char *copied[] = {BAKE_SCENE_NAME, BAKE_PROBES_NAME,
                            json_at(job->manifest, "binary_probes") ? PROBE_FILE_NAME : NULL,
                            index && !strpbrk(index, "/\\") ? index : NULL};
    for (size_t i = 0; i < COUNT_OF(copied); i++) {
        if (!copied[i])
            continue;
        byte_array bytes = {0};
        TRY(file_read_in(job->bake, copied[i], &bytes, err));
        if (strcmp(copied[i], BAKE_SCENE_NAME) == 0)
            manifest_note_scene(job->manifest, content_hash_of(bytes.items, bytes.count));
        TRY(member_write(job, copied[i], &bytes, err));
    }
    char *text = json_dumps(job->manifest, JSON_INDENT(1) | JSON_REAL_PRECISION(FLT_DECIMAL_DIG));
    status result = staging_write(&job->stage, MANIFEST_NAME, text, strlen(text), err);
    free(text);
    return result;
}

/* A bake takes far longer to make than a conversion, and cannot be got back from one. */
static status destination_check(const char *destination, error *err)
{
    json_t *manifest = NULL;
    json_read_in(destination, MANIFEST_NAME, &manifest, &(error){0});
    bool is_bake = manifest && !json_at(manifest, "encoding");
    json_decref(manifest);
    if (is_bake)
        return error_set(err, STATUS_INVALID, "%s holds a bake, which is left alone; choose another folder",
                         destination);
    return staging_check(destination, err);
}

static status converter_run(converter *job, const char *destination, engine_summary *summary, error *err)
{
    TRY(destination_check(destination, err));
    TRY(bake_folder_read(job->bake, &job->baked, err));
    TRY(json_read_in(job->bake, MANIFEST_NAME, &job->manifest, err));
    json_put(job->manifest, "files", json_array());
    TRY(staging_begin(destination, &job->stage, err));
    TRY(pages_write(job, summary, err));
    TRY(others_write(job, err));
    return staging_publish(&job->stage, err);
}

status engine_folder_write(const char *bake, const char *destination, const engine_options *options,
                           engine_summary *summary, error *err)
{
    converter job = {.bake = bake, .options = options};
    status result = converter_run(&job, destination, summary, err);
    staging_end(&job.stage);
    mip_plan_free(&job.mips);
    json_decref(job.manifest);
    baked_scene_free(&job.baked);
    return result;
}
