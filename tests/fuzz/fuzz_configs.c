// A model's settings: config.json, generation_config.json and the files of sentence-transformers.
// An input has them by name, or else is a config.json. The weights are made to suit them.
#include "common/numbers.h"
#include "fuzz/json_mutator.h"
#include "fuzz/model_folder.h"
#include "fuzz/recipe.h"
#include "fuzz/support.h"
#include "fuzz/use.h"

#define CONFIG(type, more)                                                                         \
    "'config.json':{'model_type':'" type "','vocab_size':8,'hidden_size':8,"                       \
    "'intermediate_size':6,'num_hidden_layers':2,'num_attention_heads':2,"                         \
    "'max_position_embeddings':20," more "}"
#define MODULE(type, path) "{'type':'sentence_transformers.models." type "','path':'" path "'}"
#define MODULES                                                                                    \
    "'modules.json':[" MODULE("Transformer", "") "," MODULE("Pooling",                             \
                                                            "p") "," MODULE("Normalize", "n") "]"

void fuzz_prepare(void)
{
    // clang-format off
    static const char *const seeds[] = {
        "{" CONFIG("bert", "'type_vocab_size':2,'layer_norm_eps':1e-12,'hidden_act':'gelu',"
                   "'is_decoder':false,'position_embedding_type':'absolute'") "," MODULES ","
        "'p/config.json':{'pooling_mode_cls_token':true,'pooling_mode_max_tokens':true,"
        "'pooling_mode_mean_tokens':false,'pooling_mode_mean_sqrt_len_tokens':true,"
        "'pooling_mode_weightedmean_tokens':true,'pooling_mode_lasttoken':false},"
        "'sentence_bert_config.json':{'max_seq_length':5,'do_lower_case':true},"
        "'text':'AB a b ab','precision':0}",

        "{" CONFIG("qwen3", "'head_dim':4,'num_key_value_heads':1,'rms_norm_eps':1e-6,"
                   "'is_causal':false,'attention_bias':true,'rope_theta':1000") "," MODULES ","
        "'p/config.json':{'pooling_mode':['lasttoken','mean'],'include_prompt':false},"
        "'n/config.json':{'module_input_name':'sentence_embedding'},"
        "'sentence_bert_config.json':{'transformer_task':'feature-extraction','query_length':null},"
        "'tokenizer_config.json':{'model_max_length':7,'truncation_side':'right'},"
        "'config_sentence_transformers.json':{'model_type':'SentenceTransformer','truncate_dim':9,"
        "'prompts':{'query':'b '},'default_prompt_name':'query'}}",

        "{" CONFIG("llama", "'architectures':['LlamaForCausalLM'],'mlp_bias':true,'eos_token_id':6,"
                   "'tie_word_embeddings':true,'torch_dtype':'bfloat16','rope_scaling':{"
                   "'rope_type':'llama3','factor':8,'low_freq_factor':1,'high_freq_factor':4,"
                   "'original_max_position_embeddings':16}") ","
        "'generation_config.json':{'do_sample':true,'temperature':0.6,'top_k':3,'top_p':0.9,"
        "'min_p':0.1,'repetition_penalty':1.1,'max_new_tokens':5,'eos_token_id':[7,-1]},"
        "'precision':3}",

        "{" CONFIG("qwen2", "'use_sliding_window':true,'sliding_window':3,'max_window_layers':1,"
                   "'rope_parameters':{'type':'yarn','rope_theta':100,'factor':2,'beta_slow':1,"
                   "'beta_fast':32,'truncate':false,'mscale':1,'mscale_all_dim':1,"
                   "'attention_factor':1.2,'partial_rotary_factor':1,'full_attention':null},"
                   "'quantization_config':{'quant_method':'bitsandbytes','load_in_4bit':false}")
        "}",

        "{" CONFIG("mistral", "'num_key_value_heads':2,'sliding_window':2,'hidden_act':'relu',"
                   "'layer_types':['full_attention','sliding_attention'],"
                   "'rope_scaling':{'type':'linear','factor':2}") ",'precision':2}",

        ("{'random':{'model_type':'llama','vocab_size':8,'hidden_size':32,'intermediate_size':32,"
         "'num_hidden_layers':1,'num_attention_heads':2,'quantization':'q4_k_m',"
         "'dtype':'float16'}}"),
    };
    // clang-format on
    for (size_t i = 0; i < TRD_COUNT(seeds); i++)
        fuzz_seed_json(fuzz_json(seeds[i]));
    fuzz_words("gelu_new silu cls max weightedmean left default q8_0 q2_k iq4_xs nf4 int8 .. / \\ "
               "\xEF\xBB\xBF \xFF\xFE <|endoftext|>");
    fuzz_flag("-max_len=4096");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_json(data, size, most, seed);
}

// Its memory is the caller's to choose, so only small ones are made.
static void use_random_model(const json_t *recipe)
{
    char *text = json_dumps(json_object_get(recipe, "random"), 0);
    fuzz_listing listing = fuzz_listing_of(recipe);
    trd_config config;
    trd_error error;
    if (text && fuzz_ok(trd_config_parse(text, &config, &error), &error) &&
        fuzz_list_model(&listing, &config))
        fuzz_use_random_model(text, recipe);
    json_decref(listing.shapes);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {
        "config.json",           "generation_config.json",
        "modules.json",          "p/config.json",
        "n/config.json",         "sentence_bert_config.json",
        "tokenizer_config.json", "config_sentence_transformers.json"};
    json_t *recipe = fuzz_recipe_of(data, size);
    fuzz_empty_folder();
    if (recipe)
        fuzz_write_files(recipe, files, TRD_COUNT(files));
    else
        fuzz_write("config.json", data, size);
    fuzz_write_tokenizer();
    fuzz_write_safetensors(recipe);
    fuzz_use_model(fuzz_folder(), recipe);
    use_random_model(recipe);
    json_decref(recipe);
    return 0;
}
