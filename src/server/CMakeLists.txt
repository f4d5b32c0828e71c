# Only libmicrohttpd's headers are needed here: the library is opened when the server starts.
pkg_check_modules(microhttpd REQUIRED libmicrohttpd>=0.9.71)

target_sources(treadle-program PRIVATE
  answers.c command.c completions.c embeddings.c exchange.c fields.c http.c job.c listener.c
  metrics.c mhd.c prompts.c relay.c routes.c served.c turns.c worker.c)
target_include_directories(treadle-program SYSTEM PRIVATE ${microhttpd_INCLUDE_DIRS})
target_link_libraries(treadle-program PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
