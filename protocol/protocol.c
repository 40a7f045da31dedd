#include "protocol/protocol.h"

static const char *const status_names[] = {
    [STATUS_OK] = "ok",
    [STATUS_INVALID] = "invalid",
    [STATUS_NOT_FOUND] = "not_found",
    [STATUS_LIMIT] = "limit",
    [STATUS_IO] = "io",
    [STATUS_DEVICE] = "device",
    [STATUS_UNREACHABLE] = "unreachable",
    [STATUS_CONFLICT] = "conflict",
    NULL,
};

void write_error(writer *out, const char *key, const error *err)
{
    write_map(out, key);
    write_text(out, "code", status_names[err->code]);
    write_text(out, "message", err->message);
    write_end(out);
}

status read_error(const msgpack_object *value, error *err)
{
    if (value_is_nil(value))
        return STATUS_OK;
    int known = value_choice(value_member(value, "code"), status_names);
    status code = known > STATUS_OK ? (status)known : STATUS_INVALID;
    char *text = value_text_copy(value_member(value, "message"));
    error_format(err, code, "%s", text ? text : "the daemon gave no reason");
    free(text);
    return code;
}
