# The target `tests` builds all that CTest runs. tests/unit/NAME.c is the target unit_NAME and the test unit/NAME.

enable_testing()
add_custom_target(tests)
add_custom_target(units)

# add_isobit_test(NAME COMMAND word... [ENVIRONMENT VARIABLE=VALUE...])
function(add_isobit_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
    add_test(NAME ${name} COMMAND ${test_COMMAND} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_property(TEST ${name} PROPERTY ENVIRONMENT ISOBIT_CACHE=${PROJECT_BINARY_DIR}/cache ISOBIT_VERIFY=1
                                                   POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/cache/pocl
                                                   POCL_WORK_GROUP_SPECIALIZATION=0 # or it compiles each kernel twice
                                                   ${test_ENVIRONMENT})
    if(NOT CMAKE_CROSSCOMPILING) # an emulator is many times slower
        set_property(TEST ${name} PROPERTY TIMEOUT 900)
    endif()
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.c)
foreach(source IN LISTS unit_sources)
    cmake_path(GET source STEM name)
    add_executable(unit_${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(unit_${name} PRIVATE core cmocka mpfr gmp)
    set_target_properties(unit_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY unit)
    add_dependencies(units unit_${name})
    add_isobit_test(unit/${name} COMMAND unit_${name})
endforeach()

# In this copy of the core, a test decides which allocations fail. LLVM's own are left alone.
set(allocators malloc calloc realloc aligned_alloc strdup)
list(TRANSFORM allocators REPLACE ".+" "--redefine-sym=\\0=failing_\\0")
set(failing_core ${PROJECT_BINARY_DIR}/failing_core.a)
add_custom_command(OUTPUT ${failing_core} DEPENDS core
                   COMMAND ${CMAKE_OBJCOPY} ${allocators} $<TARGET_FILE:core> ${failing_core})
target_sources(unit_allocations PRIVATE ${failing_core})
get_target_property(libraries unit_allocations LINK_LIBRARIES)
set_target_properties(unit_allocations PROPERTIES LINK_LIBRARIES "${failing_core};${libraries}")

if(SANITIZERS MATCHES address)
    set(readers ${cli_sources})
    list(FILTER readers INCLUDE REGEX "/src/cli/(formats|system)/")
    add_executable(parsers EXCLUDE_FROM_ALL tests/parsers/parsers.c ${readers})
    target_link_libraries(parsers PRIVATE $<TARGET_PROPERTY:isobit,LINK_LIBRARIES>)
    target_link_options(parsers PRIVATE -fsanitize=fuzzer)
endif()

find_path(CUDA_HEADERS nvrtc.h HINTS /usr/local/cuda/include)
if(CUDA_HEADERS)
    target_include_directories(unit_gpu_abi SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

add_dependencies(tests units isobit library)

# One and seven threads run at the host's widest vectors. Two run at AVX2's, which covers both on a host with AVX-512.
file(STRINGS /proc/cpuinfo has_avx2 REGEX " avx2" LIMIT_COUNT 1)
if(has_avx2 AND NOT CMAKE_CROSSCOMPILING)
    set(narrow ISOBIT_CPU_ISA=avx2)
endif()
file(GLOB case_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${PROJECT_SOURCE_DIR}/tests tests/cases/*)
foreach(folder IN LISTS case_folders)
    if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/${folder})
        set(run isobit test tests/${folder} --backend)
        add_isobit_test(${folder}/interp COMMAND ${run} interp)
        add_isobit_test(${folder}/cpu-1 COMMAND ${run} cpu --threads 1)
        add_isobit_test(${folder}/cpu-2 COMMAND ${run} cpu --threads 2 ENVIRONMENT ${narrow})
        add_isobit_test(${folder}/cpu-7 COMMAND ${run} cpu --threads 7)
        if(folder STREQUAL cases/oversized) # for a GPU, which may leave their steps to the CPU
            add_isobit_test(${folder}/opencl COMMAND ${run} opencl)
        else()
            add_isobit_test(${folder}/opencl COMMAND ${run} opencl ENVIRONMENT ISOBIT_GPU=only)
        endif()
    endif()
endforeach()

file(GLOB python_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests tests/*/test_*.py)
foreach(file IN LISTS python_tests)
    add_isobit_test(${file} COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider tests/${file}
                    ENVIRONMENT ISOBIT=$<TARGET_FILE:isobit> ISOBIT_LIBRARY=$<TARGET_FILE:library>
                                PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endforeach()
