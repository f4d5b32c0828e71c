// Moving tensors from a checkpoint to the device, where the model owns them.
//
// A loader keeps its first failure and does nothing after it, so a family's code reads as the list
// of its tensors. Names are those of modules, within the current scope: "mlp.up_proj" stands for
// "mlp.up_proj.weight" and perhaps "mlp.up_proj.bias".
#ifndef TRD_MODELS_LOADER_H
#define TRD_MODELS_LOADER_H

#include "models/model.h"

typedef struct trd_loader {
    trd_device *device; // NULL: nothing is loaded, but the model's size is summed
    trd_checkpoint *checkpoint;
    trd_model *model;
    trd_status status;
    trd_error *error;

    const char *prefix;
    char scope[64];
    TRD_ARRAY(unsigned char) staging; // where tensors are stacked and converted
    trd_tensor spare;                 // the one that all layers share, once one has needed it
} trd_loader;

// Returns the loader's status.
trd_status trd_loader_finish(trd_loader *loader);

// A model that was saved with a head has `prefix` before every name. `module` is one to try it on.
void trd_loader_find_prefix(trd_loader *loader, const char *prefix, const char *module);

// Narrows the scope to "`layers`.`index`.".
void trd_loader_enter_layer(trd_loader *loader, const char *layers, int64_t index);

// Drops the scope and the prefix, for the tensors of a head, such as "lm_head".
void trd_loader_enter_head(trd_loader *loader);

// Whether the checkpoint has a tensor. `field` is "weight" or "bias".
bool trd_loader_has(const trd_loader *loader, const char *module, const char *field);

// A matrix for row gathers.
const trd_weights *trd_load_table(trd_loader *loader, const char *module, trd_extent extent);

// One that is laid out for products, and so also serves as `output`.
const trd_weights *trd_load_tied_table(trd_loader *loader, const char *module, trd_extent extent,
                                       trd_linear *output);

// The first row of a matrix.
trd_tensor trd_load_first_row(trd_loader *loader, const char *module, trd_extent extent);

trd_scale trd_load_scale(trd_loader *loader, const char *module, int64_t width, bool biased);

trd_linear trd_load_linear(trd_loader *loader, const char *module, trd_extent extent, bool biased);

// The query, key and value projections as one.
trd_linear trd_load_qkv(trd_loader *loader, const char *q, const char *k, const char *v);

// The layer's `gate`, `up` and `spare`.
void trd_load_gate(trd_loader *loader, const char *gate, const char *up, bool biased,
                   trd_layer *layer);

#endif
