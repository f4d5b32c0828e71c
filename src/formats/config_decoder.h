// The parts of config.json that describe a decoder.
#ifndef TRD_FORMATS_CONFIG_DECODER_H
#define TRD_FORMATS_CONFIG_DECODER_H

#include "formats/config.h"

// Each completes a config whose main sizes have been read.
void trd_config_read_qwen3(trd_fields *fields, trd_config *config);
void trd_config_read_qwen2(trd_fields *fields, trd_config *config);
void trd_config_read_llama(trd_fields *fields, trd_config *config);
void trd_config_read_mistral(trd_fields *fields, trd_config *config);

// Sets `rope` from the head width and the positions, which YaRN may extend.
void trd_config_read_rope(trd_fields *fields, trd_config *config);

#endif
