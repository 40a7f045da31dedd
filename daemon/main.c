/* lumeld: sets up the device, the service and the sockets, and runs the loop until it is told to stop. */
#include "base/version.h"
#include "daemon/common/options.h"
#include "daemon/requests/service.h"
#include "daemon/sockets/listener.h"
#include "daemon/sockets/private_socket.h"
#include "daemon/supervisor.h"
#include "transport/url.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

enum {
    EXIT_USAGE = 2
};

typedef struct program {
    int argument_count;
    char **arguments;
    options chosen;
    logger log;
    uv_loop_t loop;
    service state;
    server *front;
    listeners *doors;
    supervisor watch;
    uv_signal_t interruption, termination, hang_up;
    private_socket private_door;
} program;

static void program_on_signal(uv_signal_t *handle, int signal_number)
{
    (void)signal_number;
    uv_stop(handle->loop);
}

/* A configuration file with a fault changes nothing. */
static void program_on_reload(uv_signal_t *handle, int signal_number)
{
    (void)signal_number;
    program *self = handle->data;
    supervisor_tell_reloading();
    options fresh = {0};
    error err;
    if (options_parse(&fresh, self->argument_count, self->arguments, &err) == STATUS_OK &&
        options_load_config(&fresh, &err) == STATUS_OK) {
        self->log.level = fresh.log_level;
        options_adopt(&self->chosen, &fresh, &self->log);
        service_reload(&self->state);
        log_write(&self->log, LOG_INFO, "reloaded %s", fresh.config ? fresh.config : "nothing: no --config");
        supervisor_tell_ready(device_in_use(self->state.compute).name);
    } else {
        log_write(&self->log, LOG_ERROR, "%s; the configuration stays as it was", err.message);
        supervisor_tell_ready(err.message);
    }
    options_free(&fresh);
}

static status program_listen_at(program *self, const char *url, error *err)
{
    TRY(listeners_add(self->doors, url, &self->chosen, err));
    log_write(&self->log, LOG_INFO, "listening at %s, baking on %s", url,
              device_in_use(self->state.compute).name);
    return STATUS_OK;
}

static status program_listen(program *self, error *err)
{
    const text_array *urls = &self->chosen.listen;
    for (size_t i = 0; i < urls->count; i++)
        TRY(program_listen_at(self, urls->items[i], err));
    if (self->chosen.is_private)
        return private_socket_open(&self->private_door, &self->loop, self->doors, &self->chosen, err);
    char *usual = url_default();
    status result = urls->count ? STATUS_OK : program_listen_at(self, usual, err);
    free(usual);
    return result;
}

static void program_catch(program *self, uv_signal_t *handle, int signal_number, uv_signal_cb respond)
{
    uv_signal_init(&self->loop, handle);
    handle->data = self;
    uv_signal_start(handle, respond, signal_number);
}

static bool program_is_healthy(void *context)
{
    const program *self = context;
    double seconds = scheduler_describe(self->state.work).longest_turn;
    bool is_stuck = seconds > (double)self->chosen.most.step_seconds;
    if (is_stuck)
        log_write(&self->log, LOG_ERROR,
                  "a step has lasted %.0f s, which is past max-step; the device may have hung", seconds);
    return !is_stuck;
}

/* A private daemon is part of its parent, and must not speak for that parent's service. */
static void program_loop(program *self)
{
    if (!self->chosen.is_private) {
        supervisor_start(&self->watch, &self->loop, program_is_healthy, self);
        supervisor_tell_ready(device_in_use(self->state.compute).name);
    }
    uv_run(&self->loop, UV_RUN_DEFAULT);
    log_write(&self->log, LOG_INFO, "stopping");
    if (!self->chosen.is_private)
        supervisor_tell_stopping();
}

static void program_close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void program_wind_down(program *self)
{
    listeners_close(self->doors);
    server_close(self->front);
    private_socket_remove(&self->private_door);
    service_stop(&self->state);
    uv_walk(&self->loop, program_close_handle, NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
}

static status program_serve(program *self, device *compute, error *err)
{
    int cause = uv_loop_init(&self->loop);
    if (cause)
        return error_set(err, STATUS_IO, "cannot start the event loop: %s", uv_strerror(cause));
    program_catch(self, &self->interruption, SIGINT, program_on_signal);
    program_catch(self, &self->termination, SIGTERM, program_on_signal);
    program_catch(self, &self->hang_up, SIGHUP,
                  self->chosen.is_private ? program_on_signal : program_on_reload);
    service_start(&self->state, &self->loop, compute, &self->chosen, &self->log);
    self->front = server_create(&self->loop, &(server_def){.handle = requests_handle,
                                                           .context = &self->state,
                                                           .departed = &self->state.published,
                                                           .most = &self->chosen.most,
                                                           .log = &self->log});
    self->doors = listeners_create(&self->loop, server_clients(self->front), &self->log);
    status result = service_recall(&self->state, err);
    if (result == STATUS_OK)
        result = program_listen(self, err);
    if (result == STATUS_OK)
        program_loop(self);
    program_wind_down(self);
    return result;
}

/* Each client takes a file, and the usual soft limit of 1024 is there only for programs that use select(). */
static void process_allow_many_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* glibc trades memory for speed in two ways that a daemon with little memory cannot afford. It reserves 64
 * MiB of address space for each thread's arena. It also keeps blocks of up to 32 MiB in the heap, where a
 * buffer that grows by copying leaves a hole at each step. */
static void process_spare_memory(void)
{
#ifdef __GLIBC__
    const uint64_t little_memory_bytes = (uint64_t)8 << 30;
    const int mapped_block_bytes = 1 << 20;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
    if (host_memory_measure(0).limit < little_memory_bytes)
        mallopt(M_MMAP_THRESHOLD, mapped_block_bytes);
#endif
}

static status program_run(program *self, error *err)
{
    TRY(options_load_config(&self->chosen, err));
    self->log.level = self->chosen.log_level;
    process_allow_many_files();
    process_spare_memory();
    device *compute = NULL;
    TRY(device_open(self->chosen.device ? self->chosen.device : "auto", &compute, err));
    /* A private daemon takes its scene while the device starts. Any other is of no use without one. */
    status result = self->chosen.is_private ? STATUS_OK : device_start(compute, err);
    if (result == STATUS_OK)
        result = program_serve(self, compute, err);
    device_close(compute);
    return result;
}

int main(int count, char **arguments)
{
    signal(SIGPIPE, SIG_IGN);
    program self = {.argument_count = count, .arguments = arguments};
    log_start(&self.log, LOG_ERROR);
    error err = {0};
    int exit_status = EXIT_SUCCESS;
    if (options_parse(&self.chosen, count, arguments, &err) != STATUS_OK)
        exit_status = EXIT_USAGE;
    else if (self.chosen.wants_help)
        options_write_help(stdout);
    else if (self.chosen.wants_version)
        puts("lumeld " RELEASE_VERSION);
    else if (program_run(&self, &err) != STATUS_OK)
        exit_status = EXIT_FAILURE;

    if (exit_status != EXIT_SUCCESS && self.chosen.is_private)
        printf("failed %s\n", err.message);
    else if (exit_status != EXIT_SUCCESS)
        log_write(&self.log, LOG_ERROR, "%s", err.message);
    options_free(&self.chosen);
    return exit_status;
}
