// GGUF files, whole and split, with their settings and tokenizers. An input is a recipe as in
// gguf_files.h, or else the file itself.
#include "common/numbers.h"
#include "fuzz/gguf_files.h"
#include "fuzz/json_mutator.h"
#include "fuzz/recipe.h"
#include "fuzz/support.h"
#include "fuzz/use.h"
#include "treadle/chat.h"

// clang-format off
#define MODEL(type, width, inner)                                                                  \
    "'general.architecture':'" type "','" type ".context_length':12,'" type ".block_count':1,"     \
    "'" type ".embedding_length':" #width ",'" type ".feed_forward_length':" #inner ","            \
    "'" type ".attention.head_count':2,"
#define KEY(name) "'tokenizer.ggml." name "':"
#define BPE(splits)                                                                                \
    KEY("model") "'gpt2'," KEY("pre") "'" splits "'," KEY("merges") "['a b','Ġ a'],"               \
    KEY("tokens") "['a','b','Ġ','ab','Ġa','Ã','<|endoftext|>','<u>',''],"                          \
    KEY("token_type") "[1,1,1,1,1,1,3,4,5]," KEY("bos_token_id") "6," KEY("eos_token_id") "7"
#define PIECES                                                                                     \
    KEY("model") "'llama'," KEY("tokens") "['<unk>','<s>','a','▁','▁a','<0xC3>','<0xA9>'],"        \
    KEY("scores") "[0.0,0.0,-1.0,-2.0,-0.5,0.0,0.0]," KEY("token_type") "[2,3,1,1,1,6,6],"         \
    KEY("bos_token_id") "1"
#define WORDS                                                                                      \
    KEY("model") "'bert'," KEY("tokens") "['[UNK]','[CLS]','[SEP]','▁a','b','▁Éa'],"               \
    KEY("token_type") "[2,3,3,1,1,4]"
#define PLAIN "'lacks':['model.','bert.','bias','rope']"

static const char *const seeds[] = {
    "{'keys':{" MODEL("qwen3", 32, 32) BPE("qwen2") "," KEY("add_eos_token") "true,"
    "'qwen3.attention.head_count_kv':1,'qwen3.attention.key_length':16,'qwen3.pooling_type':3,"
    "'qwen3.attention.layer_norm_rms_epsilon':1e-6,'qwen3.rope.scaling.type':'yarn',"
    "'qwen3.rope.scaling.factor':2.0,'qwen3.rope.scaling.original_context_length':8,"
    "'qwen3.rope.scaling.yarn_attn_factor':1.1,'qwen3.rope.scaling.yarn_beta_fast':8.0},"
    "'types':[8,0,1,2,3,6,7,20,39,30]," PLAIN ",'text':'ab a<u>1 é','precision':0,'byte':-1}",

    "{'keys':{" MODEL("qwen2", 256, 4) BPE("smollm") ",'qwen2.attention.key_length':2,"
    "'qwen2.attention.causal':true,'qwen2.expert_count':0,'general.alignment':8},"
    "'types':[10,11,12,13,14,23],'lacks':['model.','head','o_proj.bias','mlp','rope']}",

    "{'keys':{" MODEL("llama", 4, 3) PIECES "," KEY("add_space_prefix") "true,"
    "'llama.rope.freq_base':500.0,'llama.rope.scaling.attn_factor':1.0,"
    "'llama.attention.sliding_window':3,'general.sampling.top_k':2,'general.sampling.temp':0.7,"
    "'general.sampling.top_p':0.9,'general.sampling.min_p':0.1,"
    "'general.sampling.penalty_repeat':1.2,'tokenizer.chat_template':'{{bos_token}}'},"
    "'lacks':['model.','head.bias'],'byte':63,'parts':2,'later':{'split.no':1},'text':'a é'}",

    "{'keys':{" MODEL("llama", 4, 2) BPE("llama-bpe") "," KEY("eot_token_id") "3,"
    "'split.count':{'kind':2,'size':2,'bits':0},'llama.rope.scale_linear':{'kind':12,'size':8,"
    "'bits':4611686018427387904}}," PLAIN ",'precision':3,"
    "'tensors':{'token_embd.weight':{'shape':[1,9,4],'type':0,'offset':0}}}",

    "{'keys':{" MODEL("bert", 32, 5) WORDS "," KEY("token_type_count") "2,"
    KEY("cls_token_id") "1," KEY("normalizer.lowercase") "true,'bert.pooling_type':2,"
    "'bert.attention.layer_norm_epsilon':1e-12}," PLAIN ",'types':[8,1],'text':'Ab éa 中'}",
};

// These are also seeds as files.
static const char *const smallest[] = {
    "{'keys':{" MODEL("llama", 4, 1) PIECES ",'general.alignment':1}," PLAIN ",'types':[1]}",
    "{'keys':{" MODEL("bert", 2, 1) WORDS ",'general.alignment':2}," PLAIN ",'types':[1]}",
};
// clang-format on

void fuzz_prepare(void)
{
    for (size_t i = 0; i < TRD_COUNT(seeds); i++)
        fuzz_seed_json(fuzz_json(seeds[i]));
    for (size_t i = 0; i < TRD_COUNT(smallest); i++) {
        json_t *recipe = fuzz_json(smallest[i]);
        fuzz_write_gguf(recipe);
        fuzz_seed_file(FUZZ_GGUF);
        fuzz_seed_json(recipe);
    }
    fuzz_words("tekken gpt-2 linear none <|im_end|> <0x80> ## \xE2\x96\x81 \xCC\x81 split.count");
    fuzz_flag("-max_len=4096");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_json(data, size, most, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *recipe = fuzz_recipe_of(data, size);
    trd_path path;
    trd_error error;
    fuzz_empty_folder();
    if (recipe) {
        path = fuzz_write_gguf(recipe);
    } else {
        fuzz_write(FUZZ_GGUF, data, size);
        fuzz_must(trd_path_join(fuzz_folder(), FUZZ_GGUF, &path, &error), &error);
    }
    trd_tokenizer *tokenizer;
    if (fuzz_opened(trd_tokenizer_open(path.text, &tokenizer, &error), &error))
        fuzz_use_tokenizer(tokenizer, trd_span_of_string("Ab a<u>1 \xC3\xA9<s>[SEP]"));
    trd_tokenizer_close(tokenizer);
    trd_chat *chat;
    fuzz_opened(trd_chat_open(path.text, NULL, &chat, &error), &error);
    trd_chat_close(chat);
    fuzz_use_model(path.text, recipe);
    json_decref(recipe);
    return 0;
}
