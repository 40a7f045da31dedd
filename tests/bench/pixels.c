/* Writes an OpenEXR file to standard output as its width, its height and RGBA floats, all 4 bytes wide. With
 * it the benchmark scores bakes on a host that has no OpenImageIO. */
#include "formats/common/file.h"
#include "formats/images/image.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: pixels FILE.exr\n", stderr);
        return 2;
    }
    error err;
    byte_array bytes = {0};
    float_image image = {0};
    status outcome = file_read(argv[1], &bytes, &err);
    if (outcome == STATUS_OK)
        outcome = image_decode_exr(bytes.items, bytes.count, &image, &err);
    if (outcome == STATUS_OK) {
        fwrite((uint32_t[]){image.width, image.height}, sizeof(uint32_t), 2, stdout);
        fwrite(image.pixels, IMAGE_CHANNELS * sizeof(float), (size_t)image.width * image.height, stdout);
    } else {
        fprintf(stderr, "pixels: %s\n", err.message);
    }
    free(image.pixels);
    ARRAY_FREE(bytes);
    return outcome != STATUS_OK || fflush(stdout) != 0;
}
