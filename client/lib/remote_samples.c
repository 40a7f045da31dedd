#include "client/lib/remote_samples.h"

status remote_get_samples(connection *link, const char *name, sample_sink *take, void *context, error *err)
{
    writer request = request_begin("samples.get", name);
    for (;;) {
        reply answer;
        TRY(connection_call(link, &request, &answer, err));
        msgpack_object_bin piece = value_bytes(value_member(&answer.parsed.root, "data"));
        msgpack_object_bin cursor = value_bytes(value_member(&answer.parsed.root, "cursor"));
        status result = piece.size ? take(context, piece.ptr, piece.size, err) : STATUS_OK;
        bool goes_on = piece.size && result == STATUS_OK;
        if (goes_on) {
            request = request_begin("samples.get", name);
            write_bytes(&request, "cursor", cursor.ptr, cursor.size);
        }
        reply_free(&answer);
        if (!goes_on)
            return result;
    }
}

status remote_put_samples(connection *link, const char *name, const void *data, size_t size, error *err)
{
    writer request = request_begin("samples.put", name);
    write_borrowed(&request, "data", data, size);
    return connection_call(link, &request, NULL, err);
}
