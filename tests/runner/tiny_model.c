// Writing and opening the tiny model.
#include "runner/tiny_model.h"

#include <math.h>
#include <stdio.h>

#include "common/array.h"

enum { FEED_FORWARD = 40 };

typedef struct weights_file {
    trd_random random;
    char header[4096];
    TRD_ARRAY(float) data;
} weights_file;

// With no `columns`, a vector.
static void add_tensor(weights_file *file, const char *module, const char *field, int rows,
                       int columns)
{
    size_t begin = file->data.count * sizeof(float);
    for (int i = 0; i < rows * (columns ? columns : 1); i++)
        assert_true(TRD_PUSH(file->data, 0.3F * trd_random_normal(&file->random)));
    char shape[32];
    if (columns)
        snprintf(shape, sizeof shape, "%d,%d", rows, columns);
    else
        snprintf(shape, sizeof shape, "%d", rows);
    size_t used = strlen(file->header);
    snprintf(file->header + used, sizeof file->header - used,
             "'%s.%s':{'dtype':'F32','shape':[%s],'data_offsets':[%zu,%zu]},", module, field, shape,
             begin, file->data.count * sizeof(float));
}

static void add_biased(weights_file *file, const char *module, int rows, int columns)
{
    add_tensor(file, module, "weight", rows, columns);
    add_tensor(file, module, "bias", rows, 0);
}

static void write_weights(const char *folder)
{
    weights_file file = {.header = "{"};
    add_tensor(&file, "embeddings.word_embeddings", "weight", TINY_VOCABULARY, TINY_WIDTH);
    file.data.items[file.data.count - 1] = NAN;
    add_tensor(&file, "embeddings.position_embeddings", "weight", TINY_POSITIONS, TINY_WIDTH);
    add_tensor(&file, "embeddings.token_type_embeddings", "weight", 2, TINY_WIDTH);
    add_biased(&file, "embeddings.LayerNorm", TINY_WIDTH, 0);
    add_biased(&file, "encoder.layer.0.attention.self.query", TINY_WIDTH, TINY_WIDTH);
    add_biased(&file, "encoder.layer.0.attention.self.key", TINY_WIDTH, TINY_WIDTH);
    add_biased(&file, "encoder.layer.0.attention.self.value", TINY_WIDTH, TINY_WIDTH);
    add_biased(&file, "encoder.layer.0.attention.output.dense", TINY_WIDTH, TINY_WIDTH);
    add_biased(&file, "encoder.layer.0.attention.output.LayerNorm", TINY_WIDTH, 0);
    add_biased(&file, "encoder.layer.0.intermediate.dense", FEED_FORWARD, TINY_WIDTH);
    add_biased(&file, "encoder.layer.0.output.dense", TINY_WIDTH, FEED_FORWARD);
    add_biased(&file, "encoder.layer.0.output.LayerNorm", TINY_WIDTH, 0);
    file.header[strlen(file.header) - 1] = '}';
    write_safetensors(folder, "model.safetensors", file.header, file.data.items,
                      file.data.count * sizeof(float));
    free(file.data.items);
}

static void write_tokenizer(const char *folder)
{
    char words[512] = "";
    for (int id = TINY_A; id < TINY_VOCABULARY; id++)
        snprintf(words + strlen(words), sizeof words - strlen(words), ",'%c':%d", 'a' + id - TINY_A,
                 id);
    char text[1024];
    snprintf(text, sizeof text,
             "{'added_tokens':[],'normalizer':null,'pre_tokenizer':{'type':'BertPreTokenizer'},"
             "'post_processor':{'type':'BertProcessing','cls':['[CLS]',1],'sep':['[SEP]',2]},"
             "'model':{'type':'WordPiece','unk_token':'[UNK]','continuing_subword_prefix':'##',"
             "'max_input_chars_per_word':100,'vocab':{'[UNK]':0,'[CLS]':1,'[SEP]':2%s}}}",
             words);
    write_json(folder, "tokenizer.json", text);
}

static void write_settings(const char *folder)
{
    char text[512];
    snprintf(text, sizeof text,
             "{'model_type':'bert','vocab_size':%d,'hidden_size':%d,'intermediate_size':%d,"
             "'num_hidden_layers':1,'num_attention_heads':3,'max_position_embeddings':%d}",
             TINY_VOCABULARY, TINY_WIDTH, FEED_FORWARD, TINY_POSITIONS);
    write_json(folder, "config.json", text);
    snprintf(text, sizeof text, "{'max_seq_length':%d}", TINY_LIMIT);
    write_json(folder, "sentence_bert_config.json", text);
    write_json(folder, "config_sentence_transformers.json", "{'prompts':{'query':'q '}}");
    write_json(folder, "1_Pooling/config.json", "{'pooling_mode':'mean'}");
    write_json(folder, "modules.json",
               "[{'path':'','type':'sentence_transformers.models.Transformer'},"
               "{'path':'1_Pooling','type':'sentence_transformers.models.Pooling'},"
               "{'path':'2_Normalize','type':'sentence_transformers.models.Normalize'}]");
}

// cmocka's group fixtures take no argument, so the device's name reaches them here.
static const char *device_name;

static int set_up(void **state)
{
    tiny_setting *setting = *state = calloc(1, sizeof *setting);
    if (!setting || folder_create(&setting->folder) != 0)
        return -1;
    write_settings(setting->folder);
    write_tokenizer(setting->folder);
    write_weights(setting->folder);
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = device_name;
    trd_error error;
    ASSERT_OK(trd_device_open(&desc, &setting->device, &error));
    return 0;
}

static int tear_down(void **state)
{
    tiny_setting *setting = *state;
    trd_device_close(setting->device);
    int result = folder_remove(&setting->folder);
    free(setting);
    return result;
}

typedef struct device_names {
    char names[8][32];
    size_t count;
} device_names;

static void note_device(const trd_device_info *info, void *context)
{
    device_names *found = context;
    if (found->count < sizeof found->names / sizeof found->names[0])
        snprintf(found->names[found->count++], sizeof found->names[0], "%s", info->name);
}

int tiny_run_tests(const struct CMUnitTest *tests, size_t count)
{
    static device_names found;
    if (trd_devices_visit(note_device, &found, NULL) != TRD_OK || found.count == 0)
        return 1;
    int failures = 0;
    for (size_t i = 0; i < found.count; i++) {
        device_name = found.names[i];
        print_message("On %s\n", device_name);
        failures += _cmocka_run_group_tests(device_name, tests, count, set_up, tear_down);
    }
    return failures;
}

trd_embedder *tiny_open(void **state, uint64_t batch_tokens)
{
    const tiny_setting *setting = *state;
    trd_embedder_desc desc;
    trd_embedder_desc_init(&desc, sizeof desc);
    desc.path = setting->folder;
    desc.precision = TRD_F32;
    desc.batch_tokens = batch_tokens;
    trd_embedder *embedder;
    trd_error error;
    ASSERT_OK(trd_embedder_open(setting->device, &desc, &embedder, &error));
    return embedder;
}

trd_input tiny_random_text(trd_random *random, tiny_text *text)
{
    size_t length = 2 * (size_t)trd_random_between(random, 0, TINY_LIMIT - 2);
    for (size_t i = 0; i < length; i++)
        text->letters[i] = (char)(i % 2 ? ' ' : trd_random_between(random, 'a', 'y'));
    return trd_input_text(text->letters, length);
}

void assert_rows_agree(const float *a, const float *b, size_t count)
{
    double distance = 0;
    double length = 0;
    for (size_t i = 0; i < count; i++) {
        distance += pow((double)a[i] - b[i], 2);
        length += pow(b[i], 2);
    }
    if (!(sqrt(distance / length) <= 1e-5)) // a NaN fails too
        fail_msg("the rows are %g apart", sqrt(distance / length));
}
