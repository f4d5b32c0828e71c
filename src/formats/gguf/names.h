// From the names that transformers gives tensors to those that llama.cpp's converter gives them.
#ifndef TRD_FORMATS_GGUF_NAMES_H
#define TRD_FORMATS_GGUF_NAMES_H

typedef struct trd_gguf_name {
    char text[160];
} trd_gguf_name;

// "layers.3.mlp.up_proj.weight" gives "blk.3.ffn_up.weight". A name with no match stays as it is.
trd_gguf_name trd_gguf_name_of(const char *name);

#endif
