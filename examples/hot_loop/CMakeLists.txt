add_executable(hot_loop hot_loop.c)
target_compile_options(hot_loop PRIVATE -O2 -g)
target_link_libraries(hot_loop PRIVATE cstrace::cstrace)
