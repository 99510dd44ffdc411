enable_language(CXX)

add_library(compare_with_c SHARED compare.c)
target_link_libraries(compare_with_c PUBLIC cstrace)

add_executable(read_from_cpp read.cpp)
target_compile_features(read_from_cpp PRIVATE cxx_std_17)
target_link_libraries(read_from_cpp PRIVATE compare_with_c)
