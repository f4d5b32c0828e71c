// The server's requests, as far as a tiny model's answers. An input is a byte for the route, one
// for the client's manners, and the body. For a route that takes none, that is the rest of the
// path.
#include "cli/model.h"
#include "common/numbers.h"
#include "fuzz/chatting.h"
#include "fuzz/json_mutator.h"
#include "fuzz/model_folder.h"
#include "fuzz/recipe.h"
#include "fuzz/requests/answers.h"
#include "fuzz/support.h"
#include "server/routes.h"

enum { HEAD_BYTES = 2, WRONG_METHOD = 1, LEAVES = 2, MANNERS = 16 };

static trd_server server = {.limits = {.body_bytes = 2000, .inputs = 5, .queue = 4}};

// The program's own would ask the hub for what is not on the disk, and would print.
trd_status trd_model_open(const char *model, trd_hub_parts parts, trd_model_opener *opener,
                          void *context, trd_error *error)
{
    (void)parts;
    return opener(model, context, error);
}

void trd_say(const char *format, ...)
{
    (void)format;
}

static void write_model(void)
{
    static const char *const names[] = {"config.json", "chat_template.jinja"};
    json_t *recipe =
        json_pack("{s{ss si si si si si si si sb} ss}", names[0], "model_type", "qwen3",
                  "vocab_size", CHAT_VOCABULARY + 2, "hidden_size", 8, "head_dim", 8,
                  "intermediate_size", 8, "num_hidden_layers", 1, "num_attention_heads", 1,
                  "eos_token_id", CONTROL_ID, "tie_word_embeddings", true, names[1],
                  "{% for m in messages %}{{ m.name ~ m.content }}" CONTROL_TEXT "{% endfor %}"
                  "{{ raise_exception(refuse) if refuse }}{{ extra | tojson if extra }}");
    json_object_set_new(json_object_get(recipe, names[0]), "max_position_embeddings",
                        json_integer(40));
    fuzz_write_files(recipe, names, TRD_COUNT(names));
    FUZZ_ASSERT(fuzz_write_safetensors(recipe));
    fuzz_write_chat_tokenizer();
    json_decref(recipe);
}

static void add_model(const char *name, trd_task task)
{
    trd_served model = {.name = strdup(name), .source = fuzz_folder(), .task = task};
    FUZZ_ASSERT(model.name && TRD_PUSH(server.models, model));
}

// The cache is so small that choices must wait for pages, and give them up.
static void start_server(void)
{
    write_model();
    add_model("m", TRD_TASK_GENERATE);
    add_model("m", TRD_TASK_EMBED);
    add_model("\"é", TRD_TASK_EMBED);
    trd_generator_desc sizes;
    trd_generator_desc_init(&sizes, sizeof sizes);
    sizes.cache_tokens = 64;
    sizes.batch_tokens = 16;
    sizes.batch_requests = 3;
    trd_error error;
    fuzz_must(trd_served_open(&server.models, fuzz_device(), &sizes, &error), &error);
    client_start(&server);
}

static void seed(const char *path, const char *json)
{
    json_t *tree = fuzz_json(json);
    char input[1024] = {(char)(trd_route_find(path) - trd_routes), -MANNERS};
    size_t size = json_dumpb(tree, input + HEAD_BYTES, sizeof input - HEAD_BYTES, JSON_COMPACT);
    fuzz_seed(input, HEAD_BYTES + size);
    json_decref(tree);
}

void fuzz_prepare(void)
{
    start_server();
    seed("/v1/chat/completions",
         "{'model':'m','messages':[{'role':'developer','content':'" CONTROL_TEXT
         "'},{'role':'user',"
         "'name':'n','content':[{'type':'text','text':'é'},{'type':'text','text':''}]}],'n':2,"
         "'max_completion_tokens':3,'seed':1,'chat_template_kwargs':{'extra':[1],'refuse':''}}");
    seed("/v1/chat/completions",
         "{'messages':[{'role':'assistant','content':'ab','tool_calls':[]}],'stream':true,"
         "'stream_options':{'include_usage':true,'include_obfuscation':false},'max_tokens':4,"
         "'tools':[],'tool_choice':'none','response_format':{'type':'text'},'user':'u'}");
    seed("/v1/completions",
         "{'prompt':['ab \\u0000',[1,257]],'max_tokens':5,'temperature':9,'top_p':0.9,'min_p':0.01,"
         "'top_k':200,'repetition_penalty':1.5,'stop':['a','é'],'seed':7,'ignore_eos':true}");
    seed("/v1/completions",
         "{'prompt':[0,1,2],'stream':true,'stop':'b','seed':2,'n':3,'echo':false,"
         "'truncate_prompt_tokens':2,'presence_penalty':0,'logit_bias':{}}");
    seed("/v1/embeddings", "{'model':'m','input':['ab',[3,4],''],'dimensions':5}");
    seed("/v1/embeddings",
         "{'model':'\\'é','input':'a text with more tokens than the limit allows',"
         "'encoding_format':'base64','truncate_prompt_tokens':-1}");
    seed("/tokenize", "{'model':'m','prompt':'ab" CONTROL_TEXT "','add_special_tokens':false}");
    seed("/tokenize", "{'model':'m','messages':[{'role':'user','content':'a'}]}");
    for (size_t route = 0; route < TRD_ROUTE_ROWS; route++)
        fuzz_seed((uint8_t[]){(uint8_t)route, 0, 'm'}, HEAD_BYTES + 1);
    fuzz_words("\xEF\xBB\xBF \\ud800 \\ud83d\\ude00 \\u0000 \xC3 \xF0\x9F\x98\x80 1e999 -0.0 null "
               "9223372036854775808 [[[[[[[[[[[[[[[[[ ]]]]]]]]]]]]]]]]]");
    fuzz_flag("-max_len=2048");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (size <= HEAD_BYTES || seed % 32 == 0)
        return LLVMFuzzerMutate(data, size, most);
    if (seed % 32 == 1)
        data[seed / 32 % HEAD_BYTES] = (uint8_t)(seed >> 8);
    return HEAD_BYTES +
           fuzz_mutate_json(data + HEAD_BYTES, size - HEAD_BYTES, most - HEAD_BYTES, seed);
}

static void check_all_is_released(void)
{
    FUZZ_ASSERT(server.exchanges == 0 && server.body_bytes == 0);
    FUZZ_ASSERT(trd_worker_places_taken(server.worker) == 0);
    const trd_served *generator = &server.models.items[0];
    FUZZ_ASSERT(generator->figures[TRD_FIGURE_HELD_TOKENS] == 0);
    FUZZ_ASSERT(generator->figures[TRD_FIGURE_RUNNING] == 0);
    FUZZ_ASSERT(generator->figures[TRD_FIGURE_WAITING] == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEAD_BYTES)
        return 0;
    const trd_route *route = &trd_routes[data[0] % TRD_ROUTE_ROWS];
    bool posts = route->method && strcmp(route->method, "POST") == 0;
    bool open_ended = !route->method || route->path[strlen(route->path) - 1] == '/';
    trd_span body = trd_span_of((const char *)data + HEAD_BYTES, size - HEAD_BYTES);
    char *path;
    FUZZ_ASSERT(asprintf(&path, "%s%.*s", route->path, open_ended ? (int)trd_span_length(body) : 0,
                         body.start) > 0);
    call c = {posts == (data[1] % MANNERS == WRONG_METHOD) ? "GET" : "POST", path, body,
              .piece = (size_t)1 << data[1] / MANNERS, .leaves = data[1] % MANNERS == LEAVES};
    client_call(&c);
    if (!c.leaves)
        check_answer(&c);
    check_all_is_released();
    free(c.reply.items);
    free(path);
    return 0;
}
