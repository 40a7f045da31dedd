/* The daemon's configuration file "lumeld.conf", and "reloaded.conf", which takes its place on a reload. */
#include "fuzz.h"

#include "daemon/common/options.h"
#include "formats/common/file.h"

#include <string.h>

const bool input_is_message = false;

static bool config_read(const byte_array *text, options *chosen)
{
    char *arguments[] = {"lumeld", "--device", "cpu", "--max-scenes", "3"};
    error err = {0};
    promise_holds("the command line parses", options_parse(chosen, COUNT_OF(arguments), arguments, &err),
                  &err);
    FILE *file = fmemopen(text->items, text->count, "r");
    bool is_read = file && promise_answered(options_read_config(chosen, file, &err), &err);
    if (file)
        fclose(file);
    if (chosen->most.scenes != 3 || strcmp(chosen->device, "cpu") != 0)
        promise_holds("the command line wins", error_set(&err, STATUS_INVALID, "the file overruled it"),
                      &err);
    return is_read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!folder_mount(data, size))
        return 0;
    byte_array first = {0};
    byte_array second = {0};
    options chosen = {0};
    options fresh = {0};
    if (file_read("lumeld.conf", &first, &(error){0}) == STATUS_OK && config_read(&first, &chosen) &&
        file_read("reloaded.conf", &second, &(error){0}) == STATUS_OK && config_read(&second, &fresh))
        options_adopt(&chosen, &fresh, &(logger){.level = LOG_ERROR});
    options_free(&fresh);
    options_free(&chosen);
    ARRAY_FREE(second);
    ARRAY_FREE(first);
    folder_unmount();
    return 0;
}
