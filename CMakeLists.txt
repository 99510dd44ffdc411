cmake_minimum_required(VERSION 3.21)
project(cstrace LANGUAGES C ASM
	DESCRIPTION "See exactly what code did on Arm, through CoreSight")
# Given to project(), it would become the version of an enclosing project that has none.
set(PROJECT_VERSION 0.1.0)

option(CSTRACE_TESTS "Build the tests, examples and benchmarks" OFF)
option(CSTRACE_BUILD_BOARD "Build cstrace-board" ${PROJECT_IS_TOP_LEVEL})
option(CSTRACE_INSTALL "Add rules to install libcstrace" ${PROJECT_IS_TOP_LEVEL})
option(CSTRACE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
	if(NOT CMAKE_BUILD_TYPE)
		set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
	endif()
	set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
add_compile_definitions(_GNU_SOURCE)
# With no build type the compiler would not optimise, and decoding would be many times slower.
add_compile_options(-Wall -Wextra $<$<BOOL:${CSTRACE_WERROR}>:-Werror> $<$<CONFIG:>:-O2>)

include(cmake/needs.cmake)

if(PROJECT_IS_TOP_LEVEL OR CSTRACE_INSTALL)
	add_subdirectory(src)
else()
	add_subdirectory(src EXCLUDE_FROM_ALL)
endif()
if(CSTRACE_BUILD_BOARD AND NOT CMAKE_CROSSCOMPILING)
	set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME board)
	add_subdirectory(board)
endif()
if(CSTRACE_INSTALL)
	include(cmake/install.cmake)
endif()
if(CSTRACE_INSTALL AND PROJECT_IS_TOP_LEVEL)
	include(cmake/debian.cmake)
endif()
if(CSTRACE_TESTS)
	set(CSTRACE_CORPUS "${PROJECT_SOURCE_DIR}/../shared/corpus" CACHE PATH
		"Traces with expected results; tests use them if they are there")
	enable_testing()
	add_subdirectory(examples)
	add_subdirectory(tests)
	add_subdirectory(bench)
endif()
