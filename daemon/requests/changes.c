#include "daemon/requests/changes.h"

#include "daemon/requests/open_scene.h"

#include <string.h>

enum {
    KEPT_RECEIPTS = 64
};

/* An entry is what one scene contributes to a batch of writes. */
typedef struct journal_entry {
    open_scene *subject;
    size_t change_count; /* This many of the scene's pending changes are in the batch. */
    scene *before;
    scene_record after;
    bool is_done;
    error outcome;
} journal_entry;

/* A sender waits for one answer before it sends more, so only its latest receipt is needed. */
static void receipts_add(receipt_array *receipts, receipt proof)
{
    if (!proof.sender)
        return;
    size_t place = 0;
    while (place < receipts->count && receipts->items[place].sender != proof.sender)
        place++;
    place = place == KEPT_RECEIPTS ? 0 : place;
    if (place < receipts->count)
        memmove(receipts->items + place, receipts->items + place + 1,
                (--receipts->count - place) * sizeof proof);
    ARRAY_PUSH(*receipts, proof);
}

static void change_answer(const change *done)
{
    writer answer = {0};
    write_map(&answer, NULL);
    write_unsigned(&answer, "version", done->proof.version);
    write_unsigned(&answer, "identity", done->identity);
    if (done->warnings.count > 0)
        write_texts(&answer, "warnings", &done->warnings);
    exchange_answer(done->call, &answer);
}

/* Answers the changes, or refuses them if there is a `refusal`, and empties the list. */
static void changes_answer(const service *state, change_array *changes, const error *refusal)
{
    for (change *done = changes->items; done < changes->items + changes->count; done++) {
        scene_release(done->content);
        bool has_caller = done->call && !state->is_stopping;
        if (has_caller && refusal)
            exchange_refuse(done->call, refusal);
        else if (has_caller)
            change_answer(done);
        text_array_free(&done->warnings);
    }
    ARRAY_FREE(*changes);
}

/* Puts the first `count` of a scene's pending changes into effect. */
static void changes_take_effect(service *state, open_scene *subject, size_t count)
{
    ledger *book = &subject->book;
    change last = book->pending.items[count - 1];
    /* Changes that arrived while a close was being written are treated as having come before it. */
    count = last.closes ? book->pending.count : count;
    for (size_t i = 0; i < count; i++) {
        version_log_add(&subject->history, i > 0 ? book->pending.items[i - 1].content : subject->latest,
                        book->pending.items[i].content);
        receipts_add(&book->receipts, book->pending.items[i].proof);
        ARRAY_PUSH(state->changes.unconfirmed, book->pending.items[i]);
    }
    book->pending.count -= count;
    memmove(book->pending.items, book->pending.items + count, book->pending.count * sizeof last);
    book->is_written = true;
    book->unexported = last.unexported;
    if (last.closes)
        open_scene_close(state, subject);
    else
        open_scene_update(state, subject, last.content, last.paused);
}

/* Later changes were made on top of the failed ones, so they fail too. */
static void changes_fail(service *state, open_scene *subject, const error *failure)
{
    if (!state->changes.is_failing)
        log_write(state->log, LOG_ERROR, "scene \"%s\" was not changed: %s", subject->name, failure->message);
    changes_answer(state, &subject->book.pending, failure);
    if (!subject->book.is_written)
        open_scene_close(state, subject);
}

static journal_entry entry_make(open_scene *subject)
{
    const ledger *book = &subject->book;
    change last = book->pending.items[book->pending.count - 1];
    journal_entry entry = {
        .subject = subject,
        .change_count = book->pending.count,
        .before = book->is_written ? scene_retain(subject->latest) : NULL,
        .after = {.identity = book->identity,
                  .name = text_copy(subject->name),
                  .content = last.closes ? NULL : scene_retain(last.content),
                  .paused = last.paused,
                  .unexported = last.unexported,
                  .lease_ms = subject->term.ms},
    };
    for (size_t i = 0; i < book->receipts.count; i++)
        ARRAY_PUSH(entry.after.receipts, book->receipts.items[i]);
    for (size_t i = 0; i < book->pending.count; i++)
        receipts_add(&entry.after.receipts, book->pending.items[i].proof);
    return entry;
}

static void changes_advance(service *state);

/* In each of the next three pairs of functions, the first runs in libuv's thread pool and the second then
 * runs on the loop. */

static void turn_write(uv_work_t *work)
{
    change_queue *queue = &((service *)work->data)->changes;
    for (journal_entry *entry = queue->turn.items; entry < queue->turn.items + queue->turn.count; entry++)
        journal_write(queue->disk, entry->before, &entry->after, &entry->is_done, &entry->outcome);
}

static void turn_end(uv_work_t *work, int unused)
{
    (void)unused;
    service *state = work->data;
    change_queue *queue = &state->changes;
    queue->is_busy = queue->is_midway = queue->has_tidied = false;
    for (journal_entry *entry = queue->turn.items; entry < queue->turn.items + queue->turn.count; entry++) {
        if (entry->outcome.code != STATUS_OK)
            changes_fail(state, entry->subject, &entry->outcome);
        else if (entry->is_done)
            changes_take_effect(state, entry->subject, entry->change_count);
        else
            queue->is_midway = true;
        queue->is_failing = entry->outcome.code != STATUS_OK;
        scene_release(entry->before);
        scene_record_free(&entry->after);
    }
    ARRAY_FREE(queue->turn);
    changes_advance(state);
}

static void sync_run(uv_work_t *work)
{
    change_queue *queue = &((service *)work->data)->changes;
    queue->sync_outcome.code = STATUS_OK;
    journal_sync(queue->disk, &queue->sync_outcome);
}

static void sync_end(uv_work_t *work, int unused)
{
    (void)unused;
    service *state = work->data;
    change_queue *queue = &state->changes;
    error *failure = queue->sync_outcome.code == STATUS_OK ? NULL : &queue->sync_outcome;
    if (failure) {
        error_prepend(failure,
                      "the change is in effect, but may not survive a restart, since the disk failed");
        log_write(state->log, LOG_ERROR, "%s", failure->message);
    }
    changes_answer(state, &queue->unconfirmed, failure);
    queue->is_busy = false;
    changes_advance(state);
}

static void tidy_run(uv_work_t *work)
{
    journal_tidy(((service *)work->data)->changes.disk);
}

static void tidy_end(uv_work_t *work, int unused)
{
    (void)unused;
    service *state = work->data;
    state->changes.is_busy = false;
    state->changes.has_tidied = true;
    changes_advance(state);
}

static void changes_work(service *state, uv_work_cb run, uv_after_work_cb end)
{
    state->changes.is_busy = true;
    state->changes.work.data = state;
    uv_queue_work(state->published.loop, &state->changes.work, run, end);
}

static bool changes_are_pending(const service *state)
{
    for (size_t i = 0; i < state->scenes.count; i++)
        if (state->scenes.items[i]->book.pending.count)
            return true;
    return false;
}

/* Changes that arrive during one batch of writes share the next batch and its sync. Tidying alternates with
 * writing. */
static void changes_advance(service *state)
{
    change_queue *queue = &state->changes;
    if (queue->is_busy)
        return;
    bool may_tidy = journal_is_untidy(queue->disk) && !queue->is_midway && !state->is_stopping;
    if (queue->unconfirmed.count) {
        changes_work(state, sync_run, sync_end);
    } else if (changes_are_pending(state) && (!may_tidy || queue->has_tidied)) {
        for (size_t i = 0; i < state->scenes.count; i++)
            if (state->scenes.items[i]->book.pending.count)
                ARRAY_PUSH(queue->turn, entry_make(state->scenes.items[i]));
        changes_work(state, turn_write, turn_end);
    } else if (may_tidy) {
        changes_work(state, tidy_run, tidy_end);
    }
}

/* With no journal there is nothing to wait for. */
static void changes_confirm(service *state)
{
    if (state->changes.disk)
        changes_advance(state);
    else
        changes_answer(state, &state->changes.unconfirmed, NULL);
}

change changes_latest(const open_scene *subject, exchange *call)
{
    const change_array *pending = &subject->book.pending;
    change next = pending->count ? pending->items[pending->count - 1]
                                 : (change){.content = subject->latest,
                                            .paused = subject->paused,
                                            .unexported = subject->book.unexported};
    next.call = call;
    next.warnings = (text_array){0};
    next.proof = (receipt){.version = scene_version(next.content)};
    next.identity = subject->book.identity;
    return next;
}

void changes_submit(service *state, open_scene *subject, change next)
{
    scene_retain(next.content);
    ARRAY_PUSH(subject->book.pending, next);
    if (!state->changes.disk)
        changes_take_effect(state, subject, 1);
    changes_confirm(state);
}

static bool receipt_matches(receipt kept, receipt asked)
{
    return asked.sender && kept.sender == asked.sender && kept.serial == asked.serial;
}

bool changes_repeat(service *state, open_scene *subject, exchange *call, receipt asked)
{
    const ledger *book = &subject->book;
    change again = changes_latest(subject, call);
    for (size_t i = 0; i < book->pending.count; i++) {
        if (receipt_matches(book->pending.items[i].proof, asked)) {
            again.proof.version = book->pending.items[i].proof.version;
            changes_submit(state, subject, again);
            return true;
        }
    }
    for (size_t i = 0; i < book->receipts.count; i++) {
        if (receipt_matches(book->receipts.items[i], asked)) {
            ARRAY_PUSH(state->changes.unconfirmed,
                       (change){call, .proof = book->receipts.items[i], .identity = book->identity});
            changes_confirm(state);
            return true;
        }
    }
    return false;
}

void changes_start(service *state, journal *disk)
{
    state->changes.disk = disk;
    changes_advance(state);
}

void changes_stop(service *state)
{
    while (state->changes.is_busy)
        uv_run(state->published.loop, UV_RUN_ONCE);
    journal_close(state->changes.disk);
}
