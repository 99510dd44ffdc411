pkg_check_modules(EXPAT REQUIRED IMPORTED_TARGET expat)

foreach(fuzzer libfuzzer afl)
	add_executable(expat_${fuzzer} harness.c)
	target_link_libraries(expat_${fuzzer} PRIVATE PkgConfig::EXPAT cstrace::${fuzzer})
endforeach()
