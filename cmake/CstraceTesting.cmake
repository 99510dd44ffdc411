# Unit tests that assert control flow. Include this before project(), then:
#
#	cstrace_add_unit_test(NAME SOURCE...)
#
# makes a cmocka program and a CTest test, both called NAME. Unless this machine is arm64, the project
# is cross-built; unless it has CoreSight, the tests run on the board. libcstrace and the board are
# built along with the project, and arm64 libelf and cmocka are fetched.
#
# CSTRACE_BOARD_PACKAGES  more arm64 Debian packages for the project to link against
# CSTRACE_BOARD_OPTIONS   options for cstrace-board, as a list
include_guard(GLOBAL)
get_filename_component(cstrace_top "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
set(CSTRACE_SOURCE "${cstrace_top}" CACHE INTERNAL "")
enable_testing()

cmake_host_system_information(RESULT cstrace_machine QUERY OS_PLATFORM)
if(NOT cstrace_machine STREQUAL aarch64 AND NOT TARGET cstrace::cstrace)
	if(PROJECT_NAME AND NOT CMAKE_CROSSCOMPILING)
		message(FATAL_ERROR "Include CstraceTesting.cmake before project(), so that it can "
			"choose the arm64 compiler")
	endif()
	set(CMAKE_TOOLCHAIN_FILE "${cstrace_top}/cmake/arm64.cmake" CACHE FILEPATH "")
endif()

# Gives what to put before an arm64 program so that it finds CoreSight: the board, or nothing.
function(cstrace_find_runner result)
	if(NOT CMAKE_CROSSCOMPILING AND EXISTS /sys/bus/event_source/devices/cs_etm)
		set(${result} "" PARENT_SCOPE)
	elseif(TARGET cstrace-board)
		set(${result} $<TARGET_FILE:cstrace-board> ${CSTRACE_BOARD_OPTIONS} PARENT_SCOPE)
	elseif(TARGET cstrace_host_board)
		set(${result} "${CMAKE_BINARY_DIR}/cstrace-host/cstrace-board" ${CSTRACE_BOARD_OPTIONS}
			PARENT_SCOPE)
	else()
		set(${result} "${CSTRACE_BOARD}" ${CSTRACE_BOARD_OPTIONS} PARENT_SCOPE)
	endif()
endfunction()

function(cstrace_add_library_and_board)
	set(CSTRACE_BUILD_BOARD ON)
	add_subdirectory("${CSTRACE_SOURCE}" "${CMAKE_BINARY_DIR}/cstrace" EXCLUDE_FROM_ALL)
	target_compile_options(cstrace_internal PRIVATE -O2)
	if(CMAKE_CROSSCOMPILING AND NOT EXISTS "${CSTRACE_BOARD}")
		include(ExternalProject)
		# The toolchain file points pkg-config at the arm64 libraries.
		ExternalProject_Add(cstrace_host_board
			SOURCE_DIR "${CSTRACE_SOURCE}"
			BINARY_DIR "${CMAKE_BINARY_DIR}/cstrace-host"
			CONFIGURE_COMMAND ${CMAKE_COMMAND} -E env --unset=CC --unset=PKG_CONFIG_LIBDIR
				--unset=PKG_CONFIG_SYSROOT_DIR ${CMAKE_COMMAND} -S <SOURCE_DIR> -B <BINARY_DIR>
			BUILD_COMMAND ${CMAKE_COMMAND} --build <BINARY_DIR> --target cstrace-board
			INSTALL_COMMAND "")
	endif()
endfunction()

function(cstrace_add_unit_test name)
	if(NOT TARGET cstrace::cstrace)
		cstrace_add_library_and_board()
	endif()
	if(NOT TARGET PkgConfig::CSTRACE_CMOCKA)
		find_package(PkgConfig REQUIRED)
		pkg_check_modules(CSTRACE_CMOCKA REQUIRED IMPORTED_TARGET GLOBAL cmocka)
	endif()
	add_executable(${name} ${ARGN})
	# Debug information names lines in failures, and tells what was inlined.
	target_compile_options(${name} PRIVATE -g)
	target_link_libraries(${name} PRIVATE cstrace::cstrace PkgConfig::CSTRACE_CMOCKA)
	if(TARGET cstrace-board)
		add_dependencies(${name} cstrace-board)
	endif()
	cstrace_find_runner(runner)
	add_test(NAME ${name} COMMAND ${runner} $<TARGET_FILE:${name}>)
	set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
