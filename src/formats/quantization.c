#include "formats/quantization.h"

#include <strings.h>

#include "common/names.h"

void trd_quantization_check_method(trd_fields *fields)
{
    // Early releases of transformers wrote the two flags, and no method.
    if (!trd_field(fields, "quantization_config") ||
        trd_field_flag(fields, "quantization_config.load_in_4bit", false) ||
        trd_field_flag(fields, "quantization_config.load_in_8bit", false))
        return;
    const char *method = trd_field_text(fields, "quantization_config.quant_method", "");
    if (strcmp(method, "bitsandbytes") != 0)
        trd_fields_fail(fields, TRD_UNSUPPORTED,
                        "\"quantization_config\" has the \"quant_method\" \"%s\", which Treadle "
                        "lacks; choose a GGUF, bitsandbytes or unquantized model",
                        method);
}

trd_quantization trd_quantization_read(trd_fields *fields)
{
    static const char mix[] = "q4_k_m";
    const char *name = trd_field_text(fields, "quantization", trd_format_name(TRD_FORMAT_PLAIN));
    if (strcasecmp(name, mix) == 0)
        return (trd_quantization){TRD_FORMAT_Q4_K, TRD_FORMAT_Q6_K};
    trd_names known = {0};
    for (trd_format format = TRD_FORMAT_PLAIN; trd_format_name(format); format++) {
        if (strcasecmp(name, trd_format_name(format)) == 0)
            return (trd_quantization){format, format};
        trd_names_add(&known, trd_format_name(format));
    }
    trd_fields_fail(fields, TRD_INVALID, "\"quantization\" is \"%s\"; choose one of %s, %s", name,
                    known.text, mix);
    return (trd_quantization){0};
}
