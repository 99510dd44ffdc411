# Tests of the board itself. None of them uses the library.
set(board_source ${PROJECT_SOURCE_DIR}/board)
if(TARGET cstrace-board)
	add_executable(test_board_tmc tmc_test.c ${board_source}/plugin/component.c
		${board_source}/plugin/formatter.c ${board_source}/plugin/ram.c
		${board_source}/plugin/tmc.c)
	target_include_directories(test_board_tmc PRIVATE ${board_source})
	target_compile_options(test_board_tmc PRIVATE ${sanitizers})
	target_link_options(test_board_tmc PRIVATE ${sanitizers})
	target_link_libraries(test_board_tmc PRIVATE test_common PkgConfig::CMOCKA)
	add_test(NAME board_tmc COMMAND test_board_tmc)

	add_test(NAME board_command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command_test ${board})
	set_tests_properties(board_command PROPERTIES TIMEOUT 600)
endif()

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	return()
endif()

find_library(OPENCSD_C_API opencsd_c_api REQUIRED)
add_executable(test_board_trace trace_test.c capture.c decode.c workload.c sequences.S)
add_executable(test_board_truth truth_test.c sequences.S)
target_link_libraries(test_board_trace PRIVATE ${OPENCSD_C_API})
foreach(program test_board_trace test_board_truth)
	target_include_directories(${program} PRIVATE ${board_source})
	target_link_libraries(${program} PRIVATE test_common PkgConfig::CMOCKA Threads::Threads)
endforeach()

add_test(NAME board_truth COMMAND ${board} $<TARGET_FILE:test_board_truth>)
add_test(NAME board_trace COMMAND ${board} $<TARGET_FILE:test_board_trace>)
add_test(NAME board_trace_uneven COMMAND ${board} --cpus 5 --sinks per-cpu --path etf-etr --el2
	--comparators 2 --little 1 --no-path 2 --no-tracer 3 $<TARGET_FILE:test_board_trace> uneven)
set_tests_properties(board_truth board_trace board_trace_uneven PROPERTIES TIMEOUT 600)
