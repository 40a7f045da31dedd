/* lumel-import FILE: writes the file to standard output as a plain .glb. lumel runs it for whatever needs
 * Assimp, whose importers can crash, hang or exhaust memory on a damaged file. */
#include "client/import/importer.h"

#include "formats/scene_file.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define MEBIBYTE ((rlim_t)1 << 20)

enum {
    EXIT_USAGE = 2,
    /* docs/files.md states these. */
    BASE_MEBIBYTES = 1024,
    MEMORY_PER_BYTE = 256,
    BASE_SECONDS = 3,
    SECONDS_PER_MEBIBYTE = 2,
    LINE_BYTES = 1024,
};

/* Names in a file may be in any encoding, and may hold line breaks. */
static void line_print(const char *prefix, char *text)
{
    json_t *checked = json_string(text);
    for (unsigned char *at = (unsigned char *)text; *at; at++)
        *at = *at < ' ' ? ' ' : *at > '~' && !checked ? '?' : *at;
    json_decref(checked);
    fprintf(stderr, "%s%s\n", prefix, text);
}

void import_warn(const char *format, ...)
{
    char text[LINE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    line_print(IMPORT_WARNING, text);
}

void import_mention(const char *path)
{
    fprintf(stderr, IMPORT_FILE "%.*s\n", (int)strcspn(path, "\n"), path);
}

static void on_time_out(int signal_number)
{
    (void)signal_number;
    static const char message[] =
        "\n" IMPORT_FAILURE "the importer passed its limit of time, so the file may be "
        "damaged or cyclic; export it again, as glTF if you can\n";
    _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? EXIT_USAGE : EXIT_FAILURE);
}

static void limit_lower(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > most) {
        limit.rlim_cur = most;
        setrlimit(resource, &limit);
    }
}

void import_limit(size_t size)
{
    signal(SIGXCPU, on_time_out);
    limit_lower(RLIMIT_CORE, 0);
    limit_lower(RLIMIT_CPU, BASE_SECONDS + SECONDS_PER_MEBIBYTE * size / MEBIBYTE);
    limit_lower(RLIMIT_DATA, BASE_MEBIBYTES * MEBIBYTE + (rlim_t)MEMORY_PER_BYTE * size);
}

static status file_import(const char *path, gltf_document *document, byte_array *glb, error *err)
{
    if (scene_file_foreign_format(path)) {
        TRY(convert_file(path, document, err));
    } else {
        TRY(gltf_document_read(path, document, err));
        TRY(draco_decode(document, err));
    }
    TRY(gltf_document_encode(document, glb, err));
    if (fwrite(glb->items, 1, glb->count, stdout) != glb->count || fflush(stdout) != 0)
        return error_set(err, STATUS_IO, "standard output cannot be written");
    return STATUS_OK;
}

int main(int count, char **words)
{
    if (count != 2 || isatty(STDOUT_FILENO)) {
        fputs("Usage: lumel-import FILE >FILE.glb\n", stderr);
        return EXIT_USAGE;
    }
    gltf_document document = {0};
    byte_array glb = {0};
    error err;
    status result = file_import(words[1], &document, &glb, &err);
    for (size_t i = 0; i < document.files.count; i++)
        import_mention(document.files.items[i]);
    if (result != STATUS_OK)
        line_print(IMPORT_FAILURE, err.message);
    gltf_document_free(&document);
    ARRAY_FREE(glb);
    return result == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
