// What a config says of quantization.
#ifndef TRD_FORMATS_QUANTIZATION_H
#define TRD_FORMATS_QUANTIZATION_H

#include "formats/fields.h"
#include "treadle/tensor.h"

// How to quantize a random checkpoint. A real one tells that tensor by tensor.
typedef struct trd_quantization {
    trd_format usual;
    trd_format fine; // for the matrices that a mix gives more bits
} trd_quantization;

// Refuses a "quantization_config" of any method but bitsandbytes, by name.
void trd_quantization_check_method(trd_fields *fields);

// Reads the key "quantization": the name of a format, or "q4_k_m".
trd_quantization trd_quantization_read(trd_fields *fields);

#endif
