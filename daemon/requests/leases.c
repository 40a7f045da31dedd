#include "daemon/requests/leases.h"

#include "base/clock.h"
#include "daemon/requests/service.h"

#define MILLISECONDS 1e3

void lease_hold(lease *term, const exchange *call)
{
    if (!term->ms)
        return;
    client *peer = exchange_client(call);
    term->deadline = 0;
    for (size_t i = 0; i < term->holders.count; i++)
        if (term->holders.items[i] == peer)
            return;
    ARRAY_PUSH(term->holders, client_retain(peer));
}

void lease_free(lease *term)
{
    for (size_t i = 0; i < term->holders.count; i++)
        client_release(term->holders.items[i]);
    ARRAY_FREE(term->holders);
}

static bool lease_has_run_out(lease *term, double now)
{
    size_t kept = 0;
    for (size_t i = 0; i < term->holders.count; i++) {
        if (client_has_gone(term->holders.items[i]))
            client_release(term->holders.items[i]);
        else
            term->holders.items[kept++] = term->holders.items[i];
    }
    term->holders.count = kept;
    if (!term->ms || kept)
        return false;
    if (term->deadline == 0)
        term->deadline = now + (double)term->ms / MILLISECONDS;
    return now >= term->deadline;
}

void leases_review(service *state)
{
    /* It goes backwards, since a close may take the scene out of the list at once. */
    for (size_t i = state->scenes.count; !state->is_stopping && i-- > 0;) {
        open_scene *subject = state->scenes.items[i];
        if (!lease_has_run_out(&subject->term, clock_seconds()) || subject->book.pending.count)
            continue;
        change next = changes_latest(subject, NULL);
        next.closes = true;
        changes_submit(state, subject, next);
    }
}
