# The adapters that give a fuzzing harness its main(). They use only the public API.
include(libfuzzer-runtime.cmake)

function(add_adapter name)
	add_library(cstrace_${name} STATIC runner.c settings.c ${ARGN})
	add_library(cstrace::${name} ALIAS cstrace_${name})
	target_link_libraries(cstrace_${name} PUBLIC cstrace PRIVATE Threads::Threads)
	set_target_properties(cstrace_${name} PROPERTIES
		EXPORT_NAME ${name}
		OUTPUT_NAME cstrace-${name}
		ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
		POSITION_INDEPENDENT_CODE ON
		C_VISIBILITY_PRESET hidden)
endfunction()

add_adapter(afl afl.c afl_death.c afl_server.c)
add_adapter(libfuzzer libfuzzer.c)
target_link_libraries(cstrace_libfuzzer INTERFACE $<TARGET_NAME_IF_EXISTS:cstrace::libfuzzer_runtime>)
