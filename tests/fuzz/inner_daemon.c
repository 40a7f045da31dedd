#include "inner_daemon.h"

#include "fuzz.h"

#include "client/lib/json_value.h"
#include "daemon/requests/service.h"
#include "daemon/sockets/listener.h"

#include <nng/protocol/reqrep0/req.h>
#include <sched.h>

#define BAKED_NAME "baked"

/* The linker sends the service's calls to the first (see rules.mk). */
void job_set_first_scene(job *task, const scene *snapshot, bool watched) __asm__("__wrap_job_set_scene");
void job_set_any_scene(job *task, const scene *snapshot, bool watched) __asm__("__real_job_set_scene");

static struct {
    bool has_started, has_scene, took_poll;
    options chosen;
    logger log;
    uv_loop_t loop;
    service state;
    server *front;
    nng_socket client;
} inner;

void job_set_first_scene(job *task, const scene *snapshot, bool watched)
{
    if (!inner.has_scene)
        job_set_any_scene(task, snapshot, watched);
    inner.has_scene = true;
}

static void request_note(void *context, exchange *call, const msgpack_object *request)
{
    inner.took_poll = value_is_text(value_member(request, "type"), "poll");
    requests_handle(context, call, request);
}

/* Yields false if it was a poll that was not answered at once. The next request then takes its place. */
static bool request_send(const void *bytes, size_t size, bool waits, nng_msg **reply)
{
    inner.took_poll = false;
    while (nng_send(inner.client, (void *)bytes, size, NNG_FLAG_NONBLOCK) != 0)
        uv_run(&inner.loop, UV_RUN_NOWAIT);
    while (nng_recvmsg(inner.client, reply, NNG_FLAG_NONBLOCK) != 0) {
        if (inner.took_poll && !waits)
            return false;
        uv_run(&inner.loop, UV_RUN_NOWAIT);
        sched_yield();
    }
    return true;
}

static message reply_parse(nng_msg *reply)
{
    message parsed;
    error err = {0};
    promise_holds("a reply parses", message_parse(nng_msg_body(reply), nng_msg_len(reply), &parsed, &err),
                  &err);
    return parsed;
}

/* Takes over the request, which must succeed. Yields whether the reply says that the light is final. */
static bool own_request_send(json_t *request)
{
    writer out = {0};
    write_json(&out, NULL, request);
    nng_msg *reply = NULL;
    request_send(out.bytes.items, out.bytes.count, true, &reply);
    message parsed = reply_parse(reply);
    error err = {0};
    promise_holds("a sound request succeeds", read_error(value_member(&parsed.root, "error"), &err), &err);
    bool is_final = value_is_text(value_member(value_member(&parsed.root, "held"), "quality"), "final");
    message_free(&parsed);
    nng_msg_free(reply);
    writer_free(&out);
    json_decref(request);
    return is_final;
}

static void scene_bake(void)
{
    const int pause_ms = 10;
    json_t *edits = json_load_file("tests/fuzz/resident.json", 0, NULL);
    error err;
    if (!edits)
        promise_holds("it is run from the top of the checkout", error_set(&err, STATUS_IO, "no scene"), &err);
    own_request_send(
        json_pack("{ss ss sb so}", "type", "edit", "scene", BAKED_NAME, "create", true, "edits", edits));
    while (!own_request_send(json_pack("{ss ss}", "type", "poll", "scene", BAKED_NAME)))
        uv_sleep(pause_ms);
}

/* The socket's files are removed as soon as the one client is in, since a fuzzer ends without warning. */
static void inner_daemon_connect(void)
{
    char folder[] = "/tmp/lumel-fuzz-XXXXXX";
    if (!mkdtemp(folder))
        memory_exhausted();
    char *url = text_format("ipc://%s/socket", folder);
    char *lock_path = text_format("%s/socket.lock", folder);
    listeners *doors = listeners_create(&inner.loop, server_clients(inner.front), &inner.log);
    error err = {0};
    promise_holds("it listens", listeners_add(doors, url, &inner.chosen, &err), &err);
    if (nng_req0_open(&inner.client) || nng_dial(inner.client, url, NULL, NNG_FLAG_NONBLOCK))
        memory_exhausted();
    own_request_send(json_pack("{ss}", "type", "status"));
    listeners_close(doors);
    remove(lock_path);
    remove(folder);
    free(lock_path);
    free(url);
}

static void inner_daemon_start(void)
{
    char *arguments[] = {"lumeld", "--max-arrays", "16M", "--max-upload", "16M"};
    device *compute = NULL;
    error err = {0};
    promise_holds("its options parse", options_parse(&inner.chosen, COUNT_OF(arguments), arguments, &err),
                  &err);
    promise_holds("there is a device", device_open("cpu", &compute, &err), &err);
    log_start(&inner.log, LOG_ERROR);
    uv_loop_init(&inner.loop);
    service_start(&inner.state, &inner.loop, compute, &inner.chosen, &inner.log);
    inner.front = server_create(&inner.loop, &(server_def){.handle = request_note,
                                                           .context = &inner.state,
                                                           .departed = &inner.state.published,
                                                           .most = &inner.chosen.most,
                                                           .log = &inner.log});
    inner_daemon_connect();
    inner.has_started = true;
    scene_bake();
}

static bool spoils_the_baked_scene(const msgpack_object *request)
{
    static const char *const changes[] = {"edit", "close", "pause", NULL};
    return value_is_text(value_member(request, "scene"), BAKED_NAME) &&
           value_choice(value_member(request, "type"), changes) >= 0;
}

void inner_daemon_ask(const msgpack_object *request)
{
    if (!inner.has_started)
        inner_daemon_start();
    if (spoils_the_baked_scene(request))
        return;
    msgpack_sbuffer bytes = {0};
    msgpack_packer packer;
    msgpack_packer_init(&packer, &bytes, msgpack_sbuffer_write);
    msgpack_pack_object(&packer, *request);
    nng_msg *reply = NULL;
    if (request_send(bytes.data, bytes.size, false, &reply)) {
        message parsed = reply_parse(reply);
        message_free(&parsed);
        nng_msg_free(reply);
    }
    msgpack_sbuffer_destroy(&bytes);
}

void inner_daemon_reset(void)
{
    if (!inner.has_started)
        return;
    service *state = &inner.state;
    while (state->scenes.count > 1)
        own_request_send(json_pack("{ss ss}", "type", "close", "scene", state->scenes.items[1]->name));
    polls_refuse(state, state->scenes.items[0], &(error){STATUS_INVALID, "the input has ended"});
    blob_store_free(&state->store);
    state->store = (blob_store){0};
    service_reload(state);
}
