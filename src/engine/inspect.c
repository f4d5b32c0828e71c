// Tells what a model is for, from its settings alone.
#include "formats/gguf/file.h"
#include "formats/gguf/settings.h"
#include "models/language.h"
#include "treadle/experimental_model.h"

static trd_status read_gguf(const char *path, trd_config *config, trd_sentence_settings *settings,
                            trd_error *error)
{
    trd_checkpoint *checkpoint;
    TRD_TRY(trd_checkpoint_open_gguf(path, &checkpoint, error));
    trd_status status = trd_gguf_settings_load(path, checkpoint, config, settings, error);
    trd_checkpoint_close(checkpoint);
    return status;
}

static trd_status read_folder(const char *path, trd_config *config, trd_sentence_settings *settings,
                              trd_error *error)
{
    TRD_TRY(trd_config_load(path, config, error));
    // An embedder reports a fault in these when it opens, and a generator has no use for them.
    trd_error for_embedders;
    trd_sentence_settings_load(path, config, settings, &for_embedders);
    return TRD_OK;
}

trd_status trd_model_inspect(const char *path, trd_model_facts *facts, trd_error *error)
{
    TRD_REQUIRE(path, error);
    TRD_REQUIRE(facts, error);
    trd_config config;
    trd_sentence_settings settings = {0};
    trd_status status = trd_is_gguf(path) ? read_gguf(path, &config, &settings, error)
                                          : read_folder(path, &config, &settings, error);
    if (status == TRD_OK)
        *facts = (trd_model_facts){.can_generate = trd_check_generates(&config, NULL) == TRD_OK,
                                   .made_to_embed = settings.states_pooling};
    trd_sentence_settings_release(&settings);
    return status;
}
