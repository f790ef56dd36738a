# The Python package. For a wheel it is installed with the library and the command inside it. Otherwise it is built if
# its headers are here, and can be imported from the build folder: PYTHONPATH=build/python.

if(SKBUILD)
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
else()
    # The system's Python comes first: it is the one that tools/install-packages equips.
    find_program(Python_EXECUTABLE python3 HINTS /usr/bin)
    find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module NumPy)
endif()
find_path(DLPACK_FOLDER dlpack/dlpack.h)
if(NOT Python_FOUND OR NOT DLPACK_FOLDER)
    message(STATUS "The Python package is left out: it needs the headers of Python 3.11 or later, NumPy and DLPack")
    return()
endif()

file(GLOB extension_sources CONFIGURE_DEPENDS python/native/*.c)
set(package ${PROJECT_BINARY_DIR}/python/isobit)
add_library(extension MODULE ${extension_sources})
target_compile_definitions(extension PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_include_directories(extension PRIVATE include)
target_include_directories(extension SYSTEM PRIVATE ${Python_INCLUDE_DIRS} ${Python_NumPy_INCLUDE_DIRS} ${DLPACK_FOLDER})
target_link_libraries(extension PRIVATE library pthread)
set_target_properties(extension PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                                           LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

if(SKBUILD)
    install(TARGETS extension DESTINATION . COMPONENT runtime)
    return()
endif()

file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ../../../isobit ${package}/bin/isobit SYMBOLIC)
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/isobit python/isobit/*.*)
foreach(file IN LISTS package_files)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/isobit/${file} ${package}/${file} SYMBOLIC)
endforeach()
