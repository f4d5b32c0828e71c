// safetensors files, their index, and what bitsandbytes keeps in them. An input is a recipe as in
// model_folder.h, or else the model.safetensors of the smallest model.
#include "common/numbers.h"
#include "fuzz/json_mutator.h"
#include "fuzz/model_folder.h"
#include "fuzz/recipe.h"
#include "fuzz/support.h"
#include "fuzz/use.h"

#define CONFIG(type, width, inner)                                                                 \
    "'config.json':{'model_type':'" type "','vocab_size':8,'hidden_size':" #width                  \
    ",'intermediate_size':" #inner ",'num_hidden_layers':1,'num_attention_heads':1,"               \
    "'max_position_embeddings':9}"

static const char *const files[] = {"config.json", "model.safetensors.index.json",
                                    "pytorch_model.bin"};
static json_t *smallest;

static void write_folder(const json_t *recipe)
{
    fuzz_empty_folder();
    fuzz_write_files(recipe, files, 1);
    fuzz_write_safetensors(recipe);
    fuzz_write_files(recipe, files + 1, TRD_COUNT(files) - 1);
}

void fuzz_prepare(void)
{
    // clang-format off
    static const char *const seeds[] = {
        "{" CONFIG("llama", 6, 5) ",'types':['F32','F16','BF16'],'precision':0,'byte':-1,"
        "'header':{'__metadata__':{'format':'pt'},'model.embed_tokens.weight':{'dtype':'F32',"
        "'shape':[8,6],'data_offsets':[0,192]}}}",
        "{" CONFIG("bert", 5, 3) ",'types':['BF16'],'precision':2,'lacks':['LayerNorm.weight'],"
        "'header':{'spare':{'dtype':'I64','shape':[0,7],'data_offsets':[0,0]}}}",
        "{" CONFIG("qwen2", 4, 8) ",'types':['F16'],'shards':2,'lacks':['model.'],"
        "'map':{'norm.weight':'1.safetensors','spare':'0.safetensors'}}",
        "{" CONFIG("llama", 6, 11) ",'types':[{'quant_type':'nf4','blocksize':32}],'shards':3}",
        "{" CONFIG("llama", 32, 64) ",'types':['F16','F32',{'quant_type':'fp4','blocksize':64,"
        "'nested_blocksize':32,'nested_offset':0.5},{'blocksize':32}]}",
        "{" CONFIG("bert", 7, 33) ",'types':[{'blocksize':64,'nested_blocksize':256,"
        "'nested_offset':0}],'precision':3,'spare':{'blocksize':64,'shape':[7,7]}}",
        "{" CONFIG("qwen3", 2, 3) ",'types':['int8'],'header':{'spare':null}}",
        "{" CONFIG("bert", 9, 4) ",'types':['int8','F32','int8'],'shards':1}",
        "{" CONFIG("bert", 2, 2) ",'shards':1,'pytorch_model.bin':'',"
        "'model.safetensors.index.json':{'weight_map':{'spare':'../files/0.safetensors'}}}",
    };
    // clang-format on
    for (size_t i = 0; i < TRD_COUNT(seeds); i++)
        fuzz_seed_json(fuzz_json(seeds[i]));
    smallest = fuzz_json("{" CONFIG("llama", 2, 1) ",'types':['F16'],'lacks':['model.']}");
    write_folder(smallest);
    fuzz_seed_file("model.safetensors");
    fuzz_words("F64 I32 U16 I8 U8 F8_E4M3 BOOL .. / \\ .absmax .SCB \"dtype\" \"shape\" -1 1e9 "
               "9223372036854775807 \\u0000");
    fuzz_flag("-max_len=4096");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_json(data, size, most, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *recipe = fuzz_recipe_of(data, size);
    if (recipe) {
        write_folder(recipe);
    } else {
        fuzz_empty_folder();
        fuzz_write_files(smallest, files, 1);
        fuzz_write("model.safetensors", data, size);
    }
    fuzz_write_tokenizer();
    fuzz_use_model(fuzz_folder(), recipe);
    json_decref(recipe);
    return 0;
}
