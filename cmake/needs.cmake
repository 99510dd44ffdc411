# What the library links, as PkgConfig::CSTRACE_NEEDS. The installed static library needs it too.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(cstrace_needs libelf libdw zlib libzstd inih)
pkg_check_modules(CSTRACE_NEEDS REQUIRED IMPORTED_TARGET GLOBAL ${cstrace_needs})
# The demangler of GCC's C++ runtime, which is plain C and the only part that gets linked.
target_link_libraries(PkgConfig::CSTRACE_NEEDS INTERFACE supc++)
target_link_options(PkgConfig::CSTRACE_NEEDS INTERFACE LINKER:--exclude-libs,libsupc++.a)
