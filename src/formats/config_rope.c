// transformers 5 moved "rope_theta" and "rope_scaling" into "rope_parameters". As it does, this
// prefers "rope_scaling" where both objects are there.
#include <stdio.h>

#include "common/numbers.h"
#include "formats/config_decoder.h"

typedef struct reader {
    trd_fields *fields;
    const char *object;
    char key[64];
} reader;

// Valid until the next call.
static const char *key(reader *r, const char *name)
{
    snprintf(r->key, sizeof r->key, "%s.%s", r->object, name);
    return r->key;
}

static double read_number(reader *r, const char *name, double fallback)
{
    return trd_field_positive(r->fields, key(r, name), fallback);
}

static double read_required(reader *r, const char *name)
{
    if (!trd_field(r->fields, key(r, name)))
        trd_fields_fail(r->fields, TRD_BAD_FILE, "\"%s\" is missing" TRD_DAMAGED, r->key);
    return read_number(r, name, 1);
}

// For YaRN's options, where 0 stands for one left out.
static double read_option(reader *r, const char *name, double fallback)
{
    const json_t *value = trd_field(r->fields, key(r, name));
    bool is_zero = json_is_number(value) && json_number_value(value) == 0;
    return is_zero ? fallback : read_number(r, name, fallback);
}

static double read_first_context(reader *r, const trd_config *config)
{
    static const char name[] = "original_max_position_embeddings";
    return trd_field_positive(r->fields, name, read_number(r, name, (double)config->positions));
}

static void read_llama3(reader *r, trd_config *config)
{
    trd_rope_blend blend = {.context = read_first_context(r, config)};
    blend.factor = read_required(r, "factor");
    blend.slow = read_required(r, "low_freq_factor");
    blend.fast = read_required(r, "high_freq_factor");
    if (blend.fast < blend.slow)
        trd_fields_fail(r->fields, TRD_BAD_FILE,
                        "\"%s\" (%g) is below \"low_freq_factor\" (%g)" TRD_DAMAGED, r->key,
                        blend.fast, blend.slow);
    trd_rope_scale_llama3(&config->rope, blend);
}

static void read_yarn(reader *r, trd_config *config)
{
    trd_rope_blend blend = {.context = read_first_context(r, config)};
    blend.factor = read_number(r, "factor", (double)config->positions / blend.context);
    blend.slow = read_option(r, "beta_slow", 1);
    blend.fast = read_option(r, "beta_fast", 32);
    trd_config_apply_yarn(config, blend, trd_field_flag(r->fields, key(r, "truncate"), true));

    double above = read_option(r, "mscale", 0), below = read_option(r, "mscale_all_dim", 0);
    if (above > 0 && below > 0)
        config->rope.magnitude =
            trd_yarn_magnitude(blend.factor, above) / trd_yarn_magnitude(blend.factor, below);
    config->rope.magnitude = read_number(r, "attention_factor", config->rope.magnitude);
}

static void read_scaling(reader *r, trd_config *config)
{
    const char *name = trd_field(r->fields, key(r, "rope_type")) ? "rope_type" : "type";
    const char *type = trd_field_text(r->fields, key(r, name), "default");
    if (strcmp(type, "linear") == 0)
        trd_rope_scale_linear(&config->rope, read_required(r, "factor"));
    else if (strcmp(type, "llama3") == 0)
        read_llama3(r, config);
    else if (strcmp(type, "yarn") == 0)
        read_yarn(r, config);
    else if (strcmp(type, "default") != 0)
        trd_fields_fail(r->fields, TRD_UNSUPPORTED,
                        "\"%s\" is \"%s\", which Treadle lacks; choose a model with default, "
                        "linear, llama3 or yarn",
                        r->key, type);
}

static void refuse_variants(reader *r)
{
    static const char share[] = "partial_rotary_factor";
    if (read_number(r, share, trd_field_positive(r->fields, share, 1)) != 1)
        trd_fields_fail(r->fields, TRD_UNSUPPORTED,
                        "\"%s\" is not 1; choose a model that rotates whole heads", share);
    static const char *const layer_types[] = {"full_attention", "sliding_attention"};
    for (size_t i = 0; i < TRD_COUNT(layer_types); i++)
        if (trd_field(r->fields, key(r, layer_types[i])))
            trd_fields_fail(r->fields, TRD_UNSUPPORTED,
                            "it has \"%s\"; choose a model with one RoPE for all layers", r->key);
}

void trd_config_read_rope(trd_fields *fields, trd_config *config)
{
    const json_t *old = trd_field(fields, "rope_scaling");
    bool is_old = json_is_object(old) ? json_object_size(old) > 0 : old != NULL;
    reader r = {fields, is_old ? "rope_scaling" : "rope_parameters", ""};

    double base = trd_field_positive(fields, "rope_theta", 10000);
    base = trd_field_positive(fields, "rope_parameters.rope_theta", base);
    config->rope = trd_rope_of(read_number(&r, "rope_theta", base), config->head_width);
    refuse_variants(&r);
    read_scaling(&r, config);
}
