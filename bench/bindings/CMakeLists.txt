enable_language(CXX)

add_library(compare_with_c SHARED compare.c)
target_include_directories(compare_with_c PRIVATE ..)
target_link_libraries(compare_with_c PUBLIC cstrace)

add_executable(read_from_cpp read.cpp)
set_target_properties(read_from_cpp PROPERTIES CXX_STANDARD 17)
target_link_libraries(read_from_cpp PRIVATE compare_with_c)
