#include "daemon/requests/status.h"

#include "base/clock.h"
#include "base/version.h"
#include "scene/scene_limits.h"

typedef struct figure {
    const char *name;
    uint64_t value;
} figure;

static void write_figures(writer *out, const char *key, const figure *figures, size_t count)
{
    write_map(out, key);
    for (size_t i = 0; i < count; i++)
        write_unsigned(out, figures[i].name, figures[i].value);
    write_end(out);
}

void status_write_device(writer *out, const char *key, device_info info)
{
    write_map(out, key);
    write_unsigned(out, "index", info.index);
    write_text(out, "name", info.name);
    write_text(out, "platform", info.platform);
    write_text(out, "type", info.is_gpu ? "gpu" : "cpu");
    write_unsigned(out, "compute_units", info.compute_units);
    write_unsigned(out, "memory", info.memory);
    write_end(out);
}

void status_write_limits(writer *out, const char *key, const quotas *most)
{
    const figure limits[] = {
        {"message_bytes", most->message_bytes},
        {"chunk_bytes", LIMIT_CHUNK_BYTES},
        {"blob_bytes", most->upload_bytes},
        {"array_bytes", most->array_bytes},
        {"parts", LIMIT_PARTS},
        {"poll_bytes", LIMIT_POLL_BYTES},
        {"wait_ms", LIMIT_POLL_WAIT_MS},
        {"clients", most->clients},
        {"scenes", most->scenes},
        {"items", LIMIT_ITEMS},
        {"triangles", most->triangles},
        {"texels", most->texels},
        {"probes", most->probes},
        {"styles", LIMIT_STYLES},
        {"image_side", LIMIT_IMAGE_SIDE},
    };
    write_figures(out, key, limits, COUNT_OF(limits));
}

void status_write_scene(writer *out, const open_scene *subject)
{
    static const char *const plurals[] = {
        [SCENE_IMAGE] = "images",   [SCENE_MATERIAL] = "materials", [SCENE_MESH] = "meshes",
        [SCENE_OBJECT] = "objects", [SCENE_LIGHT] = "lights",       [SCENE_GRID] = "grids",
    };
    write_text(out, "name", subject->name);
    write_unsigned(out, "version", scene_version(subject->latest));
    for (scene_kind kind = 0; kind < COUNT_OF(plurals); kind++)
        write_unsigned(out, plurals[kind], scene_item_count(subject->latest, kind));
    write_flag(out, "paused", subject->paused);
    write_flag(out, "unexported", subject->book.unexported > 0);
    write_unsigned(out, "identity", subject->book.identity);
    job_report baking = job_describe(subject->task);
    write_number(out, "device_seconds", baking.busy_seconds);
    write_unsigned(out, "memory", baking.memory);
    write_flag(out, "evicted", baking.is_away);
    stream *feed = job_stream(subject->task);
    stream_lock(feed);
    stream_write_status(feed, scene_version(subject->latest), out);
    stream_unlock(feed);
}

void status_write_profile(writer *out, const open_scene *subject)
{
    bake_profile profile = job_describe(subject->task).profile;
    write_array(out, "kernels");
    for (const kernel_profile *kernel = profile.kernels; kernel < profile.kernels + PROFILE_MOST_ENTRIES;
         kernel++) {
        if (!kernel->name)
            continue;
        write_map(out, NULL);
        write_text(out, "name", kernel->name);
        write_number(out, "seconds", kernel->seconds);
        write_unsigned(out, "launches", kernel->launches);
        write_number(out, "longest_seconds", kernel->longest_seconds);
        write_unsigned(out, "rays", kernel->rays);
        write_end(out);
    }
    write_end(out);
    write_array(out, "phases");
    for (const phase_profile *phase = profile.phases;
         phase < profile.phases + PROFILE_MOST_ENTRIES && phase->name; phase++) {
        write_map(out, NULL);
        write_text(out, "name", phase->name);
        write_number(out, "seconds", phase->seconds);
        write_number(out, "kernel_seconds", phase->kernel_seconds);
        write_end(out);
    }
    write_end(out);
}

static void status_write_memory(writer *out, const service *state, const scheduler_report *baking)
{
    size_t resident_bytes = 0;
    uv_resident_set_memory(&resident_bytes);
    const figure memory[] = {
        {"device", baking->memory_used},  {"device_limit", baking->memory_limit},
        {"parked", baking->parked_bytes}, {"arrays", state->store.bytes},
        {"process", resident_bytes},
    };
    write_figures(out, "memory", memory, COUNT_OF(memory));
}

static void status_write_throughput(writer *out, const server_traffic *traffic,
                                    const scheduler_report *baking)
{
    const double microseconds = 1e6;
    const struct {
        const char *name;
        const rate *meter;
    } rates[] = {
        {"rays", &baking->rays},
        {"edits", &baking->versions},
        {"requests", &traffic->requests},
        {"bytes_received", &traffic->bytes_received},
        {"bytes_sent", &traffic->bytes_sent},
    };
    double now = clock_seconds();
    write_map(out, "throughput");
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        write_number(out, rates[i].name, rate_per_second(*rates[i].meter, now));
    write_number(out, "busy", MIN(rate_per_second(baking->busy_microseconds, now) / microseconds, 1));
    write_end(out);
    write_map(out, "totals");
    for (size_t i = 0; i < COUNT_OF(rates); i++)
        write_unsigned(out, rates[i].name, rates[i].meter->total);
    write_unsigned(out, "evictions", baking->evictions);
    write_unsigned(out, "device_failures", baking->device_failures);
    write_end(out);
}

void status_write_daemon(writer *out, const service *state, const server *front)
{
    scheduler_report baking = scheduler_describe(state->work);
    server_traffic traffic = server_describe(front);
    write_text(out, "release", RELEASE_VERSION);
    write_signed(out, "pid", uv_os_getpid());
    write_number(out, "uptime", clock_seconds() - state->started);
    status_write_memory(out, state, &baking);
    status_write_throughput(out, &traffic, &baking);
    status_write_limits(out, "limits", &state->settings->most);
    clients_write(server_clients(front), "clients", out);
    write_unsigned(out, "polls", state->polls.count);
    write_array(out, "scenes");
    for (size_t i = 0; i < state->scenes.count; i++) {
        write_map(out, NULL);
        status_write_scene(out, state->scenes.items[i]);
        write_end(out);
    }
    write_end(out);
}
