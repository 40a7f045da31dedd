#include "client/farm/dial.h"

#include "base/environment.h"
#include "client/farm/certificate.h"
#include "transport/url.h"

/* A failed handshake gives no reason, but the commonest one can be read off our own certificate. */
status dial_daemon(const connection_def *def, connection **opened, error *err)
{
    status result = connection_open_with(def, opened, err);
    if (result != STATUS_UNREACHABLE)
        return result;
    char *url = def->url ? text_copy(def->url) : environment_variable("LUMEL_URL");
    char *folder = def->tls ? text_copy(def->tls) : environment_variable("LUMEL_TLS");
    certificate own = {0};
    error cause;
    if (url && folder && url_kind_of(url) == URL_TLS && certificate_load(folder, &own, &cause) != STATUS_OK)
        error_format(err, result, "%s cannot be reached: %s", url, cause.message);
    certificate_free(&own);
    free(folder);
    free(url);
    return result;
}

status dial_node(const connection_def *def, connection **opened, error *err)
{
    TRY(dial_daemon(def, opened, err));
    connection_life(*opened)->patience = 0;
    return STATUS_OK;
}
