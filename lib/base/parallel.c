#include "base/parallel.h"

#include "base/maths.h"
#include "base/memory.h"

#include <uv.h>

enum {
    MOST_THREADS = 16
};

/* The tasks of one call of parallel_run(). */
typedef struct task_set {
    parallel_task *task;
    void *context;
    size_t count, started, finished;
    struct team *crew;
    const struct task_set *parent; /* the set of the task that made the call, or NULL */
    struct task_set *older;        /* the next of the team's open sets */
} task_set;

/* The threads of an outermost call, and of all the calls inside it. They are started when there is work. */
typedef struct team {
    uv_mutex_t lock; /* over the rest, and the counts of its sets */
    uv_cond_t has_changed;
    task_set *open; /* the sets with tasks that have not started, the newest first */
    uv_thread_t helpers[MOST_THREADS];
    size_t helper_count, idle_count;
    size_t width; /* 0 until it is needed */
    bool is_over;
} team;

/* The set whose task this thread is running, or NULL. */
static _Thread_local const task_set *running;

size_t parallel_width(void)
{
    size_t cores = uv_available_parallelism();
    return MIN(cores, MOST_THREADS);
}

static bool set_is_within(const task_set *set, const task_set *outer)
{
    while (set && set != outer)
        set = set->parent;
    return set == outer;
}

/* Runs the next task of the newest open set within `outer`, or of any if that is NULL. Returns false if there
 * is none. The lock is held before and after. */
static bool team_run_task(team *crew, const task_set *outer)
{
    task_set **link = &crew->open;
    while (*link && !set_is_within(*link, outer))
        link = &(*link)->older;
    task_set *set = *link;
    if (!set)
        return false;
    size_t index = set->started++;
    if (set->started == set->count)
        *link = set->older;

    uv_mutex_unlock(&crew->lock);
    const task_set *interrupted = running;
    running = set;
    set->task(set->context, index);
    running = interrupted;
    uv_mutex_lock(&crew->lock);
    if (++set->finished == set->count)
        uv_cond_broadcast(&crew->has_changed);
    return true;
}

static void helper_run(void *argument)
{
    team *crew = argument;
    uv_mutex_lock(&crew->lock);
    while (!crew->is_over) {
        if (team_run_task(crew, NULL))
            continue;
        crew->idle_count++;
        uv_cond_wait(&crew->has_changed, &crew->lock);
        crew->idle_count--;
    }
    uv_mutex_unlock(&crew->lock);
}

/* If the system refuses a thread, the team makes do with those that it has. */
static void team_recruit(team *crew, size_t wanted)
{
    if (wanted && !crew->width)
        crew->width = parallel_width();
    for (size_t ready = crew->idle_count; ready < wanted && crew->helper_count + 1 < crew->width; ready++) {
        if (uv_thread_create(&crew->helpers[crew->helper_count], helper_run, crew) == 0)
            crew->helper_count++;
        else
            crew->width = crew->helper_count + 1;
    }
}

/* While it waits, the caller helps with its own tasks alone: any other might outlast them. */
static void team_run_set(team *crew, task_set set)
{
    uv_mutex_lock(&crew->lock);
    set.crew = crew;
    set.older = crew->open;
    crew->open = &set;
    team_recruit(crew, set.count - 1);
    uv_cond_broadcast(&crew->has_changed);
    while (set.finished < set.count)
        if (!team_run_task(crew, &set))
            uv_cond_wait(&crew->has_changed, &crew->lock);
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): its last task has taken the set off the list
    uv_mutex_unlock(&crew->lock);
}

void parallel_run(size_t count, parallel_task *task, void *context)
{
    if (count == 0)
        return;
    task_set set = {task, context, count, .parent = running};
    if (running) {
        if (count == 1)
            task(context, 0);
        else
            team_run_set(running->crew, set);
        return;
    }

    team crew = {0};
    if (uv_mutex_init(&crew.lock) || uv_cond_init(&crew.has_changed))
        memory_exhausted();
    team_run_set(&crew, set);
    uv_mutex_lock(&crew.lock);
    crew.is_over = true;
    uv_cond_broadcast(&crew.has_changed);
    uv_mutex_unlock(&crew.lock);
    for (size_t i = 0; i < crew.helper_count; i++)
        uv_thread_join(&crew.helpers[i]);
    uv_cond_destroy(&crew.has_changed);
    uv_mutex_destroy(&crew.lock);
}

void parallel_run_if(bool is_large, size_t count, parallel_task *task, void *context)
{
    if (is_large)
        parallel_run(count, task, context);
    else
        for (size_t index = 0; index < count; index++)
            task(context, index);
}

typedef struct range_work {
    parallel_range_task *task;
    void *context;
    size_t count, grain;
} range_work;

static void range_run(void *context, size_t index)
{
    const range_work *work = context;
    work->task(work->context, index * work->grain, MIN((index + 1) * work->grain, work->count));
}

void parallel_ranges(size_t count, size_t grain, parallel_range_task *task, void *context)
{
    parallel_run_if(count > grain, parallel_range_count(count, grain), range_run,
                    &(range_work){task, context, count, grain});
}
