# The toolchain of `make test-aarch64`. CMAKE_SYSROOT is a folder that tools/unpack-aarch64 has filled.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu neoverse-n1 -L ${CMAKE_SYSROOT})
set(LLVM_TARGET aarch64 CACHE STRING "")

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)

# A cross compiler looks for lld only where it is told to, and has no libstdc++ of its own.
file(GLOB gcc_libraries ${CMAKE_SYSROOT}/usr/lib/gcc/aarch64-linux-gnu/*)
add_link_options(-B${CMAKE_BINARY_DIR}/linker -L${gcc_libraries})
find_program(LLD ld.lld)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/linker)
file(CREATE_LINK ${LLD} ${CMAKE_BINARY_DIR}/linker/ld.lld SYMBOLIC)

# The command line as a program that this machine can start.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
file(WRITE ${CMAKE_BINARY_DIR}/emulated "#!/bin/sh\nexec '${emulator}' '${CMAKE_BINARY_DIR}/isobit' \"$@\"\n")
file(CHMOD ${CMAKE_BINARY_DIR}/emulated PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
