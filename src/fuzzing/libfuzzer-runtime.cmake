# Defines cstrace::libfuzzer_runtime: LLVM's libFuzzer for the target, without its main(). Debian has
# it in libclang-rt-dev, and any compiler can link it. The target is left out if there is none.
if(NOT CSTRACE_LIBFUZZER_RUNTIME)
	set(cstrace_llvm "${CMAKE_SYSROOT}/usr/lib/llvm-*/lib/clang/*/lib")
	file(GLOB cstrace_runtimes
		"${cstrace_llvm}/linux/libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a"
		"${cstrace_llvm}/${CMAKE_SYSTEM_PROCESSOR}-*/libclang_rt.fuzzer_no_main.a")
	list(SORT cstrace_runtimes COMPARE NATURAL)
	list(POP_BACK cstrace_runtimes cstrace_newest_runtime)
	set(CSTRACE_LIBFUZZER_RUNTIME "${cstrace_newest_runtime}" CACHE FILEPATH
		"libclang_rt.fuzzer_no_main, from LLVM 12 or later" FORCE)
endif()

if(CSTRACE_LIBFUZZER_RUNTIME AND NOT TARGET cstrace::libfuzzer_runtime)
	add_library(cstrace::libfuzzer_runtime STATIC IMPORTED GLOBAL)
	set_target_properties(cstrace::libfuzzer_runtime PROPERTIES
		IMPORTED_LOCATION "${CSTRACE_LIBFUZZER_RUNTIME}"
		INTERFACE_LINK_LIBRARIES "stdc++;m")
endif()
