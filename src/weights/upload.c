// What storing plain weights and storing quantized ones have in common.
#include <math.h>

#include "common/numbers.h"
#include "weights/store.h"

enum { CHUNK_BYTES = 4 << 20 }; // laid out on the host and uploaded at a time

trd_status trd_upload_panels(trd_buffer *buffer, int64_t panels, int64_t panel_bytes,
                             trd_panel_packer *pack, void *context, trd_error *error)
{
    if (panels == 0 || panel_bytes == 0)
        return TRD_OK;
    if (buffer->host) {
        for (int64_t i = 0; i < panels; i++)
            pack(context, i, (char *)buffer->host + i * panel_bytes);
        return TRD_OK;
    }
    int64_t at_once = trd_clamp(CHUNK_BYTES / panel_bytes, 1, panels);
    char *chunk = malloc((size_t)(at_once * panel_bytes));
    trd_status status = chunk ? TRD_OK : TRD_NO_MEMORY(error);
    for (int64_t first = 0; first < panels && status == TRD_OK; first += at_once) {
        int64_t count = trd_min(at_once, panels - first);
        for (int64_t i = 0; i < count; i++)
            pack(context, first + i, chunk + i * panel_bytes);
        status = trd_buffer_write(buffer, (uint64_t)(first * panel_bytes), chunk,
                                  (uint64_t)(count * panel_bytes), error);
    }
    free(chunk);
    return status;
}

float trd_f16_scale_for(float largest)
{
    int exponent;
    frexpf(largest, &exponent);
    return ldexpf(1, (int)trd_min(14 - exponent, 100));
}
