#include "transport/tls.h"

#include "base/memory.h"

#include <nng/supplemental/tls/tls.h>

static status credentials_refuse(const char *path, int cause, const char *wanted, error *err)
{
    if (cause == NNG_ECRYPTO || cause == NNG_EINVAL)
        return error_set(err, STATUS_INVALID, "%s must hold %s, as PEM; make it with lumel certs", path,
                         wanted);
    return error_set(err, STATUS_IO, "%s: %s; name a folder that lumel certs made", path,
                     nng_strerror(cause));
}

static status credentials_load(nng_tls_config *config, const char *folder, error *err)
{
    char *authority = text_format("%s/" TLS_AUTHORITY_NAME, folder);
    char *identity = text_format("%s/" TLS_IDENTITY_NAME, folder);
    status result = STATUS_OK;
    int cause = nng_tls_config_ca_file(config, authority);
    if (cause)
        result = credentials_refuse(authority, cause, "the authority's certificate", err);
    else if ((cause = nng_tls_config_cert_key_file(config, identity, NULL)))
        result = credentials_refuse(identity, cause, "a certificate and its key, without a password", err);
    free(identity);
    free(authority);
    return result;
}

static status config_create(nng_tls_mode mode, const char *folder, nng_tls_config **config, error *err)
{
    if (!folder)
        return error_set(
            err, STATUS_INVALID,
            "TLS needs a certificate; make one with lumel certs, and name its folder with --tls");
    int cause = nng_tls_config_alloc(config, mode);
    if (cause)
        return error_set(err, STATUS_IO, "nng offers no TLS (%s); install a build that does",
                         nng_strerror(cause));
    /* With only an authority set, a listener would let in a client that shows no certificate. */
    cause = nng_tls_config_auth_mode(*config, NNG_TLS_AUTH_MODE_REQUIRED);
    status result = cause ? error_set(err, STATUS_IO, "nng cannot verify peers: %s", nng_strerror(cause))
                          : credentials_load(*config, folder, err);
    if (result != STATUS_OK)
        nng_tls_config_free(*config);
    return result;
}

/* The endpoint holds a reference of its own. */
static status config_conclude(nng_tls_config *config, int cause, error *err)
{
    nng_tls_config_free(config);
    return cause ? error_set(err, STATUS_IO, "TLS cannot be set up: %s", nng_strerror(cause)) : STATUS_OK;
}

status tls_secure_listener(nng_stream_listener *endpoint, const char *folder, error *err)
{
    nng_tls_config *config = NULL;
    TRY(config_create(NNG_TLS_MODE_SERVER, folder, &config, err));
    return config_conclude(config, nng_stream_listener_set_ptr(endpoint, NNG_OPT_TLS_CONFIG, config), err);
}

status tls_secure_dialer(nng_stream_dialer *endpoint, const char *url, const char *folder, error *err)
{
    nng_tls_config *config = NULL;
    TRY(config_create(NNG_TLS_MODE_CLIENT, folder, &config, err));
    nng_url *parts = NULL;
    int cause = nng_url_parse(&parts, url);
    if (!cause)
        cause = nng_tls_config_server_name(config, parts->u_hostname);
    if (!cause)
        cause = nng_stream_dialer_set_ptr(endpoint, NNG_OPT_TLS_CONFIG, config);
    nng_url_free(parts);
    return config_conclude(config, cause, err);
}
