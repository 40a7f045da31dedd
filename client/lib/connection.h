/* A connection to a daemon. Its calls block, and several threads may make them at once. */
#pragma once

#include "protocol/reader.h"
#include "protocol/writer.h"

#include <jansson.h>

typedef struct connection connection;

/* A decoded reply, which points into the bytes that it came in. */
typedef struct reply {
    byte_array bytes;
    size_t start; /* Where the msgpack begins among the bytes. */
    message parsed;
    size_t wire_size; /* less than that of the bytes if they came compressed */
} reply;

/* A member that is left at zero is taken from its environment variable. */
typedef struct connection_def {
    const char *url; /* $LUMEL_URL, else the default socket */
    const char *tls; /* $LUMEL_TLS: the folder of credentials, for tls+tcp:// */
    bool insecure;   /* $LUMEL_INSECURE=1 allows plain tcp to another machine */
    bool compress;   /* $LUMEL_COMPRESS=1 asks for compressed replies */
} connection_def;

/* What a client needs to ride out a restart; see retry.h. */
typedef struct daemon_life {
    atomic_uint_least64_t run; /* differs each time that the daemon starts */
    /* Seconds to wait for it: $LUMEL_PATIENCE if it keeps its scenes, else 0. Set it to 0 for prompt
     * failures. */
    _Atomic double patience;
    uint64_t sender;                    /* names this client in the daemon's receipts */
    atomic_uint_least64_t serial;       /* of its latest transaction */
    void (*on_absence)(double seconds); /* or NULL */
} daemon_life;

/* Dials and says hello. A NULL `url` means $LUMEL_URL, else the default socket. */
status connection_open(const char *url, connection **opened, error *err);
status connection_open_with(const connection_def *def, connection **opened, error *err);
/* Accepts NULL. */
void connection_close(connection *link);

/* False for a socket in the file system. */
bool connection_is_network(const connection *link);

daemon_life *connection_life(connection *link);
/* Says hello once more, to learn whether the daemon has restarted. */
status connection_greet_again(connection *link, error *err);

/* A number above 0 for the "reader" of polls, which this connection has not given out before. */
uint32_t connection_new_reader(connection *link);

/* Sends a request that has no bulk data, such as {"type": "status", "scene": "hall"}, and yields the reply.
 * Takes over `request`. `answer` may be NULL. docs/protocol.md lists the requests and their replies. */
status connection_ask(connection *link, json_t *request, json_t **answer, error *err);

/* Starts a request's map, with its type and, unless NULL, its scene. */
writer request_begin(const char *type, const char *scene_name);
/* Ends the request's map, sends it and frees it. A refusal becomes `err`. `answer` may be NULL. */
status connection_call(connection *link, writer *request, reply *answer, error *err);
void reply_free(reply *answer);

/* One request whose reply is collected later. */
typedef struct pending_call pending_call;

pending_call *pending_call_create(connection *link);
void pending_call_destroy(pending_call *call);
/* Takes the request as connection_call() does. The call must be idle. */
void pending_call_start(pending_call *call, writer *request);
/* Waits up to `seconds`; true once pending_call_finish() would not block. */
bool pending_call_is_done(pending_call *call, double seconds);
/* Waits for the reply, and leaves the call idle. */
status pending_call_finish(pending_call *call, reply *answer, error *err);
