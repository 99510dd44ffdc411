if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
	return()
endif()

set(module ${PROJECT_BINARY_DIR}/kernel-module/cstrace_sink.ko)
file(GLOB module_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernel-module/*.[ch])
add_custom_command(OUTPUT ${module}
	COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build 6.12 ${PROJECT_BINARY_DIR}/kernel-module
		$<$<BOOL:${CSTRACE_WERROR}>:KCFLAGS=-Werror>
	DEPENDS ${module_sources} ${PROJECT_SOURCE_DIR}/kernel-module/Kbuild
	COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(cstrace_sink ALL DEPENDS ${module})

set(library ${PROJECT_SOURCE_DIR}/src)
add_executable(test_module
	bystander.c drivers.c lifecycle_test.c loss_test.c main.c owner.c sharing_test.c
	${library}/base/path.c ${library}/capture/ring.c ${library}/hardware/sysfs.c
	${library}/decode/frames.c ${library}/decode/steady_frames.c)
target_include_directories(test_module PRIVATE ${library})
target_link_libraries(test_module PRIVATE capture_support)

add_executable(walker walker.c)
target_link_libraries(walker PRIVATE capture_support)

add_test(NAME module COMMAND ${board} --cpus 4 --root $<TARGET_FILE:test_module>)
add_test(NAME module_perf COMMAND ${board} --cpus 4 --module=${module}
	${CMAKE_CURRENT_SOURCE_DIR}/perf_test $<TARGET_FILE:walker>)
add_test(NAME module_process COMMAND ${board} --cpus 4 --module=${module}
	$<TARGET_FILE:test_capture_process>)
add_test(NAME module_doctor COMMAND ${PROJECT_SOURCE_DIR}/tests/capture/doctor_test
	$<TARGET_FILE:cstrace_command> cstrace_sink0 0 ${board} --module=${module})
set_tests_properties(module module_doctor module_perf module_process PROPERTIES
	TIMEOUT 600 ENVIRONMENT CSTRACE_MODULE=${module})
