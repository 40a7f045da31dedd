/* A poll waits at the daemon until there is something to tell. Each has a deadline, and when there are too
 * many the oldest is answered early. */
#include "daemon/requests/service.h"

#include "base/clock.h"
#include "scene/fields.h"

#include <string.h>

enum {
    POLLS_PER_CLIENT = 64,
    POLLS_IN_ALL = 4096,
    /* A client that is this far behind in reading gets one tile a reply. */
    BACKLOG_BYTES = 2 * LIMIT_POLL_BYTES,
};

#define MILLISECONDS 1e3
/* A client counts as watching for this long after a reply, which bridges the time until its next poll. */
#define WATCHING_SECONDS 0.1

static bool poll_wants_previews(const parked_poll *poll)
{
    return poll->query.least_quality != QUALITY_FINAL;
}

/* Yields false, and sends nothing, if the poll is to go on waiting. */
static bool poll_try_answer(const parked_poll *poll, bool is_compiling, double now)
{
    if (exchange_is_abandoned(poll->call)) {
        exchange_refuse(poll->call, &(error){STATUS_UNREACHABLE, "the client has gone"});
        return true;
    }
    open_scene *subject = poll->subject;
    stream *feed = job_stream(subject->task);
    stream_lock(feed);
    uint64_t holdups = (subject->paused ? HOLDUP_PAUSED : 0) | (is_compiling ? HOLDUP_COMPILING : 0);
    bool has_changes = poll->wants_changes && scene_version(subject->latest) > poll->changes_since;
    bool answers = now >= poll->deadline || has_changes || stream_has_news(feed, &poll->query, holdups);
    if (answers) {
        writer answer = {0};
        write_map(&answer, NULL);
        stream_query query = poll->query;
        query.budget = MIN(query.budget, BACKLOG_BYTES - MIN(exchange_backlog(poll->call), BACKLOG_BYTES));
        stream_write_news(feed, &query, holdups, &answer);
        write_unsigned(&answer, "version", scene_version(subject->latest));
        if (has_changes)
            version_log_write(&subject->history, poll->changes_since, &answer, "changes");
        write_unsigned(&answer, "identity", subject->book.identity);
        write_text(&answer, "goal", quality_names[scene_settings_of(subject->latest)->quality]);
        exchange_answer(poll->call, &answer);
    }
    stream_unlock(feed);
    if (answers && poll_wants_previews(poll))
        subject->watched_until = now + WATCHING_SECONDS;
    return answers;
}

static void polls_on_timer(uv_timer_t *timer)
{
    polls_review(timer->data);
}

void polls_review(service *state)
{
    double now = clock_seconds();
    double earliest = INFINITY;
    size_t kept = 0;
    for (size_t i = 0; i < state->polls.count; i++) {
        parked_poll poll = state->polls.items[i];
        if (!poll_try_answer(&poll, device_is_compiling(state->compute), now)) {
            state->polls.items[kept++] = poll;
            earliest = MIN(earliest, poll.deadline);
        }
    }
    state->polls.count = kept;
    if (kept)
        uv_timer_start(&state->poll_timer, polls_on_timer, (uint64_t)ceil((earliest - now) * MILLISECONDS),
                       0);
    else
        uv_timer_stop(&state->poll_timer);
}

/* Brings forward the deadlines of the oldest polls, where there are too many. */
static void polls_cap(service *state, int peer)
{
    size_t own = 0;
    for (size_t i = state->polls.count; i-- > 0;) {
        parked_poll *poll = &state->polls.items[i];
        bool too_many = exchange_peer(poll->call) == peer && ++own > POLLS_PER_CLIENT;
        if (too_many || state->polls.count - i > POLLS_IN_ALL)
            poll->deadline = 0;
    }
}

/* A client cannot cancel a request, so a new poll ends the earlier one of the same reader. Otherwise the
 * abandoned poll would still be sent every tile. */
static void polls_drop_replaced(service *state, int peer, uint64_t reader)
{
    for (size_t i = 0; reader && i < state->polls.count; i++) {
        parked_poll *poll = &state->polls.items[i];
        if (poll->reader == reader && exchange_peer(poll->call) == peer) {
            exchange_refuse(poll->call,
                            &(error){STATUS_INVALID, "a later poll of its reader replaced this one"});
            memmove(poll, poll + 1, (--state->polls.count - i) * sizeof *poll);
            return;
        }
    }
}

void polls_add(service *state, exchange *call, open_scene *subject, const msgpack_object *request)
{
    uint64_t budget = member_unsigned(request, "budget");
    uint64_t wait_ms = member_unsigned(request, "wait_ms");
    parked_poll poll = {
        .call = call,
        .subject = subject,
        .query = {.least_quality = read_quality(value_member(request, "quality")),
                  .budget = budget ? MIN(budget, LIMIT_POLL_BYTES) : LIMIT_POLL_BYTES},
        .reader = member_unsigned(request, "reader"),
        .deadline = clock_seconds() + (double)MIN(wait_ms, LIMIT_POLL_WAIT_MS) / MILLISECONDS,
    };
    poll.wants_changes = value_unsigned(value_member(request, "changes_since"), &poll.changes_since);
    msgpack_object_bin cursor = value_bytes(value_member(request, "cursor"));
    if (cursor.size == sizeof poll.query.cursor)
        memcpy(&poll.query.cursor, cursor.ptr, cursor.size);
    if (poll_wants_previews(&poll))
        job_note_watcher(subject->task, poll.deadline + WATCHING_SECONDS);
    polls_drop_replaced(state, exchange_peer(call), poll.reader);
    ARRAY_PUSH(state->polls, poll);
    polls_cap(state, exchange_peer(call));
    polls_review(state);
}

bool polls_are_watching(const service *state, const open_scene *subject)
{
    for (const parked_poll *poll = state->polls.items; poll < state->polls.items + state->polls.count; poll++)
        if (poll->subject == subject && poll_wants_previews(poll) && !exchange_is_abandoned(poll->call))
            return true;
    return clock_seconds() < subject->watched_until;
}

void polls_refuse(service *state, const open_scene *subject, const error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->polls.count; i++) {
        if (state->polls.items[i].subject == subject)
            exchange_refuse(state->polls.items[i].call, err);
        else
            state->polls.items[kept++] = state->polls.items[i];
    }
    state->polls.count = kept;
}
