#include "client/cli/view_site.h"

#include "base/environment.h"
#include "formats/common/file.h"
#include "protocol/protocol.h"

#include <nng/protocol/reqrep0/rep.h>
#include <nng/supplemental/http/http.h>
#include <stdio.h>
#include <string.h>

#define LOOPBACK "127.0.0.1"
#define BRIDGE_PATH "/bridge"

struct site {
    nng_http_server *server;
    nng_socket socket;
    char *origin, *url;
    char *bridge_uri;                   /* with the token */
    atomic_uint pages[SITE_MOST_PAGES]; /* their pipes, or 0 */
};

/* Each has a handler of its own, since nng's handler for folders serves files above its root. */
static const struct {
    const char *uri, *name, *type;
} site_files[] = {
    {"/", "index.html", "text/html; charset=utf-8"},
    {"/editor.js", "editor.js", "text/javascript; charset=utf-8"},
    {"/editor.css", "editor.css", "text/css; charset=utf-8"},
};

static status site_add_file(site *web, const char *folder, size_t index, error *err)
{
    char *path = path_join(folder, site_files[index].name);
    byte_array bytes = {0};
    error cause;
    status result = file_read(path, &bytes, &cause);
    nng_http_handler *handler = NULL;
    if (result != STATUS_OK)
        error_format(err, result, "the editor's page is missing; build it with make editor (%s)",
                     cause.message);
    else if (nng_http_handler_alloc_static(&handler, site_files[index].uri, bytes.items, bytes.count,
                                           site_files[index].type) ||
             nng_http_server_add_handler(web->server, handler))
        memory_exhausted();
    ARRAY_FREE(bytes);
    free(path);
    return result;
}

static status site_add_files(site *web, error *err)
{
    char *folder = environment_beside_program("../share/lumel/web");
    status result = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(site_files) && result == STATUS_OK; i++)
        result = site_add_file(web, folder, i, err);
    free(folder);
    return result;
}

/* Yields nng's code, as site_listen() does. */
static int site_start(site *web, uint16_t port)
{
    char *wanted = text_format("http://" LOOPBACK ":%u", port);
    nng_url *url = NULL;
    nng_sockaddr bound;
    int cause = nng_url_parse(&url, wanted);
    cause = cause ? cause : nng_http_server_hold(&web->server, url);
    cause = cause ? cause : nng_http_server_start(web->server);
    cause = cause ? cause : nng_http_server_get_addr(web->server, &bound);
    if (!cause)
        web->origin = text_format("http://" LOOPBACK ":%u", ntohs(bound.s_in.sa_port));
    nng_url_free(url);
    free(wanted);
    return cause;
}

/* The time that it takes tells nothing of where the texts differ. */
static bool pipe_option_is(nng_pipe pipe, const char *option, const char *expected)
{
    char *text = NULL;
    size_t length = strlen(expected);
    bool is_as_long = nng_pipe_get_string(pipe, option, &text) == 0 && strlen(text) == length;
    int difference = 0;
    for (size_t i = 0; is_as_long && i < length; i++)
        difference |= text[i] ^ expected[i];
    nng_strfree(text);
    return is_as_long && difference == 0;
}

/* Finds a seat that holds `before`. */
static bool site_swap_seat(site *web, unsigned before, unsigned after)
{
    for (size_t i = 0; i < SITE_MOST_PAGES; i++)
        if (atomic_compare_exchange_strong(&web->pages[i], &(unsigned){before}, after))
            return true;
    return false;
}

/* Any site that the user visits may dial loopback, so a page must be ours and know the token. */
static void site_on_pipe(nng_pipe pipe, nng_pipe_ev event, void *context)
{
    site *web = context;
    unsigned id = (unsigned)nng_pipe_id(pipe);
    if (event == NNG_PIPE_EV_REM_POST)
        site_swap_seat(web, id, 0);
    else if (!pipe_option_is(pipe, NNG_OPT_WS_REQUEST_HEADER "Origin", web->origin) ||
             !pipe_option_is(pipe, NNG_OPT_WS_REQUEST_URI, web->bridge_uri) || !site_swap_seat(web, 0, id))
        nng_pipe_close(pipe);
}

static int site_listen(site *web)
{
    char *url = text_format("ws%s" BRIDGE_PATH, strchr(web->origin, ':'));
    nng_listener listener;
    int cause = nng_rep0_open(&web->socket);
    cause = cause ? cause : nng_pipe_notify(web->socket, NNG_PIPE_EV_ADD_PRE, site_on_pipe, web);
    cause = cause ? cause : nng_pipe_notify(web->socket, NNG_PIPE_EV_REM_POST, site_on_pipe, web);
    cause = cause ? cause : nng_listener_create(&listener, web->socket, url);
    cause = cause ? cause : nng_listener_set_size(listener, NNG_OPT_RECVMAXSZ, LIMIT_MESSAGE_BYTES);
    cause = cause ? cause : nng_listener_set_size(listener, NNG_OPT_WS_RECVMAXFRAME, LIMIT_MESSAGE_BYTES);
    cause = cause ? cause : nng_listener_start(listener, 0);
    free(url);
    return cause;
}

/* A browser keeps a URL's fragment to itself, so the token travels only in the WebSocket's request. */
static status site_choose_token(site *web, error *err)
{
    unsigned long long token[2];
    int cause = uv_random(NULL, NULL, token, sizeof token, 0, NULL);
    if (cause)
        return error_set(err, STATUS_IO, "the system gives no random token: %s", uv_strerror(cause));
    web->bridge_uri = text_format(BRIDGE_PATH "?token=%016llx%016llx", token[0], token[1]);
    web->url = text_format("%s/#%s", web->origin, strchr(web->bridge_uri, '?') + 1);
    return STATUS_OK;
}

static status site_prepare(site *web, uint16_t port, error *err)
{
    int cause = site_start(web, port);
    if (cause)
        return error_set(err, STATUS_IO, "cannot listen on " LOOPBACK ":%u: %s; give another --port, or none",
                         port, nng_strerror(cause));
    TRY(site_add_files(web, err));
    TRY(site_choose_token(web, err));
    cause = site_listen(web);
    return cause ? error_set(err, STATUS_IO, "cannot open a WebSocket: %s", nng_strerror(cause)) : STATUS_OK;
}

status site_open(uint16_t port, site **opened, error *err)
{
    site *web = NEW(site, 1);
    status result = site_prepare(web, port, err);
    if (result == STATUS_OK)
        *opened = web;
    else
        site_close(web);
    return result;
}

void site_close(site *web)
{
    if (!web)
        return;
    nng_close(web->socket);
    if (web->origin)
        nng_http_server_stop(web->server);
    if (web->server)
        nng_http_server_release(web->server);
    free(web->origin);
    free(web->url);
    free(web->bridge_uri);
    free(web);
}

const char *site_url(const site *web)
{
    return web->url;
}

nng_socket site_socket(const site *web)
{
    return web->socket;
}

void site_show(const site *web)
{
    char *arguments[] = {"xdg-open", web->url, NULL};
    uv_process_options_t options = {.file = arguments[0], .args = arguments, .flags = UV_PROCESS_DETACHED};
    uv_loop_t loop;
    uv_process_t opener;
    if (uv_loop_init(&loop))
        memory_exhausted();
    int cause = uv_spawn(&loop, &opener, &options);
    if (cause)
        fprintf(stderr, "lumel: cannot start xdg-open: %s; open that address yourself\n", uv_strerror(cause));
    uv_close((uv_handle_t *)&opener, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
}
