# A project of its own, on any machine:
#	cmake -S examples/constant_time -B /tmp/build && cmake --build /tmp/build
#	ctest --test-dir /tmp/build --verbose
cmake_minimum_required(VERSION 3.21)
include(../../cmake/CstraceTesting.cmake)
project(constant_time C)

foreach(function equal_sound equal_early_exit equal_by_memcmp)
	cstrace_add_unit_test(${function} test.c compare.c)
	target_compile_definitions(${function} PRIVATE EQUAL=${function})
	target_compile_options(${function} PRIVATE -O2)
endforeach()

# These two leak, and the point is to see their tests say where.
set_tests_properties(equal_early_exit equal_by_memcmp PROPERTIES
	PASS_REGULAR_EXPRESSION "the paths part")
