#include "client/cli/progress.h"

#include "base/clock.h"
#include "scene/fields.h"

#include <stdio.h>

enum {
    STANDARD_ERROR = 2,
    BAR_WIDTH = 30,
    PERCENT = 100,
    MINUTE = 60,
};

#define SILENT_SECONDS 0.3
#define BAR_SECONDS 0.1
#define LINE_SECONDS 2.0
/* Less of the way or of the time than this says too little about the rest. */
#define LEAST_MEASURED_SHARE 0.01F
#define LEAST_MEASURED_SECONDS 1.0
#define ERASE_LINE "\r\033[K"

progress_display progress_begin(uint64_t version)
{
    return (progress_display){.version = version,
                              .is_terminal = uv_guess_handle(STANDARD_ERROR) == UV_TTY,
                              .next_time = clock_seconds() + SILENT_SECONDS};
}

static char *outlook_describe(const progress_display *display, float fraction, double now)
{
    float done = fraction - display->stage_fraction;
    if (display->is_paused)
        return text_copy(", paused until lumel resume");
    if (done < LEAST_MEASURED_SHARE || now - display->stage_start < LEAST_MEASURED_SECONDS)
        return text_copy("");
    long left = lround(ceil((now - display->stage_start) * (1 - fraction) / done));
    return left < MINUTE ? text_format(", %ld s left", left)
                         : text_format(", %ld min %ld s left", left / MINUTE, left % MINUTE);
}

static void progress_draw(progress_display *display, float fraction, const char *detail, double now)
{
    char *outlook = outlook_describe(display, fraction, now);
    int percent = (int)(fraction * PERCENT);
    if (display->is_terminal) {
        char bar[BAR_WIDTH + 1] = "";
        for (int i = 0; i < BAR_WIDTH; i++)
            bar[i] = i < (int)(fraction * BAR_WIDTH) ? '#' : '.';
        fprintf(stderr, ERASE_LINE "%-7s [%s] %d%%%s%s", display->stage, bar, percent, detail, outlook);
    } else {
        fprintf(stderr, "%s: %d%%%s%s\n", display->stage, percent, detail, outlook);
    }
    free(outlook);
    display->is_drawn = true;
    display->next_time = now + (display->is_terminal ? BAR_SECONDS : LINE_SECONDS);
}

void progress_advance(progress_display *display, const char *stage, float fraction, const char *detail)
{
    double now = clock_seconds();
    if (display->stage != stage || fraction < display->stage_fraction) {
        display->stage = stage;
        display->stage_start = now;
        display->stage_fraction = fraction;
    }
    if (now >= display->next_time)
        progress_draw(display, fraction, detail, now);
}

void progress_show(const mirror *light, void *context)
{
    progress_display *display = context;
    bool is_current = light->progress.version >= (display->version ? display->version : light->scene_version);
    bake_quality reached = is_current ? light->progress.quality : QUALITY_NONE;
    if (reached >= light->goal)
        return;
    if (light->compiling && !display->has_told_of_compiling) {
        progress_end(display);
        fputs("lumel: the driver is compiling the kernels, once for this device and version; that can take a "
              "minute\n",
              stderr);
        display->has_told_of_compiling = true;
    }
    /* A pause says nothing of the speed. No further reply comes during one, so it is shown at once. */
    if (display->is_paused)
        display->stage = NULL;
    else if (light->paused)
        display->next_time = 0;
    display->is_paused = light->paused;
    progress_advance(display, quality_names[reached + 1],
                     is_current ? CLAMP(light->progress.fraction, 0, 1) : 0, "");
}

void progress_end(progress_display *display)
{
    if (display->is_drawn && display->is_terminal)
        fputs(ERASE_LINE, stderr);
    display->is_drawn = false;
}
