/* lumel-import FILE: writes the file to standard output as a plain .glb. lumel runs it for whatever needs
 * Assimp, whose importers can crash, hang or exhaust memory on a damaged file. */
#include "client/import/convert.h"
#include "client/import/draco.h"
#include "client/import/notice.h"
#include "formats/gltf/load.h"
#include "formats/gltf/scene_file.h"

#include <stdio.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2
};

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
        notice_mention(document.files.items[i]);
    if (result != STATUS_OK)
        notice_fail(&err);
    gltf_document_free(&document);
    ARRAY_FREE(glb);
    return result == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
