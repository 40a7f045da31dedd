/* The public API: raw samples. */
#include "client/lib/remote_samples.h"
#include "client/lib/session.h"

typedef struct public_sink {
    lumel_sample_sink *take;
    void *context;
} public_sink;

static status public_sink_take(void *context, const void *data, size_t size, error *err)
{
    const public_sink *sink = context;
    return sink->take(sink->context, data, size)
               ? STATUS_OK
               : error_set(err, STATUS_IO, "the sink refused a piece of samples");
}

lumel_status lumel_save_samples(lumel_session *session, lumel_sample_sink *take, void *context,
                                lumel_error *failure)
{
    error err;
    outbox_flush(session->queue);
    status result = remote_get_samples(session->link, session->name, public_sink_take,
                                       &(public_sink){take, context}, &err);
    return session_report(result, &err, failure);
}

lumel_status lumel_offer_samples(lumel_session *session, const void *piece, size_t bytes,
                                 lumel_error *failure)
{
    error err;
    outbox_flush(session->queue);
    return session_report(remote_put_samples(session->link, session->name, piece, bytes, &err), &err,
                          failure);
}
