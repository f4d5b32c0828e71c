pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
target_link_libraries(treadle-model-objects PUBLIC PkgConfig::pcre2 PkgConfig::utf8proc)

target_sources(treadle-model-objects PRIVATE
  added.c bpe.c decoder.c detokenize.c detokenizer.c frame.c lowercase.c normal_forms.c normalizer.c
  pretokenizer.c regex.c regex_syntax.c stops.c tables.c tokenizer.c vocabulary.c wordpiece.c
  chat/chat.c chat/model.c chat/variables.c
  gguf/bpe.c gguf/reader.c gguf/sentencepiece.c gguf/wordpiece.c
  jinja/access.c jinja/builtins.c jinja/containers.c jinja/evaluate.c jinja/execute.c
  jinja/filters.c jinja/globals.c jinja/json.c jinja/lexer.c jinja/loops.c jinja/methods.c
  jinja/numbers.c jinja/operators.c jinja/parse_expressions.c jinja/parse_statements.c
  jinja/parser.c jinja/print.c jinja/run.c jinja/sequence_filters.c jinja/str.c jinja/template.c
  jinja/tests.c jinja/value.c
  json/bulk.c json/decoders.c json/models.c json/normalizers.c json/parts.c json/post_processors.c
  json/pretokenizers.c json/reader.c)
