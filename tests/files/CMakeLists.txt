# Files read the same on every machine, so they are tested on the host alone.
if(CMAKE_CROSSCOMPILING)
	return()
endif()
include(${PROJECT_SOURCE_DIR}/tests/fuzz/fuzzer.cmake)

add_library(sample_files STATIC workshop.c perf_writer.c recordings.c snapshot_sample.c)
target_link_libraries(sample_files PUBLIC sample_decoding)

foreach(name perf snapshot save)
	cstrace_add_test(files_${name} ${name}_test.c)
	target_link_libraries(test_files_${name} PRIVATE sample_files)
endforeach()
target_compile_definitions(test_files_save PRIVATE
	FIRST_FORMAT="${CMAKE_CURRENT_SOURCE_DIR}/saved-1.data")

add_executable(write_file_seeds write_seeds.c)
target_link_libraries(write_file_seeds PRIVATE sample_files)
foreach(target perf_data snapshot)
	cstrace_add_fuzzer(${target}
		SOURCES ../fuzz/${target}.c
		LIBRARIES sample_files
		SEED_COMMAND write_file_seeds ${target})
endforeach()
