# The target `llvm`: LLVM and all that it needs as static libraries, so that what we build runs where there is no LLVM.

function(ask_llvm answer)
    execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE words COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(words UNIX_COMMAND "${words}")
    set(${answer} ${words} PARENT_SCOPE)
endfunction()

ask_llvm(llvm_includes --includedir)
ask_llvm(llvm_libraries --link-static --libfiles native orcjit passes)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)

add_library(llvm INTERFACE)
target_include_directories(llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(llvm INTERFACE ${llvm_libraries} ${ZLIB_LIBRARY} ${ZSTD_LIBRARY} -l:libstdc++.a)
