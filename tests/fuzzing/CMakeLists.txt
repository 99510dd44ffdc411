if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	return()
endif()

# Libraries for the coverage test to load.
add_library(fuzzing_lazy MODULE lazy.c)
target_compile_options(fuzzing_lazy PRIVATE -fplt)
target_link_options(fuzzing_lazy PRIVATE LINKER:-z,lazy)

find_program(CSTRACE_CLANG clang REQUIRED)
set(atomics_gcc ${CMAKE_C_COMPILER})
set(atomics_clang ${CSTRACE_CLANG} --target=aarch64-linux-gnu)
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
	set(atomics_gcc aarch64-linux-gnu-gcc)
endif()
foreach(compiler gcc clang)
	foreach(level O1 O2 Os)
		set(library atomics-${compiler}-${level}.so)
		add_custom_command(OUTPUT ${library} DEPENDS atomics.c VERBATIM
			COMMAND ${atomics_${compiler}} -${level} -march=armv8-a -mno-outline-atomics -fPIC
				-shared -nostdlib -o ${library} ${CMAKE_CURRENT_SOURCE_DIR}/atomics.c)
		list(APPEND atomics ${library})
	endforeach()
endforeach()

add_executable(test_fuzzing_coverage coverage_test.c ${atomics})
target_link_libraries(test_fuzzing_coverage PRIVATE capture_support)
add_dependencies(test_fuzzing_coverage fuzzing_lazy)
add_test(NAME fuzzing_coverage COMMAND ${board} $<TARGET_FILE:test_fuzzing_coverage>)
set_tests_properties(fuzzing_coverage PROPERTIES TIMEOUT 300)

foreach(fuzzer libfuzzer afl)
	add_executable(unruly_${fuzzer} unruly.c)
	target_include_directories(unruly_${fuzzer} PRIVATE ${PROJECT_SOURCE_DIR}/board)
	target_link_libraries(unruly_${fuzzer} PRIVATE cstrace::${fuzzer} Threads::Threads)

	add_test(NAME fuzzing_${fuzzer} COMMAND ${board} --cpus 1
		bash ${CMAKE_CURRENT_SOURCE_DIR}/${fuzzer}_test ${PROJECT_BINARY_DIR})
	set_tests_properties(fuzzing_${fuzzer} PROPERTIES TIMEOUT 600)
endforeach()

add_test(NAME fuzzing_no_hardware COMMAND ${board} --cpus 1 --no-tracer 0
	bash ${CMAKE_CURRENT_SOURCE_DIR}/no_hardware_test ${PROJECT_BINARY_DIR})
set_tests_properties(fuzzing_no_hardware PROPERTIES TIMEOUT 300)
