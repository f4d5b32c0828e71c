// The families of models. Each says which tensors it loads and which steps it takes.
#ifndef TRD_MODELS_FAMILIES_H
#define TRD_MODELS_FAMILIES_H

#include "models/loader.h"
#include "models/steps.h"

// Makes a model of `blank`, which has its config, its precision and `has_output`. With no device,
// this finds and checks the tensors, and makes a model that has only its size.
trd_status trd_model_load(trd_device *device, const trd_model *blank, trd_checkpoint *checkpoint,
                          trd_model **model, trd_error *error);

void trd_decoder_load(trd_loader *loader, trd_model *model);
void trd_decoder_record(trd_steps *steps, const trd_model *model);

void trd_encoder_load(trd_loader *loader, trd_model *model);
void trd_encoder_record(trd_steps *steps, const trd_model *model);

#endif
