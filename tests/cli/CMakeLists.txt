if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	add_executable(perf_workload workload.c)
	target_compile_options(perf_workload PRIVATE -O1)
	target_link_libraries(perf_workload PRIVATE Threads::Threads)
	# A shared sink now and then loses a thread's run when another stops at the same time.
	add_test(NAME cli_stock_perf COMMAND ${board} --sinks per-cpu bash
		${CMAKE_CURRENT_SOURCE_DIR}/stock_perf_test $<TARGET_FILE:cstrace_command>
		$<TARGET_FILE:perf_workload>)
	set_tests_properties(cli_stock_perf PROPERTIES TIMEOUT 600)
endif()
if(CMAKE_CROSSCOMPILING)
	return()
endif()

add_test(NAME cli_decode COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/decode_test
	$<TARGET_FILE:cstrace_command> ${PROJECT_SOURCE_DIR}/tests/files/saved-1.data)

if(EXISTS ${CSTRACE_CORPUS}/check)
	add_test(NAME corpus COMMAND ${CSTRACE_CORPUS}/check $<TARGET_FILE:cstrace_command>)
	set_tests_properties(corpus PROPERTIES TIMEOUT 900)
endif()
