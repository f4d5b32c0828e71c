// The families of models. Each says which tensors it loads and which steps it takes.
#ifndef TRD_MODELS_FAMILIES_H
#define TRD_MODELS_FAMILIES_H

#include "models/loader.h"
#include "models/steps.h"

void trd_decoder_load(trd_loader *loader, trd_model *model);
void trd_decoder_record(trd_steps *steps, const trd_model *model);

void trd_encoder_load(trd_loader *loader, trd_model *model);
void trd_encoder_record(trd_steps *steps, const trd_model *model);

#endif
