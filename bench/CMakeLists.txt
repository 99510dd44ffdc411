if(NOT CMAKE_CROSSCOMPILING)
	add_executable(cstrace-bench decode.c timing.c workload.c)
	target_link_libraries(cstrace-bench PRIVATE cstrace_internal opencsd_peer synthetic_trace)
	target_compile_definitions(cstrace-bench PRIVATE
		CSTRACE_COMMAND="${PROJECT_BINARY_DIR}/cstrace")
endif()
