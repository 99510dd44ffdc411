if(NOT CMAKE_CROSSCOMPILING)
	cstrace_add_test(analysis_generated generated_test.c)
	target_link_libraries(test_analysis_generated PRIVATE sample_decoding)
endif()

enable_language(CXX)
include(${PROJECT_SOURCE_DIR}/cmake/CstraceTesting.cmake)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	cstrace_find_runner(runner)
endif()

add_executable(failing_tests failing.cpp)
target_link_libraries(failing_tests PRIVATE cstrace PkgConfig::CMOCKA)
add_test(NAME analysis_macros
	COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/macros_test $<TARGET_FILE:failing_tests> ${runner})

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	return()
endif()

if(CMAKE_CROSSCOMPILING)
	get_filename_component(host_build ${CSTRACE_BOARD} DIRECTORY)
else()
	set(host_build ${PROJECT_BINARY_DIR})
endif()
add_executable(export_all export_all.c)
target_link_libraries(export_all PRIVATE cstrace)
add_test(NAME analysis_exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports_test
	${host_build}/cstrace $<TARGET_FILE:export_all> ${runner})
add_test(NAME analysis_constant_time COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/constant_time_test
	$<TARGET_FILE:cstrace> ${CMAKE_SYSROOT}/ ${runner})

include_directories(${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/board)

# The tests know which calls are tail calls, and that one is bound lazily.
add_compile_options(-O2)
add_link_options(LINKER:-z,lazy)
set_source_files_properties(throwing.cpp PROPERTIES COMPILE_OPTIONS -g0)
cstrace_add_unit_test(analysis_expect expect_test.c subjects.c throwing.cpp)
cstrace_add_unit_test(analysis_profile profile_test.c subjects.c throwing.cpp)
target_link_libraries(analysis_profile PRIVATE Threads::Threads)
