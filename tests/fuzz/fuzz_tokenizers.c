// An input is a tokenizer.json. Two fields that the reader ignores carry the rest: "padding" is the
// text to try, and "truncation" has the files that lie beside it, by name.
#include "common/numbers.h"
#include "fuzz/json_mutator.h"
#include "fuzz/recipe.h"
#include "fuzz/support.h"
#include "fuzz/use.h"
#include "treadle/chat.h"

// clang-format off
#define ADDED(text, flags) "{'id':9,'content':'" text "'," flags "}"
#define SEQUENCE(members, parts) "{'type':'Sequence','" members "':[" parts "]}"
#define REPLACE(from, to) "{'type':'Replace','pattern':{'String':'" from "'},'content':'" to "'}"
#define METASPACE                                                                                  \
    "{'type':'Metaspace','replacement':'▁','prepend_scheme':'first','split':true,"                 \
    "'add_prefix_space':true}"
#define PIECES                                                                                     \
    "'model':{'vocab':{'<unk>':0,'a':1,'▁':2,'▁a':3,'<0xC3>':4,'<0xA9>':5,'<0xF0>':6,'aa':7},"     \
    "'merges':['▁ a','a a'],'unk_token':'<unk>','fuse_unk':true,'byte_fallback':true}"

static const char *const seeds[] = {
    "{'version':'1.0','padding':'Ab éa, 中 [SEP]a do not .','added_tokens':["
    ADDED("[SEP]", "'normalized':false,'special':true,'single_word':false") ","
    ADDED("Éa", "'normalized':true,'special':false,'single_word':true") "],"
    "'normalizer':{'type':'BertNormalizer','clean_text':true,'handle_chinese_chars':true,"
    "'strip_accents':null,'lowercase':true},'pre_tokenizer':{'type':'BertPreTokenizer'},"
    "'post_processor':{'type':'BertProcessing','cls':['[CLS]',1],'sep':['[SEP]',2]},"
    "'decoder':{'type':'WordPiece','prefix':'##','cleanup':true},"
    "'model':{'type':'WordPiece','unk_token':'[UNK]','continuing_subword_prefix':'##',"
    "'max_input_chars_per_word':9,'vocab':{'[UNK]':0,'[CLS]':1,'[SEP]':2,'a':3,'##b':4,'.':5}}}",

    "{'padding':'ab ab\\n12 e\\u0301한 <s> \\ud83d\\ude00','added_tokens':["
    ADDED("<s>", "'normalized':true,'special':true,'lstrip':true,'rstrip':true") "],"
    "'normalizer':{'type':'NFC'},'pre_tokenizer':" SEQUENCE("pretokenizers",
    "{'type':'Digits','individual_digits':true},{'type':'Split','behavior':'Isolated',"
    "'invert':false,'pattern':{'Regex':'(?i:a|b)|[^\\\\r\\\\p{L}]?\\\\p{N}{1,3}|\\\\s+(?!\\\\S)'}},"
    "{'type':'ByteLevel','add_prefix_space':true,'use_regex':false}") ","
    "'post_processor':" SEQUENCE("processors", "{'type':'ByteLevel'},{'type':'TemplateProcessing',"
    "'single':[{'SpecialToken':{'id':'<s>'}},{'Sequence':{'id':'A'}}],"
    "'special_tokens':{'<s>':{'ids':[8]}}}") ",'decoder':{'type':'ByteLevel'},"
    "'model':{'type':'BPE','dropout':null,'ignore_merges':true,'merges':[['a','b'],['Ġ','ab']],"
    "'vocab':{'a':0,'b':1,'Ġ':2,'ab':3,'Ġab':4,'Ã':5,'©':6,'\\n':7}}}",

    "{'padding':'aaa é İΣ ü','normalizer':" SEQUENCE("normalizers", "{'type':'NFD'},"
    "{'type':'Lowercase'},{'type':'Prepend','prepend':'▁'}," REPLACE(" ", "▁")) ","
    "'decoder':" SEQUENCE("decoders", REPLACE("▁", " ") ",{'type':'ByteFallback'},{'type':'Fuse'},"
    "{'type':'Strip','content':' ','start':1,'stop':0}") "," PIECES ",'truncation':{"
    "'special_tokens_map.json':{'bos_token':{'content':'<unk>'}},"
    "'tokenizer_config.json':{'eos_token':'a','chat_template':[{'name':'default',"
    "'template':'{{bos_token}} {{messages[0].content}}{{eos_token}}'}]}}}",

    "{'padding':'a a-é  aa','pre_tokenizer':" SEQUENCE("pretokenizers", "{'type':'Split',"
    "'behavior':'Removed','pattern':{'String':'-'}}," METASPACE) ",'decoder':" METASPACE "," PIECES
    ",'truncation':{'chat_template.jinja':'{{messages[0].content}}','tokenizer_config.json':{}}}",
};
// clang-format on

void fuzz_prepare(void)
{
    for (size_t i = 0; i < TRD_COUNT(seeds); i++)
        fuzz_seed_json(fuzz_json(seeds[i]));
    fuzz_words("always never RobertaProcessing #version: <0x80> <0xE0> <0xED> \\d \\P{Lu} \\x{41} "
               "\\u0041 (?: (?= (?<= (?> ) [ ] * + ? | ^ $ . {2,} \xCC\x81 \xCC\xA3 \xE1\x84\x80 "
               "\xE1\x85\xA1 \xE1\x86\xA8 \xE4\xB8\xAD \xEF\xAC\xAC \xF0\x9D\x85\xA0 "
               "\xF0\xB1\x8D\x90 \xE2\x80\x83 \xEF\xBB\xBF \"model\" \"vocab\"");
    fuzz_flag("-max_len=4096");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    return fuzz_mutate_json(data, size, most, seed);
}

static void use_chat(const trd_tokenizer *tokenizer, const char *text)
{
    trd_chat *chat;
    trd_error error;
    if (!fuzz_opened(trd_chat_open(fuzz_folder(), NULL, &chat, &error), &error))
        return;
    trd_conversation_desc conversation;
    trd_conversation_desc_init(&conversation, sizeof conversation);
    conversation.messages = &(trd_message){"user", text};
    conversation.message_count = 1;
    trd_tokens tokens;
    fuzz_ok(trd_chat_tokenize(chat, tokenizer, &conversation, &tokens, &error), &error);
    trd_tokens_free(&tokens);
    trd_chat_close(chat);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"tokenizer_config.json", "special_tokens_map.json",
                                        "chat_template.jinja"};
    fuzz_empty_folder();
    fuzz_write("tokenizer.json", data, size);
    trd_tokenizer *tokenizer;
    trd_error error;
    if (!fuzz_opened(trd_tokenizer_open(fuzz_folder(), &tokenizer, &error), &error))
        return 0;
    json_t *recipe = fuzz_recipe_of(data, size);
    const json_t *given = json_object_get(recipe, "padding");
    trd_span text = json_is_string(given)
                        ? trd_span_of(json_string_value(given), json_string_length(given))
                        : trd_span_of_string("ab a");
    fuzz_use_tokenizer(tokenizer, text);
    fuzz_write_files(json_object_get(recipe, "truncation"), files, TRD_COUNT(files));
    use_chat(tokenizer, text.start);
    json_decref(recipe);
    trd_tokenizer_close(tokenizer);
    return 0;
}
