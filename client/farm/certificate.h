/* Makes X.509 certificates, and keeps each in a folder of credentials as transport/tls.h reads it. */
#pragma once

#include "base/array.h"

#include <openssl/types.h>

#define AUTHORITY_DAYS 7300

typedef enum certificate_role {
    ROLE_AUTHORITY,
    ROLE_NODE,
    ROLE_CLIENT,
} certificate_role;

/* Zeroed, it is empty. */
typedef struct certificate {
    X509 *signed_part;
    EVP_PKEY *key;
} certificate;

typedef struct certificate_order {
    certificate_role role;
    text_array names; /* a node's are all the hosts and addresses that it is dialled by */
    int days;
} certificate_order;

/* Splits names at commas into an empty array, and checks that they suit the role and a folder's name. */
status certificate_names_split(const char *text, certificate_role role, text_array *names, error *err);

/* With a new key. A NULL issuer makes it sign itself. */
certificate certificate_issue(const certificate *issuer, const certificate_order *order);
void certificate_free(certificate *own);
/* The day on which it lapses, as YYYY-MM-DD. The caller frees it. */
char *certificate_expiry(const certificate *own);

/* Makes the folder, or replaces the credentials in it. */
status certificate_save(const certificate *own, const certificate *authority, const char *folder, error *err);
/* Fills an empty certificate, which is to be freed even after a failure. Refuses one that has lapsed. */
status certificate_load(const char *folder, certificate *own, error *err);
