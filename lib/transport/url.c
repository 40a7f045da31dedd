#include "transport/url.h"

#include "base/environment.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* What follows "://". */
static const char *url_address(const char *url)
{
    const char *separator = strstr(url, "://");
    return separator ? separator + strlen("://") : url;
}

/* The address must end with its port, or "127.0.0.1:1@elsewhere" would pass. */
static bool address_has_host(const char *address, const char *host)
{
    if (!text_after(address, host) || address[strlen(host)] != ':')
        return false;
    const char *port = address + strlen(host) + 1;
    return !port[strspn(port, "0123456789/")];
}

url_kind url_kind_of(const char *url)
{
    static const struct {
        const char *prefix;
        url_kind kind;
    } schemes[] = {
        {"ipc://", URL_IPC},     {"tcp://", URL_PLAIN},    {"tcp4://", URL_PLAIN},   {"tcp6://", URL_PLAIN},
        {"tls+tcp://", URL_TLS}, {"tls+tcp4://", URL_TLS}, {"tls+tcp6://", URL_TLS},
    };
    static const char *const own_hosts[] = {"127.0.0.1", "[::1]", "localhost"};
    url_kind kind = URL_UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (text_after(url, schemes[i].prefix))
            kind = schemes[i].kind;
    for (size_t i = 0; kind == URL_PLAIN && i < COUNT_OF(own_hosts); i++)
        if (address_has_host(url_address(url), own_hosts[i]))
            kind = URL_LOOPBACK;
    return kind;
}

char *url_default(void)
{
    char *runtime = environment_variable("XDG_RUNTIME_DIR");
    char *home = runtime ? NULL : environment_home();
    char *url =
        runtime ? text_format("ipc://%s/lumel.sock", runtime) : text_format("ipc://%s/.lumel.sock", home);
    free(home);
    free(runtime);
    return url;
}
