/* The command that makes a farm's certificates. */
#include "client/cli/commands.h"

#include "client/farm/certificate.h"
#include "formats/common/file.h"
#include "transport/tls.h"

#include <sys/stat.h>

enum {
    DEFAULT_DAYS = 730
};

static status folder_issue(job *task, const certificate *issuer, const certificate_order *order,
                           const char *name, error *err)
{
    char *folder = path_join(job_name(task), name);
    certificate made = certificate_issue(issuer, order);
    status result = certificate_save(&made, issuer ? issuer : &made, folder, err);
    char *expiry = certificate_expiry(&made);
    if (result == STATUS_OK)
        job_report(task, json_pack("{ss ss}", "name", name, "expires", expiry),
                   text_format("Wrote %s, valid until %s", folder, expiry));
    free(expiry);
    certificate_free(&made);
    free(folder);
    return result;
}

/* An authority that is there is never replaced, since every certificate of the farm hangs on it. */
static status authority_obtain(job *task, certificate *authority, error *err)
{
    static const char name[] = "authority";
    char *folder = path_join(job_name(task), name);
    char *identity = path_join(folder, TLS_IDENTITY_NAME);
    status result = STATUS_OK;
    if (!file_exists(identity)) {
        certificate_order order = {ROLE_AUTHORITY, .days = AUTHORITY_DAYS};
        ARRAY_PUSH(order.names, text_copy("Lumel farm"));
        result = folder_issue(task, NULL, &order, name, err);
        text_array_free(&order.names);
    }
    if (result == STATUS_OK)
        result = certificate_load(folder, authority, err);
    free(identity);
    free(folder);
    return result;
}

static status members_issue(job *task, const certificate *authority, option_id id, certificate_role role,
                            error *err)
{
    const option_value *days = &task->given.options[OPTION_DAYS];
    const text_array *members = &task->given.options[id].texts;
    status result = STATUS_OK;
    for (size_t i = 0; i < members->count && result == STATUS_OK; i++) {
        certificate_order order = {role, .days = days->number_count ? (int)days->numbers[0] : DEFAULT_DAYS};
        TRY(certificate_names_split(members->items[i], role, &order.names, err));
        char *name = text_format("%s-%s", option_describe(id)->name, order.names.items[0]);
        result = folder_issue(task, authority, &order, name, err);
        free(name);
        text_array_free(&order.names);
    }
    return result;
}

status command_certs(job *task, error *err)
{
    /* Every folder that this writes holds a private key. */
    umask(S_IRWXG | S_IRWXO);
    certificate authority = {0};
    status result = authority_obtain(task, &authority, err);
    if (result == STATUS_OK)
        result = members_issue(task, &authority, OPTION_NODE_NAMES, ROLE_NODE, err);
    if (result == STATUS_OK)
        result = members_issue(task, &authority, OPTION_CLIENT_NAME, ROLE_CLIENT, err);
    certificate_free(&authority);
    return result;
}
