#include "client/lib/retry.h"

#include "base/clock.h"

enum {
    /* So that a daemon which takes connections and drops them is not asked in a tight loop. */
    PAUSE_MS = 20
};

retry retry_begin(connection *link)
{
    return (retry){link, .run = connection_life(link)->run};
}

static bool retry_has_time(retry *attempt)
{
    double patience = connection_life(attempt->link)->patience;
    if (attempt->deadline == 0)
        attempt->deadline = clock_seconds() + patience;
    return patience > 0 && clock_seconds() < attempt->deadline;
}

static bool retry_await_daemon(retry *attempt)
{
    status result = STATUS_UNREACHABLE;
    while (retry_has_time(attempt) &&
           (result = connection_greet_again(attempt->link, &(error){0})) == STATUS_UNREACHABLE)
        uv_sleep(PAUSE_MS);
    return result == STATUS_OK && retry_has_time(attempt);
}

bool retry_is_due(retry *attempt, status result)
{
    daemon_life *life = connection_life(attempt->link);
    bool is_lost = result == STATUS_UNREACHABLE;
    /* A restart between two requests shows only as a refusal: the uploads are gone. */
    if (life->patience <= 0 || (!is_lost && result != STATUS_NOT_FOUND && result != STATUS_INVALID))
        return false;
    if (is_lost && life->on_absence && attempt->deadline == 0)
        life->on_absence(life->patience);
    if (!retry_await_daemon(attempt) || (!is_lost && life->run == attempt->run))
        return false;
    attempt->run = life->run;
    attempt->count++;
    return true;
}

status retry_call(connection *link, writer *request, reply *answer, error *err)
{
    write_end_to(request, 0);
    retry attempt = retry_begin(link);
    status result;
    do {
        writer copy = {0};
        write_nested(&copy, NULL, request);
        result = connection_call(link, &copy, answer, err);
    } while (retry_is_due(&attempt, result));
    writer_free(request);
    return result;
}
