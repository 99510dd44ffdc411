cmake_minimum_required(VERSION 3.21)
project(cstrace VERSION 0.1.0 LANGUAGES C ASM
	DESCRIPTION "See exactly what code did on Arm, through CoreSight")

option(CSTRACE_TESTS "Build the tests, examples and benchmarks" OFF)
option(CSTRACE_WERROR "Treat compiler warnings as errors" OFF)
set(CSTRACE_CORPUS "${PROJECT_SOURCE_DIR}/../shared/corpus" CACHE PATH
	"Traces with expected results; tests use them if they are there")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra $<$<BOOL:${CSTRACE_WERROR}>:-Werror>)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(src)
if(EXISTS ${PROJECT_SOURCE_DIR}/board/CMakeLists.txt AND NOT CMAKE_CROSSCOMPILING)
	add_subdirectory(board)
endif()
if(CSTRACE_TESTS)
	enable_testing()
	foreach(folder examples tests bench)
		if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
			add_subdirectory(${folder})
		endif()
	endforeach()
endif()
