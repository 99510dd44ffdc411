# Each script installs this build, and uses the result from outside the checkout.
enable_language(CXX)
set(settings SOURCE=${PROJECT_SOURCE_DIR} BUILD=${PROJECT_BINARY_DIR} CC=${CMAKE_C_COMPILER}
	CXX=${CMAKE_CXX_COMPILER} SYSROOT=${CMAKE_SYSROOT} TOOLCHAIN=${CMAKE_TOOLCHAIN_FILE})

function(add_package_tests)
	foreach(name ${ARGN})
		add_test(NAME package_${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test)
		set_tests_properties(package_${name} PROPERTIES ENVIRONMENT "${settings}" TIMEOUT 600)
	endforeach()
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
	add_executable(write_loop_trace write_loop_trace.c)
	target_link_libraries(write_loop_trace PRIVATE cstrace)
	add_package_tests(install headers samples reading)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
	list(APPEND settings BOARD=${board})
	add_package_tests(consumers tracing)
endif()
