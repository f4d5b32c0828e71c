// A model may be split over NAME-00001-of-0000N.gguf and its siblings. The first has its keys.
#ifndef TRD_FORMATS_GGUF_PARTS_H
#define TRD_FORMATS_GGUF_PARTS_H

#include "common/array.h"
#include "formats/gguf/file.h"

// As trd_gguf_open, for a model's only file or the first of its parts. A later part is an error.
trd_status trd_gguf_open_first(trd_gguf *file, const char *path, trd_error *error);

// A zeroed one is empty.
typedef TRD_ARRAY(trd_gguf) trd_gguf_parts;

// Opens `path` and any parts that follow it. Close them even after a failure.
trd_status trd_gguf_parts_open(trd_gguf_parts *parts, const char *path, trd_error *error);
void trd_gguf_parts_close(trd_gguf_parts *parts);

#endif
