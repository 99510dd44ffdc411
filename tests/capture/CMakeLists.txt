if(NOT CMAKE_CROSSCOMPILING)
	cstrace_add_test(capture_machine machine_test.c tree.c)
	cstrace_add_test(capture_trbe trbe_test.c tree.c)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
	return()
endif()

# The rest drive Linux's own CoreSight driver on the board, through the shared library.
add_library(capture_support STATIC support.c truth_check.c walk.c)
target_include_directories(capture_support PUBLIC ${PROJECT_SOURCE_DIR}/board)
target_link_libraries(capture_support PUBLIC test_common cstrace PkgConfig::CMOCKA Threads::Threads)

foreach(theme code cost errors exact faults flight leaks long process rivals threads)
	add_executable(test_capture_${theme} ${theme}_test.c)
	target_link_libraries(test_capture_${theme} PRIVATE capture_support)
endforeach()

foreach(kind plugin variant_plugin stripped_plugin)
	string(TOUPPER ${kind} macro)
	add_library(capture_${kind} MODULE plugin.c)
	target_compile_definitions(test_capture_code PRIVATE ${macro}="$<TARGET_FILE:capture_${kind}>")
	add_dependencies(test_capture_code capture_${kind})
endforeach()
target_compile_definitions(capture_variant_plugin PRIVATE VARIANT)
set(stripped $<TARGET_FILE:capture_stripped_plugin>)
add_custom_command(TARGET capture_stripped_plugin POST_BUILD
	COMMAND ${CMAKE_OBJCOPY} --only-keep-debug ${stripped} ${stripped}.debug
	COMMAND ${CMAKE_OBJCOPY} --strip-all --add-gnu-debuglink=${stripped}.debug ${stripped})

# scripts/soak picks tests by the label. Tests with the same board options share a boot.
function(add_board_test name)
	add_test(NAME capture_${name} COMMAND ${board} --cpus 4 ${ARGN})
	set_tests_properties(capture_${name} PROPERTIES TIMEOUT 900 LABELS capture)
endfunction()

foreach(theme code cost errors exact flight leaks long process threads)
	add_board_test(${theme} $<TARGET_FILE:test_capture_${theme}>)
endforeach()
set_tests_properties(capture_leaks PROPERTIES
	ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
set(doctor_test ${CMAKE_CURRENT_SOURCE_DIR}/doctor_test $<TARGET_FILE:cstrace_command>)
add_test(NAME capture_doctor COMMAND ${doctor_test} tmc_etr0 1 ${board})
add_test(NAME capture_doctor_per_cpu COMMAND ${doctor_test} tmc_etr3 0 ${board} --sinks per-cpu)
set_tests_properties(capture_doctor capture_doctor_per_cpu PROPERTIES TIMEOUT 900 LABELS capture)
add_board_test(rivals --root $<TARGET_FILE:test_capture_rivals>)

foreach(theme flight process threads)
	add_board_test(${theme}_per_cpu --sinks per-cpu $<TARGET_FILE:test_capture_${theme}>)
endforeach()

add_board_test(faults --little 1 --no-tracer 2 --no-path 3 --path etf-etr --el2 --pointer-auth
	$<TARGET_FILE:test_capture_faults>)
