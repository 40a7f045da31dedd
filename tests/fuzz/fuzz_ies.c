/* The photometric file "lamp.ies". */
#include "fuzz.h"

#include "formats/ies/ies.h"

const bool input_is_message = false;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!folder_mount(data, size))
        return 0;
    light_profile profile = {0};
    error err = {0};
    if (promise_answered(ies_read("lamp.ies", &profile, &err), &err)) {
        const float *candela = profile.candela->data;
        for (size_t i = 0; i < (size_t)profile.rows * profile.columns; i++)
            if (!(candela[i] >= 0 && isfinite(candela[i])))
                promise_holds("a profile is finite and not negative",
                              error_set(&err, STATUS_INVALID, "%g candela", candela[i]), &err);
    }
    blob_release(profile.candela);
    folder_unmount();
    return 0;
}
