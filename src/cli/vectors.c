// The two file formats for vectors.
#include "cli/vectors.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/decimal.h"
#include "common/fail.h"

// The header has room for any shape, so that the count of rows can be filled in last.
enum { NPY_HEADER = 128, NPY_PREFIX = 10 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the header says '<f4'");

// Version 1.0: the magic, the version, the length of the rest, and a Python literal that is padded
// with spaces and ends with a newline.
static void make_npy_header(const trd_vector_writer *writer, char header[NPY_HEADER])
{
    static const unsigned char prefix[NPY_PREFIX] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, NPY_HEADER - NPY_PREFIX, 0};
    memset(header, ' ', NPY_HEADER);
    memcpy(header, prefix, sizeof prefix);
    int length = snprintf(header + NPY_PREFIX, NPY_HEADER - NPY_PREFIX,
                          "{'descr': '<f4', 'fortran_order': False, 'shape': (%" PRIu64 ", %zu), }",
                          writer->count, writer->dimensions);
    header[NPY_PREFIX + length] = ' ';
    header[NPY_HEADER - 1] = '\n';
}

trd_status trd_vectors_begin(const trd_vector_writer *writer, trd_error *error)
{
    char header[NPY_HEADER];
    make_npy_header(writer, header);
    return writer->npy ? trd_output_write(writer->output, header, sizeof header, error) : TRD_OK;
}

static trd_status write_json_line(const trd_vector_writer *writer, uint64_t index,
                                  const float *vector, trd_error *error)
{
    char text[1 << 14];
    char *end = trd_put_integer(stpcpy(text, "{\"index\": "), index);
    end = stpcpy(end, ", \"embedding\": [");
    for (size_t i = 0; i < writer->dimensions; i++) {
        if (text + sizeof text - end < 2 * TRD_DECIMAL_ROOM) {
            TRD_TRY(trd_output_write(writer->output, text, (size_t)(end - text), error));
            end = text;
        }
        end = trd_put_float(i ? stpcpy(end, ", ") : end, vector[i]);
    }
    end = stpcpy(end, "]}\n");
    return trd_output_write(writer->output, text, (size_t)(end - text), error);
}

trd_status trd_vectors_write(trd_vector_writer *writer, const float *vectors, size_t count,
                             trd_error *error)
{
    if (writer->npy)
        TRD_TRY(trd_output_write(writer->output, vectors,
                                 count * writer->dimensions * sizeof *vectors, error));
    else
        for (size_t i = 0; i < count; i++)
            TRD_TRY(write_json_line(writer, writer->count + i, vectors + i * writer->dimensions,
                                    error));
    writer->count += count;
    return trd_output_flush(writer->output, error);
}

trd_status trd_vectors_end(const trd_vector_writer *writer, trd_error *error)
{
    if (writer->npy) {
        char header[NPY_HEADER];
        make_npy_header(writer, header);
        TRD_TRY(trd_output_patch(writer->output, header, sizeof header, error));
    }
    return trd_output_commit(writer->output, error);
}
