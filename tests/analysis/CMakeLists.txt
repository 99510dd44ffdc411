if(NOT CMAKE_CROSSCOMPILING)
	cstrace_add_test(analysis_generated generated_test.c)
	target_link_libraries(test_analysis_generated PRIVATE sample_decoding)
endif()

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	return()
endif()

enable_language(CXX)
include(${PROJECT_SOURCE_DIR}/cmake/CstraceTesting.cmake)
include_directories(${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/board)

# The tests know which calls are tail calls, and that one is bound lazily.
add_compile_options(-O2)
add_link_options(LINKER:-z,lazy)
set_source_files_properties(throwing.cpp PROPERTIES COMPILE_OPTIONS -g0)
cstrace_add_unit_test(analysis_expect expect_test.c subjects.c throwing.cpp)
cstrace_add_unit_test(analysis_profile profile_test.c subjects.c throwing.cpp)
target_link_libraries(analysis_profile PRIVATE Threads::Threads)
