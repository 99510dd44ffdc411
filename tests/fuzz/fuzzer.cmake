# cstrace_add_fuzzer(NAME SOURCES file... [LIBRARIES target...] SEED_COMMAND command...)
#
# The sources define LLVMFuzzerTestOneInput() (fuzz/fuzzer.h). The seed command writes starting
# inputs into the folder that is added as its last argument. Every build of the tests replays the
# seeds; with CSTRACE_LIBFUZZER, as scripts/fuzz sets it, fuzz_NAME is a libFuzzer program.
include_guard(GLOBAL)

option(CSTRACE_LIBFUZZER "Link the fuzz targets with libFuzzer, which needs clang" OFF)
if(CSTRACE_LIBFUZZER)
	target_compile_options(cstrace_checked PRIVATE -fsanitize=fuzzer-no-link)
endif()

function(cstrace_add_fuzzer name)
	cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "SOURCES;LIBRARIES;SEED_COMMAND")
	set(seeds ${PROJECT_BINARY_DIR}/fuzz/seeds/${name})

	add_executable(fuzz_${name} ${fuzzer_SOURCES})
	set_target_properties(fuzz_${name} PROPERTIES
		RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
	target_link_libraries(fuzz_${name} PRIVATE ${fuzzer_LIBRARIES} test_common cstrace_checked)

	add_custom_target(seeds_${name} ALL
		COMMAND ${CMAKE_COMMAND} -E make_directory ${seeds}
		COMMAND ${fuzzer_SEED_COMMAND} ${seeds}
		COMMENT "Writing seeds for fuzz_${name}"
		VERBATIM)
	add_dependencies(fuzz_${name} seeds_${name})

	if(CSTRACE_LIBFUZZER)
		target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
		target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
	else()
		target_sources(fuzz_${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/replay.c)
		add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${seeds})
	endif()
endfunction()
