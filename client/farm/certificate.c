#include "client/farm/certificate.h"

#include "formats/common/file.h"
#include "formats/common/staging.h"
#include "transport/tls.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

enum {
    SERIAL_BITS = 127,
    COMMON_NAME_LIMIT = 64,
    HOST_NAME_LIMIT = 253,
    /* A certificate counts from yesterday, for machines whose clocks are behind. */
    DAYS_OF_GRACE = 1,
};

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:"

status certificate_names_split(const char *text, certificate_role role, text_array *names, error *err)
{
    for (;; text++) {
        size_t length = strspn(text, NAME_CHARACTERS);
        bool goes_on = role == ROLE_NODE && text[length] == ',';
        if (length == 0 || length > HOST_NAME_LIMIT || (text[length] && !goes_on)) {
            text_array_free(names);
            return error_set(err, STATUS_INVALID,
                             "a name is 1 to %d letters, digits, and any of . - _ :", HOST_NAME_LIMIT);
        }
        ARRAY_PUSH(*names, text_format("%.*s", (int)length, text));
        text += length;
        if (!goes_on)
            return STATUS_OK;
    }
}

/* With names that have been checked, OpenSSL fails here only for want of memory. */
static void require(bool succeeded)
{
    if (!succeeded)
        memory_exhausted();
}

static void extension_add(X509 *subject, X509 *issuer, int kind, const char *value)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, subject, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, kind, value);
    require(extension && X509_add_ext(subject, extension, -1));
    X509_EXTENSION_free(extension);
}

/* An address is listed as a host name too, since nng's TLS library compares nothing else. */
static void hosts_add(X509 *subject, const text_array *names)
{
    GENERAL_NAMES *hosts = GENERAL_NAMES_new();
    for (size_t i = 0; i < names->count; i++) {
        require(sk_GENERAL_NAME_push(hosts, a2i_GENERAL_NAME(NULL, NULL, NULL, GEN_DNS, names->items[i], 0)));
        GENERAL_NAME *address = a2i_GENERAL_NAME(NULL, NULL, NULL, GEN_IPADD, names->items[i], 0);
        require(!address || sk_GENERAL_NAME_push(hosts, address));
    }
    require(X509_add1_ext_i2d(subject, NID_subject_alt_name, hosts, 0, 0) == 1);
    GENERAL_NAMES_free(hosts);
}

/* A node's certificate serves no client, nor a client's a node. */
static void role_add(X509 *subject, X509 *issuer, const certificate_order *order)
{
    bool is_authority = order->role == ROLE_AUTHORITY;
    extension_add(subject, issuer, NID_basic_constraints,
                  is_authority ? "critical,CA:TRUE,pathlen:0" : "critical,CA:FALSE");
    extension_add(subject, issuer, NID_key_usage,
                  is_authority ? "critical,keyCertSign,cRLSign" : "critical,digitalSignature");
    extension_add(subject, issuer, NID_subject_key_identifier, "hash");
    if (is_authority)
        return;
    extension_add(subject, issuer, NID_authority_key_identifier, "keyid");
    extension_add(subject, issuer, NID_ext_key_usage, order->role == ROLE_NODE ? "serverAuth" : "clientAuth");
    if (order->role == ROLE_NODE)
        hosts_add(subject, &order->names);
}

certificate certificate_issue(const certificate *issuer, const certificate_order *order)
{
    certificate made = {X509_new(), EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256")};
    issuer = issuer ? issuer : &made;
    X509 *subject = made.signed_part;
    const char *name = order->names.items[0];
    BIGNUM *serial = BN_new();
    require(subject && made.key && serial && X509_set_version(subject, X509_VERSION_3) &&
            BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
            BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(subject)) &&
            X509_time_adj_ex(X509_getm_notBefore(subject), -DAYS_OF_GRACE, 0, NULL) &&
            X509_time_adj_ex(X509_getm_notAfter(subject), order->days, 0, NULL) &&
            X509_NAME_add_entry_by_NID(X509_get_subject_name(subject), NID_commonName, MBSTRING_UTF8,
                                       (const unsigned char *)name, (int)strnlen(name, COMMON_NAME_LIMIT), -1,
                                       0) &&
            X509_set_issuer_name(subject, X509_get_subject_name(issuer->signed_part)) &&
            X509_set_pubkey(subject, made.key));
    BN_free(serial);
    role_add(subject, issuer->signed_part, order);
    require(X509_sign(subject, issuer->key, EVP_sha256()));
    return made;
}

void certificate_free(certificate *own)
{
    X509_free(own->signed_part);
    EVP_PKEY_free(own->key);
}

char *certificate_expiry(const certificate *own)
{
    struct tm day = {0};
    char text[sizeof "YYYY-MM-DD"] = "";
    ASN1_TIME_to_tm(X509_get0_notAfter(own->signed_part), &day);
    strftime(text, sizeof text, "%Y-%m-%d", &day);
    return text_copy(text);
}

/* `key` may be NULL. */
static status pem_write(const char *folder, const char *name, X509 *signed_part, EVP_PKEY *key, error *err)
{
    BIO *text = BIO_new(BIO_s_mem());
    require(text && PEM_write_bio_X509(text, signed_part) &&
            (!key || PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL)));
    char *data = NULL;
    long size = BIO_get_mem_data(text, &data);
    char *path = path_join(folder, name);
    status result = staging_replace_file(path, data, (size_t)size, err);
    free(path);
    BIO_free(text);
    return result;
}

status certificate_save(const certificate *own, const certificate *authority, const char *folder, error *err)
{
    TRY(pem_write(folder, TLS_AUTHORITY_NAME, authority->signed_part, NULL, err));
    return pem_write(folder, TLS_IDENTITY_NAME, own->signed_part, own->key, err);
}

static status pem_read(const char *path, certificate *own, error *err)
{
    byte_array bytes = {0};
    TRY(file_read(path, &bytes, err));
    BIO *text = BIO_new_mem_buf(bytes.items, -1);
    /* An empty password, or OpenSSL would ask for one. */
    own->signed_part = PEM_read_bio_X509(text, NULL, NULL, "");
    (void)BIO_reset(text);
    own->key = PEM_read_bio_PrivateKey(text, NULL, NULL, "");
    BIO_free(text);
    ARRAY_FREE(bytes);
    if (!own->signed_part || !own->key || !X509_check_private_key(own->signed_part, own->key))
        return error_set(err, STATUS_INVALID, "%s does not hold a certificate and its own key; restore it",
                         path);
    if (X509_cmp_current_time(X509_get0_notAfter(own->signed_part)) > 0)
        return STATUS_OK;
    char *expiry = certificate_expiry(own);
    error_format(err, STATUS_INVALID, "%s expired on %s; make a new one with lumel certs", path, expiry);
    free(expiry);
    return STATUS_INVALID;
}

status certificate_load(const char *folder, certificate *own, error *err)
{
    char *path = path_join(folder, TLS_IDENTITY_NAME);
    status result = pem_read(path, own, err);
    free(path);
    return result;
}
