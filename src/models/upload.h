// The loader's lower half: stacking stored tensors and putting them on the device, where the model
// owns them.
#ifndef TRD_MODELS_UPLOAD_H
#define TRD_MODELS_UPLOAD_H

#include "models/loader.h"

typedef struct trd_piece {
    trd_extent extent;
    trd_stored stored;
} trd_piece;

typedef enum trd_use { TRD_FOR_PRODUCTS, TRD_FOR_GATHERS } trd_use;

// Sets the weights and outputs of `part`. Several pieces must be plain, or of one GGUF format.
trd_status trd_upload_matrix(trd_loader *loader, const trd_piece *pieces, size_t count, trd_use use,
                             trd_part *part);

// The first rows of the pieces, in any formats, as one f32 vector.
trd_status trd_upload_vector(trd_loader *loader, const trd_piece *pieces, size_t count,
                             trd_tensor *vector);

// A tensor whose content is undefined.
trd_status trd_upload_room(trd_loader *loader, trd_type type, trd_extent extent,
                           trd_tensor *tensor);

#endif
