if(NOT CMAKE_CROSSCOMPILING)
	add_executable(cstrace-bench chunks.c decode.c timing.c workload.c)
	target_link_libraries(cstrace-bench PRIVATE cstrace_internal opencsd_peer synthetic_trace)
	target_compile_definitions(cstrace-bench PRIVATE
		CSTRACE_COMMAND="${PROJECT_BINARY_DIR}/cstrace")
	add_subdirectory(bindings)
endif()

# These two run on the board.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
	add_executable(record-small-traces record_small_traces.c chunks.c
		${PROJECT_SOURCE_DIR}/tests/decode/synthetic/support.c)
	target_include_directories(record-small-traces PRIVATE ${PROJECT_SOURCE_DIR}/tests)
	target_link_libraries(record-small-traces PRIVATE cstrace_internal PkgConfig::JANSSON)

	add_executable(count-instructions count_instructions.c)
	target_include_directories(count-instructions PRIVATE ${PROJECT_SOURCE_DIR}/board)
	target_link_libraries(count-instructions PRIVATE cstrace)
endif()
