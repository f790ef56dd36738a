# The target `llvm`: LLVM and all that it needs as static libraries, so that what we build runs where there is no LLVM.

# A cross build asks this machine's llvm-config, and finds the same files in its sysroot.
set(LLVM_TARGET native CACHE STRING "The component of LLVM that makes code for the processor that isobit will run on")

function(ask_llvm answer)
    execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE words COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(words UNIX_COMMAND "${words}")
    list(TRANSFORM words PREPEND "${CMAKE_SYSROOT}")
    set(${answer} ${words} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_includes --includedir)
ask_llvm(llvm_libraries --link-static --libfiles ${LLVM_TARGET} orcjit passes)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)

add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(llvm INTERFACE ${llvm_libraries} ${ZLIB_LIBRARY} ${ZSTD_LIBRARY} -l:libstdc++.a)
