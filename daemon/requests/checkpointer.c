#include "daemon/requests/service.h"

#include "base/clock.h"

/* The time between a scene's checkpoints starts at this, and doubles up to the option checkpoint-seconds. */
#define FIRST_GAP_SECONDS 2.0
/* Samples are not saved in the middle of a drag. */
#define QUIET_SECONDS 1.0
/* After a checkpoint, a scene waits for this multiple of the time that it took before it writes another. */
#define REST_FACTOR 9
#define MILLISECONDS 1e3

typedef struct checkpoint_task {
    uv_work_t work;
    service *state;
    open_scene *subject; /* It is NULL once the scene has been closed. */
    job *task;
    checkpoint_place place;
    checkpoint_kind kind;
    stream_view view;
    double start;
    atomic_bool is_cancelled;
    error outcome;
} checkpoint_task;

typedef struct waking {
    checkpoint_place place;
    scene *latest;
    const logger *log;
} waking;

typedef struct removal {
    uv_work_t work;
    checkpoint_place place;
} removal;

static checkpoint_place place_of(const service *state, const open_scene *subject)
{
    return (checkpoint_place){&state->saver.folder, subject->book.identity};
}

static void removal_run(uv_work_t *work)
{
    checkpoint_place place = ((removal *)work)->place;
    checkpoint_remove(place.folder, place.identity);
}

static void removal_end(uv_work_t *work, int unused)
{
    (void)unused;
    ((checkpointer *)work->data)->removals--;
    free(work);
}

static void files_remove(service *state, checkpoint_place place)
{
    removal *order = NEW(removal, 1);
    *order = (removal){{.data = &state->saver}, place};
    state->saver.removals++;
    uv_queue_work(state->published.loop, &order->work, removal_run, removal_end);
}

static void task_run(uv_work_t *work)
{
    checkpoint_task *saving = work->data;
    if (saving->kind == CHECKPOINT_LAYOUT)
        checkpoint_save_layout(saving->place, &saving->view, &saving->outcome);
    else
        checkpoint_save_samples(saving->place, saving->task, &saving->view, &saving->is_cancelled,
                                &saving->outcome);
}

/* A failure is tried again later, unless the daemon is stopping. */
static void task_note_outcome(const service *state, const checkpoint_task *saving)
{
    checkpoint_marks *marks = &saving->subject->marks;
    double now = clock_seconds(), longest_gap = (double)state->settings->checkpoint_seconds;
    bool has_failed = saving->outcome.code != STATUS_OK;
    if (has_failed && !marks->is_failing)
        log_write(state->log, LOG_WARNING, "scene \"%s\" has no new checkpoint: %s", saving->subject->name,
                  saving->outcome.message);
    marks->is_failing = has_failed;
    marks->rests_until[saving->kind] =
        now + MAX(REST_FACTOR * (now - saving->start), has_failed ? longest_gap : 0);
    if (has_failed && !state->saver.is_stopping)
        return;
    if (saving->kind == CHECKPOINT_LAYOUT) {
        layout_release(marks->saved_layout);
        marks->saved_layout = layout_retain(saving->view.current);
    } else {
        marks->saved_progress = saving->view.progress;
        marks->unsaved_since = 0;
        marks->gap = MIN(2 * MAX(marks->gap, FIRST_GAP_SECONDS), longest_gap);
    }
}

static void task_end(uv_work_t *work, int unused)
{
    (void)unused;
    checkpoint_task *saving = work->data;
    service *state = saving->state;
    if (saving->subject) {
        task_note_outcome(state, saving);
    } else {
        job_close(saving->task);
        files_remove(state, saving->place);
    }
    stream_view_release(&saving->view);
    free(saving);
    state->saver.running = NULL;
    checkpointer_review(state);
}

static void task_start(service *state, open_scene *subject, checkpoint_kind kind)
{
    checkpoint_task *saving = state->saver.running = NEW(checkpoint_task, 1);
    *saving = (checkpoint_task){.work.data = saving,
                                .state = state,
                                .subject = subject,
                                .task = subject->task,
                                .place = place_of(state, subject),
                                .kind = kind,
                                .view = stream_look(job_stream(subject->task)),
                                .start = clock_seconds()};
    uv_queue_work(state->published.loop, &saving->work, task_run, task_end);
}

static bool progress_is_same(const bake_progress *a, const bake_progress *b)
{
    return a->version == b->version && a->quality == b->quality && a->total_rays == b->total_rays &&
           a->pieces_taken == b->pieces_taken;
}

/* Yields the time at which a scene next needs a checkpoint, and sets its kind. Yields infinity if it needs
 * none. */
static double marks_due(checkpoint_marks *marks, const stream_view *view, double longest_gap,
                        checkpoint_kind *kind)
{
    double now = clock_seconds(), due = INFINITY;
    uint64_t version = scene_version(view->baked);
    if (version != marks->seen_version)
        marks->seen_version = version, marks->seen_at = now;
    if (version && view->progress.quality != QUALITY_NONE &&
        !progress_is_same(&view->progress, &marks->saved_progress)) {
        marks->unsaved_since = marks->unsaved_since > 0 ? marks->unsaved_since : now;
        due = marks->unsaved_since + MIN(MAX(marks->gap, FIRST_GAP_SECONDS), longest_gap);
        due = MAX(due, MAX(marks->seen_at + QUIET_SECONDS, marks->rests_until[CHECKPOINT_SAMPLES]));
        *kind = CHECKPOINT_SAMPLES;
    }
    /* While an older version is being restored, its layout must not replace the saved one. */
    if (version && version >= marks->restored_version && view->current != marks->saved_layout &&
        marks->rests_until[CHECKPOINT_LAYOUT] <= due) {
        due = marks->rests_until[CHECKPOINT_LAYOUT];
        *kind = CHECKPOINT_LAYOUT;
    }
    return due;
}

/* Yields the time of the scene's next checkpoint. It also makes a returning scene live once its light is
 * restored. */
static double open_scene_due(service *state, open_scene *subject, checkpoint_kind *kind)
{
    checkpoint_marks *marks = &subject->marks;
    stream_view view = stream_look(job_stream(subject->task));
    if (marks->presence == LIGHT_RETURNING && !view.is_withheld && !state->saver.is_stopping) {
        marks->presence = LIGHT_LIVE;
        job_set_paused(subject->task, subject->paused);
        if (view.progress.version != scene_version(subject->latest))
            job_set_scene(subject->task, subject->latest, polls_are_watching(state, subject));
    }
    double longest_gap = (double)state->settings->checkpoint_seconds;
    double due = marks->presence == LIGHT_LIVE ? marks_due(marks, &view, longest_gap, kind) : INFINITY;
    stream_view_release(&view);
    return due;
}

static void checkpointer_on_timer(uv_timer_t *timer)
{
    checkpointer_review(timer->data);
}

void checkpointer_review(service *state)
{
    checkpointer *saver = &state->saver;
    if (!saver->folder.path)
        return;
    open_scene *first = NULL;
    checkpoint_kind first_kind = 0;
    double earliest = INFINITY;
    for (size_t i = 0; i < state->scenes.count; i++) {
        checkpoint_kind kind = 0;
        double due = open_scene_due(state, state->scenes.items[i], &kind);
        if (due < earliest)
            first = state->scenes.items[i], first_kind = kind, earliest = due;
    }
    double wait = saver->is_stopping ? 0 : earliest - clock_seconds();
    if (!first || saver->running)
        uv_timer_stop(&saver->timer);
    else if (wait > 0)
        uv_timer_start(&saver->timer, checkpointer_on_timer, (uint64_t)ceil(wait * MILLISECONDS), 0);
    else
        task_start(state, first, first_kind);
}

static void waking_visit(void *context, job *task)
{
    waking *order = context;
    checkpoint_restore(order->place, task, order->latest, order->log);
    scene_release(order->latest);
    free(order);
}

void checkpointer_wake(service *state, open_scene *subject)
{
    if (subject->marks.presence != LIGHT_DORMANT)
        return;
    subject->marks.presence = LIGHT_RETURNING;
    waking order = {place_of(state, subject), scene_retain(subject->latest), state->log};
    job_visit(subject->task, waking_visit, memory_copy(&order, sizeof order));
}

void checkpointer_recall(service *state, open_scene *subject)
{
    uint64_t version = scene_version(subject->latest);
    if (version == 0) {
        job_set_paused(subject->task, subject->paused);
        return;
    }
    stream_outline saved = checkpoint_read_outline(place_of(state, subject));
    stream_withhold(job_stream(subject->task), subject->latest, saved);
    subject->marks = (checkpoint_marks){.presence = LIGHT_DORMANT, .restored_version = version};
    bool is_finished =
        saved.version == version && saved.quality >= scene_settings_of(subject->latest)->quality;
    if (!is_finished && !subject->paused)
        checkpointer_wake(state, subject);
}

void checkpointer_close(service *state, open_scene *subject)
{
    checkpointer *saver = &state->saver;
    layout_release(subject->marks.saved_layout);
    if (saver->running && saver->running->subject == subject) {
        saver->running->subject = NULL;
        saver->running->is_cancelled = true;
        return;
    }
    job_close(subject->task);
    if (saver->folder.path && !saver->is_stopping)
        files_remove(state, place_of(state, subject));
}

void checkpointer_start(service *state, state_folder folder)
{
    state->saver.folder = folder;
    uv_timer_init(state->published.loop, &state->saver.timer);
    state->saver.timer.data = state;
}

void checkpointer_stop(service *state)
{
    checkpointer *saver = &state->saver;
    saver->is_stopping = true;
    if (!saver->folder.path)
        return;
    for (size_t i = 0; i < state->scenes.count; i++)
        job_set_paused(state->scenes.items[i]->task, true);
    checkpointer_review(state);
    while (saver->running || saver->removals)
        uv_run(state->published.loop, UV_RUN_ONCE);
    uv_close((uv_handle_t *)&saver->timer, NULL);
}
