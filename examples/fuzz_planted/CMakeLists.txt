add_library(planted SHARED planted.c)

foreach(harness shallow deep)
	foreach(fuzzer libfuzzer afl)
		add_executable(${harness}_${fuzzer} ${harness}.c)
		target_link_libraries(${harness}_${fuzzer} PRIVATE planted cstrace::${fuzzer})
	endforeach()
endforeach()
